import { cpuOf, type Experiment } from '../trials.js'
import { checkTally, type Load, type Tally } from './workload.js'

/** One way to replicate the workload. */
export interface Contender {
  tick(): unknown
  /** Ends the run. `last` is the owner's latest tick that the readers have seen. */
  finish(): Promise<{ tallies: Tally[]; last: number }>
}

export interface Schedule {
  warmUp: number
  ticksPerSample: number
}

/** Samples the microseconds of CPU for each tick, and in the end checks what each reader read in those ticks. */
export async function perTick(
  contender: Contender,
  load: Load,
  { warmUp, ticksPerSample }: Schedule,
): Promise<Experiment> {
  const run = async (ticks: number): Promise<void> => {
    for (let tick = 0; tick < ticks; tick++) await contender.tick()
  }
  let measured = 0
  await run(warmUp)
  return {
    async sample() {
      measured += ticksPerSample
      return cpuOf(() => run(ticksPerSample), ticksPerSample)
    },
    async finish() {
      const { tallies, last } = await contender.finish()
      if (tallies.length !== load.readers) throw new Error(`${tallies.length} of ${load.readers} readers reported.`)
      for (const tally of tallies) checkTally(tally, load.entities, measured, last)
    },
  }
}
