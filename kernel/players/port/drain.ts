import { setTimeout as sleep } from 'node:timers/promises'
import type { World } from '../../world/world.js'
import type { Logins } from './logins.js'

/** Time for a scene to hear that its players have left, and for a kept text's next save to begin. */
const LEAST_MS = 1200
const MOST_MS = 5000
const POLL_MS = 50

/** Sends the players away, and lets the scenes that use storage tick on until they have no call open. */
export async function drain(world: World, logins: Logins): Promise<void> {
  world.isDraining = true
  logins.close()
  const storing = world.everyScene.filter(({ usesStorage }) => usesStorage)
  if (storing.length === 0 || !world.ticker.isRunning) return
  await sleep(LEAST_MS)
  const isSaving = (): boolean =>
    storing.some(({ stopped, storage, routes }) => !stopped && (storage?.hasWork || routes?.hasWork))
  for (let waited = LEAST_MS; waited < MOST_MS && isSaving(); waited += POLL_MS) await sleep(POLL_MS)
}
