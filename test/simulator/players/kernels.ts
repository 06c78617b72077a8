// The kernels of a simulation with players: one, or two on a network in memory, with the scene on the far one.
import { createVirtualClock } from 'scenelink/pulse'
import { Cluster } from '../../../dist/kernel/cluster/cluster.js'
import { openKernel } from '../../../dist/kernel/kernel.js'
import { RendererService } from '../../../dist/kernel/renderer/service.js'
import { NEVER_STALE } from '../../cluster/drain.js'
import { memoryNetwork } from '../../cluster/in-memory/memory-network.js'

export const TICK_MS = 1000 / 30
/** Far more than a load takes, which polls the network while it compiles. */
const MOST_TRIPS = 10_000_000

/** Players connect to `entrance`, and scenes are loaded on `host`. */
export async function openKernels(count, options) {
  const clock = createVirtualClock()
  const network = memoryNetwork()
  const members = Array.from({ length: count }, () =>
    openKernel({ ...options, trusted: true, threads: 0, clock: { ...clock, advance() {} } }),
  )
  const clusters = []
  for (const [index, { world, players }] of count > 1 ? members.entries() : []) {
    const settings = { world: 'simulation', name: `kernel-${index}`, staleMs: NEVER_STALE, onStatus() {} }
    const parts = { world, players, renderers: new RendererService(world) }
    const cluster = new Cluster(parts, network.connect(settings.name), clock, settings)
    await cluster.join()
    clusters.push(cluster)
  }
  await drain()

  async function drain() {
    for (const cluster of clusters) cluster.send()
    if (count > 1) await network.drain()
  }

  /** Awaits a call that may need the network, and then whatever it has left on its way. */
  async function finish(call) {
    let isPending = count > 1
    call.finally(() => (isPending = false)).catch(() => {})
    for (let trip = 0; isPending; trip++) {
      if (trip === MOST_TRIPS) throw new Error('a call to the other kernel was never answered')
      await drain()
    }
    await drain()
    return call
  }

  const host = members.at(-1)
  return {
    clock,
    entrance: members[0].kernel,
    host: host.kernel,
    isSpread: count > 1,
    drain,
    finish,
    call: async (scene, name, ...args) => (await host.world.sceneNamed(scene).call(name, args)).returned,
    async step() {
      clock.advance(TICK_MS)
      await drain()
      await Promise.all(members.map(({ kernel }) => kernel.step()))
      await drain()
    },
    close: () => Promise.all(members.map(({ kernel }) => kernel.close())),
  }
}
