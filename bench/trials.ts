// Runs experiments side by side. Each has a process of its own, so that they share no JIT state or garbage, and they
// take turns, so that other load on the machine affects them equally.
import { cpuMicrosOf, residentMb, scenesOf } from '../test/processes.js'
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

/** The microseconds of CPU that this process has used, on all its threads. */
export function cpuMicros(): number {
  const { user, system } = process.cpuUsage()
  return user + system
}

const ofScenes = (): number => scenesOf(process.pid).reduce((sum, pid) => sum + cpuMicrosOf(pid), 0)

/** The same with the processes of its scenes. */
export const allCpuMicros = (): number => cpuMicros() + ofScenes()

/** The microseconds of CPU that the process and those of its scenes spend on `work`, or on each of its `count` steps. */
export async function cpuOf(work: () => unknown, count = 1): Promise<number> {
  const [scenesBefore, before] = [ofScenes(), cpuMicros()]
  await work()
  return (cpuMicros() - before + ofScenes() - scenesBefore) / count
}

/** The memory of this process and its children that no file backs, which is what one more scene adds. */
export function privateMb(): number {
  return [process.pid, ...scenesOf(process.pid)].reduce((sum, pid) => sum + residentMb(pid), 0)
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
