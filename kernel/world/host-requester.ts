import { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import { KernelConnection } from '../../scenes/library/kernel-connection.js'
import { Requester } from '../../scenes/library/requester/requester.js'
import { SceneConnection } from '../sharing/scene-connection.js'
import { HOST } from '../writes.js'
import type { SceneContext } from './scene.js'

/** The mirrors of the program that embeds the kernel. They use the scene library, and get only what owners grant. */
export class HostRequester {
  readonly requester: Requester
  wasActive = false
  private readonly connection: SceneConnection
  private readonly library: KernelConnection
  private lastTickAt = 0

  constructor(private readonly context: SceneContext) {
    this.connection = new SceneConnection(context.broker, HOST, undefined)
    this.library = new KernelConnection({
      scene: SceneInfo.fromPartial({ name: HOST }),
      limits: { ...context.broker.limits, mirrorBytes: undefined },
      requestEntitiesUpdates: (request) => this.connection.requestEntitiesUpdates(request),
      pullEvents: () => this.connection.pullEvents(),
      pushEvents: (request) => this.connection.pushEvents(request),
      joinTick: () => context.broker.join(this.connection),
      push() {},
      reportError: (error) =>
        context.onLog({ scene: HOST, level: 'exception', text: String((error as Error)?.stack ?? error) }),
      warn: (text) => context.onLog({ scene: HOST, level: 'warning', text }),
    })
    this.requester = new Requester(this.library)
  }

  /** Sends the requests, writes and messages that the host program has made since the last push. */
  async push(): Promise<void> {
    await this.library.end().catch(this.library.link.reportError)
    this.connection.commit(this.context.now(), false)
  }

  async pull(): Promise<void> {
    const now = this.context.now()
    const frame = { dt: (now - this.lastTickAt) / 1000, ...this.connection.begin(now) }
    this.lastTickAt = now
    this.wasActive = frame.hasEvents || frame.feeds.length > 0
    await this.library.begin(frame)
  }
}
