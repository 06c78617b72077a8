import { systemClock } from '../../pulse/clock.js'
import type { RendererService } from '../renderer/service.js'
import type { World } from '../world/world.js'
import { Cluster } from './cluster.js'
import type { NatsSettings } from './options.js'

export interface Membership {
  /** Absent until NATS has been reached. */
  cluster: Cluster | undefined
  readonly ready: Promise<void>
  close(): Promise<void>
}

/** Makes a kernel one of a world's. Whatever the kernel's own clock, the network's time is the system's. */
export function joinWorld(world: World, renderers: RendererService, settings: NatsSettings): Membership {
  async function join(): Promise<void> {
    // The client is loaded only now, so a kernel on its own never pays for it.
    const { connectNats } = await import('./nats.js')
    const bus = await connectNats(settings)
    membership.cluster = new Cluster(world, renderers, bus, systemClock, settings)
    await membership.cluster.join().catch(async (error) => {
      await bus.close()
      throw error
    })
  }

  const membership: Membership = {
    cluster: undefined,
    ready: join(),
    close: () =>
      membership.ready.then(
        () => membership.cluster?.close(),
        () => {},
      ),
  }
  // Whoever awaits `ready` or loads a scene hears of a failure.
  membership.ready.catch(() => {})
  world.admit = (name) => membership.ready.then(() => membership.cluster?.directory.admit(name))
  return membership
}
