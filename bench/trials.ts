// Runs experiments side by side. Each has a process of its own, so that none warms or litters for another, and they take
// turns, so that a busy moment of the machine falls on all alike.
import { type ChildProcess, fork } from 'node:child_process'
import { fileURLToPath } from 'node:url'

export interface Experiment {
  sample(): Promise<number>
  /** Throws unless the right values have arrived. */
  finish(): Promise<void>
}

/** A function that a module exports, which makes an `Experiment` from these arguments. */
export type Plan = [module: URL, name: string, ...args: unknown[]]

function ask(child: ChildProcess, order: Plan | 'sample' | 'finish'): Promise<number> {
  return new Promise((resolve, reject) => {
    const fail = (): void => reject(new Error(`An experiment failed at ${JSON.stringify(order)}.`))
    child.once('exit', fail).once('message', (value) => {
      child.off('exit', fail)
      resolve(value as number)
    })
    child.send(order)
  })
}

export async function runTrials<Name extends string>(
  plans: Record<Name, Plan>,
  rounds: number,
): Promise<Record<Name, number[]>> {
  const trials = Object.entries<Plan>(plans).map(([name, plan]) => {
    const child = fork(fileURLToPath(new URL('trial.ts', import.meta.url)), {
      execArgv: [...process.execArgv, '--expose-gc'],
    })
    return { name, plan, child, samples: [] as number[] }
  })
  try {
    for (const { child, plan } of trials) await ask(child, plan)
    for (let round = 0; round < rounds; round++) {
      for (const { child, samples } of trials) samples.push(await ask(child, 'sample'))
    }
    for (const { child } of trials) await ask(child, 'finish')
  } finally {
    for (const { child } of trials) child.kill()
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
