import { watchScenes } from 'scenelink/scene'
import type { Tally } from '../workload.js'

/** The number of ticks whose sums fit in one log line. */
const REPORTED_TICKS = 700

/** A tally that is logged when a scene named "report" loads. */
export function createTally(): Tally {
  const tally: Tally = []
  watchScenes(({ name }) => name === 'report' && console.log(JSON.stringify(tally.slice(-REPORTED_TICKS))))
  return tally
}
