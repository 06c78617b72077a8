import { systemClock } from '../../platform/clock.js'
import { counter, gauge, type Metric } from '../../platform/metrics/exposition.js'
import type { SceneRow } from '../../proto/generated/scenelink/inspector.js'
import { type SceneInfo, sceneInfoOf } from '../../scenes/contract/scene-info.js'
import { Cluster, type KernelParts } from './cluster.js'
import type { NatsSettings } from './options.js'

/** The kernel's interface to the cluster. Networking uses the system clock even if scenes use a virtual one. */
export class Membership {
  /** Absent until NATS has been reached. */
  cluster: Cluster | undefined
  readonly ready: Promise<void>

  constructor(parts: KernelParts, settings: NatsSettings) {
    const { world, renderers, players } = parts
    this.ready = this.join(parts, settings)
    // Not an unhandled rejection: a failure reaches whoever awaits `ready`, loads a scene or attaches a renderer.
    this.ready.catch(() => {})
    world.admit = (name) => this.ready.then(() => this.cluster?.directory.admit(name))
    renderers.ready = this.ready
    players.logins.ready = this.ready
  }

  get scenes(): SceneInfo[] {
    return this.cluster?.directory.elsewhere.map(({ owner }) => sceneInfoOf(owner.info)) ?? []
  }

  survey(): SceneRow[] {
    return this.cluster?.met.flatMap((peer) => peer.survey()) ?? []
  }

  metrics(): Metric[] {
    if (!this.cluster) return []
    const { met, mesh } = this.cluster
    const { sent, sentBytes, received, receivedBytes } = mesh.traffic
    const eachWay = (out: number, back: number): [{ direction: string }, number][] => [
      [{ direction: 'sent' }, out],
      [{ direction: 'received' }, back],
    ]
    return [
      gauge('scenelink_nats_kernels', 'The other kernels that this one is in touch with.', met.length),
      counter('scenelink_nats_messages', 'NATS messages.', eachWay(sent, received)),
      counter('scenelink_nats_bytes', 'The payload of NATS messages.', eachWay(sentBytes, receivedBytes)),
    ]
  }

  async close(): Promise<void> {
    await this.ready.catch(() => {})
    await this.cluster?.close()
  }

  private async join(parts: KernelParts, settings: NatsSettings): Promise<void> {
    // The NATS client is imported only here, so a kernel without a cluster never loads it.
    const { connectNats } = await import('./network/nats.js')
    const bus = await connectNats(settings)
    this.cluster = new Cluster(parts, bus, systemClock, settings)
    await this.cluster.join().catch(async (error) => {
      await bus.close()
      throw error
    })
  }
}
