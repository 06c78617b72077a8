import type { Call, Reply, ViewUpdate } from '../../../proto/generated/scenelink/cluster.js'
import type { PlayerUpdate } from '../../../proto/generated/scenelink/player.js'
import type { PlayerAction, PushRequest, SceneUpdate } from '../../../proto/generated/scenelink/renderer.js'
import type { SceneInfo } from '../../../proto/generated/scenelink/scene_info.js'
import { limitMessage } from '../../limits.js'
import type { World } from '../../world/world.js'
import { Backlog } from '../backlog.js'
import type { BatchLookup } from '../batches.js'
import type { PeerRpc } from '../peer-rpc.js'
import { type Attachment, mergeUpdates } from './attachment.js'

/** About what a call costs in memory beside its data. */
const CALL_BYTES = 256

interface ViewedScene {
  info: SceneInfo
  readonly backlog: Backlog
  /** The numbers of the latest snapshot received and of the latest pulled. A push names the pulled one. */
  epoch: number
  pulledEpoch: number
}

/** One local renderer's or player's connection to the scenes of one other kernel. */
export class View {
  /** Resolves when the view holds the other kernel's scenes, or that kernel is gone. */
  readonly ready: Promise<unknown>
  scenes = new Map<string, ViewedScene>()
  drivable = new Set<string>()
  /** The latest actions for a player, until they are pulled. */
  actions: PlayerAction[] = []
  private unsent: PlayerUpdate | undefined
  private isUpdating = false
  /** The size of the pushes that the other kernel has yet to answer. */
  private pushedBytes = 0

  constructor(
    readonly id: number,
    private readonly world: World,
    private readonly calls: PeerRpc,
    request: Attachment,
  ) {
    this.ready = this.call(request).catch(() => {})
  }

  receive({ lists, batches, actions }: ViewUpdate, batchOf: BatchLookup): void {
    if (actions.length > 0)
      this.actions = [...this.actions, ...actions].slice(-this.world.settings.limits.pendingActions)
    if (lists) {
      this.scenes = new Map(lists.scenes.map((info) => [info.name, this.viewed(info)]))
      this.drivable = new Set(lists.drivable)
    }
    for (const { scene: name, batch, epoch } of batches) {
      const scene = this.scenes.get(name)
      if (!scene || !batch) continue
      scene.backlog.add(batchOf(batch))
      if (batch.reset) scene.epoch = epoch
    }
  }

  pull(name: string): SceneUpdate | undefined {
    const scene = this.scenes.get(name)
    const batch = scene?.backlog.pull()
    if (!scene || !batch) return undefined
    scene.pulledEpoch = scene.epoch
    return { scene: name, reset: batch.reset, data: batch.bytes, missedEvents: batch.missedEvents }
  }

  async push(push: PushRequest): Promise<string[]> {
    const { limits } = this.world.settings
    if (this.pushedBytes > limits.pushBytes)
      return [`the scene's kernel has yet to take earlier pushes: ${limitMessage(limits, 'pushBytes')}`]
    const bytes = CALL_BYTES + push.data.length
    this.pushedBytes += bytes
    const epoch = this.scenes.get(push.scene)?.pulledEpoch ?? 0
    // The other kernel checks a click against the player's position, so it must have the latest.
    void this.sendUpdate()
    const request = { $case: 'push', push } as const
    const { dropped } = await this.calls
      .make({ view: this.id, epoch, request })
      .catch((error: Error) => ({ dropped: [error.message] }))
    this.pushedBytes -= bytes
    return dropped
  }

  /** One update is on its way at a time, so a slow link gets a player's latest state and no queue. */
  async update(update: PlayerUpdate): Promise<void> {
    this.unsent = mergeUpdates(this.unsent, update)
    if (this.isUpdating) return
    this.isUpdating = true
    while (this.unsent) await this.sendUpdate()
    this.isUpdating = false
  }

  call(request: Call['request']): Promise<Reply> {
    return this.calls.make({ view: this.id, request })
  }

  private async sendUpdate(): Promise<void> {
    const update = this.unsent
    this.unsent = undefined
    if (update) await this.call({ $case: 'update', update }).catch(() => {})
  }

  private viewed(theirs: SceneInfo): ViewedScene {
    const info = { ...theirs, id: this.world.opener.idOf(theirs.name) }
    const known = this.scenes.get(info.name)
    return known
      ? Object.assign(known, { info })
      : { info, backlog: new Backlog(this.world.settings.limits), epoch: 0, pulledEpoch: 0 }
  }
}
