// The contenders that run as scenes: ours, and the stock way.
import type { Kernel, KernelOptions } from 'scenelink'
import type { Experiment } from '../trials.js'
import { type Contender, perTick, type Schedule } from './contender.js'
import { kernelWith, sceneOf } from './kernels.js'
import type { Load, Tally } from './workload.js'

const LAST_NUMBER = 65_535

export interface Variant extends KernelOptions {
  /** Gives each reader a range of its own, so that no two can share a batch. */
  distinctFilters?: boolean
  /** Samples the microseconds that the owner's own code runs, in place of the process's CPU. */
  ownerOnly?: boolean
}

/** `lag` is how many ticks the readers are behind the scene named "owner". */
function contenderOf(kernel: Kernel, lag: number): Contender {
  return {
    tick: () => kernel.step(),
    async finish() {
      const tallies: Tally[] = []
      const last = (kernel.scenes.find(({ name }) => name === 'owner')?.ticks ?? 0) - lag
      kernel.on('log', ({ text }) => tallies.push(JSON.parse(text)))
      await kernel.load({ name: 'report', bundle: '' })
      await kernel.step()
      await kernel.close()
      return { tallies, last }
    },
  }
}

export async function scenelink(load: Load, schedule: Schedule, variant: Variant = {}): Promise<Experiment> {
  const { distinctFilters, ownerOnly, ...options } = variant
  const kernel = kernelWith(options)
  await kernel.load(sceneOf('owner', 'owner', `own(${load.entities})`))
  for (let index = 0; index < load.readers; index++) {
    await kernel.load(sceneOf(`reader-${index}`, 'reader', `read(${LAST_NUMBER - (distinctFilters ? index : 0)})`))
  }
  const contender = contenderOf(kernel, 1)
  if (!ownerOnly) return perTick(contender, load, schedule)

  let ownerMs = 0
  async function tick(): Promise<void> {
    await kernel.step()
    ownerMs += kernel.scenes[1]?.tickMs ?? Number.NaN
  }
  const { sample, finish } = await perTick({ ...contender, tick }, load, schedule)
  return {
    finish,
    async sample() {
      ownerMs = 0
      await sample()
      return (1000 * ownerMs) / schedule.ticksPerSample
    },
  }
}

export async function stock(load: Load, schedule: Schedule, options: KernelOptions = {}): Promise<Experiment> {
  const kernel = kernelWith(options)
  await kernel.load(sceneOf('owner', 'stock', `replicate(${JSON.stringify(load)})`))
  return perTick(contenderOf(kernel, 0), load, schedule)
}
