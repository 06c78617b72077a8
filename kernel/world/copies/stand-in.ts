import type { Runner } from '../../runtime/runner.js'

const NO_CODE = "It runs for each player and has no server, so it has no code of its own. Call a player's copy."

/** Stands for a scene that runs only in its players' copies. It keeps the scene's name and place in the world. */
export const STAND_IN: Runner = {
  start: async () => ({ pushed: [] }),
  tick: async () => ({ pushed: [] }),
  call: async (id) => ({ pushed: [], returns: [{ id, error: NO_CODE }] }),
  close() {},
}
