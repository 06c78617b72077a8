import type { Runner } from '../runtime/runner.js'

/** Stands for a scene whose code does not run, and keeps its name and place in the world. */
const standIn = (error: string): Runner => ({
  start: async () => ({ pushed: [] }),
  tick: async () => ({ pushed: [] }),
  call: async (id) => ({ pushed: [], returns: [{ id, error }] }),
  close() {},
})

export const ONLY_COPIES = standIn(
  "It runs for each player and has no server, so it has no code of its own. Call a player's copy.",
)
export const ASLEEP = standIn('It sleeps. Bring a player near it, or mirror it, and step.')
