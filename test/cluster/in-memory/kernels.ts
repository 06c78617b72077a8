import { onTestFinished } from 'vitest'
import { Cluster } from '../../../dist/kernel/cluster/cluster.js'
import { openKernel } from '../../../dist/kernel/kernel.js'
import { PlayerPort } from '../../../dist/kernel/players/port/port.js'
import { PulseLinks } from '../../../dist/kernel/players/pulse-links.js'
import { RendererService } from '../../../dist/kernel/renderer/service.js'
import { createVirtualClock } from '../../../dist/platform/clock.js'
import { actor } from '../../sharing/cast.js'
import { memoryNetwork } from './memory-network.js'

export const STALE_MS = 1000

/** Kernels on one virtual clock and an in-memory network, on which a test decides which messages arrive, and when. */
export async function kernelsInMemory(names, optionsOf = (_name) => ({})) {
  const clock = createVirtualClock()
  const network = memoryNetwork()
  const kernels = {}
  for (const name of names) {
    const { kernel, world } = openKernel({
      threads: 0,
      clock: { ...clock, advance() {} },
      ...optionsOf(name),
    })
    const settings = { world: 'test', name, staleMs: STALE_MS, onStatus() {} }
    const renderers = new RendererService(world)
    const players = new PlayerPort(world, new PulseLinks(world, () => []))
    const cluster = new Cluster({ world, renderers, players }, network.connect(name), clock, settings)
    world.admit = (scene) => cluster.directory.admit(scene)
    await cluster.join()
    onTestFinished(() => kernel.close())
    kernels[name] = { kernel, world, renderers, host: (scene) => host(kernel, world, scene) }
  }

  async function step(ticks = 1) {
    for (let tick = 0; tick < ticks; tick++) {
      clock.advance(1000 / 30)
      await Promise.all(Object.values(kernels).map(({ kernel }) => kernel.step()))
      await network.drain()
    }
  }

  /** Loads a scene that runs the code it is given, which has to finish without waiting for a tick. */
  async function host(kernel, world, name) {
    let isSettled = false
    const loading = kernel.load(actor(name)).finally(() => (isSettled = true))
    loading.catch(() => {})
    while (!isSettled) await network.drain()
    await loading
    await network.drain()
    const run = async (code) => (await world.sceneNamed(name).call('run', [code])).returned
    return { run, read: (expression) => run(`return ${expression}`), status: () => world.sceneNamed(name).status }
  }

  await step(10)
  return {
    ...kernels,
    network,
    step,
    cutOff(name) {
      network.loses = (from, to) => from === name || to === name
    },
    heal() {
      network.loses = () => false
    },
  }
}
