// The contenders that run as scenes: scenelink, and stock @dcl/ecs.
import type { Kernel, KernelOptions } from 'scenelink'
import type { Experiment } from '../trials.js'
import { type Contender, perTick, type Schedule } from './contender.js'
import { type Hosts, hostsWith, sceneOf } from './kernels.js'
import type { Load, Tally } from './workload.js'

const LAST_NUMBER = 65_535

export interface Variant extends KernelOptions {
  /** Gives each reader a range of its own, so that no two can share a batch. */
  distinctFilters?: boolean
  /** Samples the microseconds that the owner's own code runs, in place of the process's CPU. */
  ownerOnly?: boolean
  /** The address of a NATS server. The readers are then on two other kernels. */
  servers?: string
}

/** `lag` is how many ticks the readers are behind the scene named "owner". */
function contenderOf({ kernels, step, drain }: Hosts, lag: number): Contender {
  const [kernel] = kernels as [Kernel]
  return {
    tick: step,
    async finish() {
      const tallies: Tally[] = []
      const last = (kernel.scenes.find(({ name }) => name === 'owner')?.ticks ?? 0) - lag
      for (const each of kernels) each.on('log', ({ text }) => tallies.push(JSON.parse(text)))
      await kernel.load({ name: 'report', bundle: '' })
      await drain()
      await step()
      await Promise.all(kernels.map((each) => each.close()))
      return { tallies, last }
    },
  }
}

export async function scenelink(load: Load, schedule: Schedule, variant: Variant = {}): Promise<Experiment> {
  const { distinctFilters, ownerOnly, servers, ...options } = variant
  const hosts = await hostsWith(options, servers)
  const [kernel, ...others] = hosts.kernels as [Kernel, ...Kernel[]]
  await kernel.load(sceneOf('owner', 'owner', `own(${load.entities})`))
  for (let index = 0; index < load.readers; index++) {
    const home: Kernel = others[index % others.length] ?? kernel
    await home.load(sceneOf(`reader-${index}`, 'reader', `read(${LAST_NUMBER - (distinctFilters ? index : 0)})`))
  }
  const contender = contenderOf(hosts, 1)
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
  const hosts = await hostsWith(options)
  await hosts.kernels[0]?.load(sceneOf('owner', 'stock', `replicate(${JSON.stringify(load)})`))
  return perTick(contenderOf(hosts, 0), load, schedule)
}
