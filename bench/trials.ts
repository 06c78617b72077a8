// Runs experiments side by side. Each has a process of its own, so that none warms or litters for another, and they take
// turns, so that a busy moment of the machine falls on all alike.
import { type Remote, startRemote } from './remote.js'

export interface Experiment {
  sample(): Promise<number>
  /** Throws unless the right values have arrived. */
  finish(): Promise<void>
}

/** A function that a module exports, which makes an `Experiment` from these arguments. */
export type Plan = [module: URL, name: string, ...args: unknown[]]

export async function runTrials<Name extends string>(
  plans: Record<Name, Plan>,
  rounds: number,
): Promise<Record<Name, number[]>> {
  const trials: { name: string; experiment: Remote<Experiment>; samples: number[] }[] = []
  try {
    for (const [name, plan] of Object.entries<Plan>(plans)) {
      trials.push({ name, experiment: await startRemote<Experiment>(...plan), samples: [] })
    }
    for (let round = 0; round < rounds; round++) {
      for (const { experiment, samples } of trials) samples.push(await experiment.sample())
    }
    for (const { experiment } of trials) await experiment.finish()
  } finally {
    await Promise.all(trials.map(({ experiment }) => experiment.kill()))
  }
  return Object.fromEntries(trials.map(({ name, samples }) => [name, samples])) as Record<Name, number[]>
}

/** The microseconds of CPU that the process spends on `work`, on all its threads. */
export async function cpuOf(work: () => unknown): Promise<number> {
  const before = process.cpuUsage()
  await work()
  const { user, system } = process.cpuUsage(before)
  return user + system
}

/** The bytes that are still in use after `work`, on the heap and in buffers. */
export async function memoryOf(work: () => unknown): Promise<number> {
  const inUse = (): number => {
    // Buffers that one collection finds dead are only freed by the next.
    for (let pass = 0; pass < 3; pass++) globalThis.gc?.()
    const { heapUsed, arrayBuffers } = process.memoryUsage()
    return heapUsed + arrayBuffers
  }
  const before = inUse()
  await work()
  return inUse() - before
}
