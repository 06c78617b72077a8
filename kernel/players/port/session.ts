import type { Vector } from '../../../crdt/transform.js'
import type { PlayerUpdate, ThinScene } from '../../../proto/generated/scenelink/player.js'
import type {
  FindFilesRequest,
  FindFilesResponse,
  PlayerAction,
  PullResponse,
  PushRequest,
  ReadFileRequest,
  ReadFileResponse,
} from '../../../proto/generated/scenelink/renderer.js'
import type { SceneInfo } from '../../../proto/generated/scenelink/scene_info.js'
import { PARCEL_METRES } from '../../../pulse/protocol/parcels.js'
import { builtInComponent } from '../../../scenes/components.js'
import { findMedia, readMedia } from '../../loading/media.js'
import type { Scene } from '../../world/scene.js'
import type { Kick } from '../../world/visitors/kicks.js'
import type { Visitor } from '../../world/visitors/visitors.js'
import type { World } from '../../world/world.js'
import type { RefusedWrite } from '../../writes.js'
import { PlayerSubscription } from './player-subscription.js'
import { PlayerWriter, type WritingPlayer } from './player-writer.js'

/** The scenes near a player are looked for again after a move of this many metres. */
const RECHECK_METRES = 2
/** A push is answered with this many reasons at most. */
const MOST_REFUSALS = 100

interface SessionPlayer extends WritingPlayer {
  /** The actions that the player's client has yet to pull. */
  readonly actions: PlayerAction[]
  update(update: PlayerUpdate): void
}

interface Visit {
  readonly writer: PlayerWriter
  /** Absent until the player has pulled this epoch of the scene. */
  subscription?: PlayerSubscription
}

function metresTo({ parcels }: SceneInfo, { x, z }: Vector): number {
  const gap = (at: number, index: number): number =>
    Math.max(0, index * PARCEL_METRES - at, at - (index + 1) * PARCEL_METRES)
  const nearest = parcels.reduce((least, it) => Math.min(least, Math.hypot(gap(x, it.x), gap(z, it.z))), Infinity)
  return parcels.length === 0 ? 0 : nearest
}

/** One login of one player on this kernel: the scenes near that player, what they are shown of each, and their input. */
export class PlayerSession implements Visitor {
  /** The scenes of the latest pull. The array is replaced when they change, so callers compare it by identity. */
  scenes: SceneInfo[] = []
  /** Called when a later login of the same wallet ends this one. */
  onReplaced: (() => void) | undefined
  private readonly visits = new Map<Scene, Visit>()
  private readonly toldKicks = new WeakSet<Kick>()
  private checkedAt: Vector | undefined
  private isClosed = false

  constructor(
    private readonly world: World,
    private readonly player: SessionPlayer,
    readonly thin: ThinScene | undefined,
    private readonly shows: (scene: Scene) => boolean,
    private readonly onClose: () => void,
  ) {}

  get address(): string {
    return this.player.address
  }

  get position(): Vector {
    return this.player.position
  }

  perform(action: PlayerAction): boolean {
    const { actions } = this.player
    return actions.length < this.world.settings.limits.pendingActions && actions.push(action) > 0
  }

  update(update: PlayerUpdate): void {
    if (this.isClosed) return
    this.player.update(update)
    const { checkedAt, position } = this
    const metres = checkedAt ? Math.hypot(position.x - checkedAt.x, position.z - checkedAt.z) : Infinity
    if (!checkedAt || (!this.thin && metres >= RECHECK_METRES)) this.refresh()
  }

  /** Enters the scenes that are near, and leaves the others. */
  refresh(): void {
    if (this.isClosed) return
    const { world, player } = this
    const wanted = new Set([...world.scenes.values()].filter((scene) => this.isNear(scene) && !this.isKicked(scene)))
    for (const scene of this.visits.keys()) if (!wanted.has(scene)) this.leave(scene)
    for (const scene of wanted) {
      if (this.visits.has(scene)) continue
      this.visits.set(scene, { writer: new PlayerWriter(scene, player, world.settings.limits, () => world.now()) })
      scene.visitors.enter(this)
    }
    this.checkedAt = this.position
  }

  pull(): PullResponse {
    const shown = [...this.visits].filter(([scene, visit]) => this.shows(scene) || this.unsubscribe(visit))
    const updates = shown.flatMap(([scene, visit]) => {
      // A snapshot is none of the scene's doing.
      const payer = visit.subscription && scene.hosted && scene.name
      visit.subscription ??= new PlayerSubscription(scene, this.address, !!this.thin)
      return this.world.ticker.time.measureDelivery(payer, () => visit.subscription?.pull()) ?? []
    })
    const isSame = (info: SceneInfo, at: number): boolean =>
      info.id === shown[at]?.[0].info.id && info.loaded === (shown[at]?.[0].stopped === undefined)
    const isListNew =
      updates.some(({ reset }) => reset) || shown.length !== this.scenes.length || !this.scenes.every(isSame)
    if (isListNew) this.scenes = shown.map(([{ info, stopped }]) => ({ ...info, loaded: stopped === undefined }))
    const actions = this.isClosed ? [] : this.takeActions()
    return { scenes: isListNew ? this.scenes : [], updates, drivable: [], actions }
  }

  /** A thin scene takes only its own scene's actions, since an explorer carries them out in that scene's name. */
  takeActions(): PlayerAction[] {
    const { actions } = this.player
    const all = actions.splice(0)
    const isOwn = ({ scene }: PlayerAction): boolean => !this.thin || scene === this.thin.name
    actions.push(...all.filter((action) => !isOwn(action)))
    return all.filter(isOwn)
  }

  /** Takes the player's input, and returns the reason for each message that was refused. */
  push({ scene: name, data }: PushRequest): string[] {
    const scene = this.world.scenes.get(name.normalize())
    const visit = scene && this.visits.get(scene)
    // Input that was made before the scene reloaded would land on other entities.
    if (!scene || !visit?.subscription) return ['the player does not have that scene, or has yet to pull it anew']
    if (!scene.hosted || scene.stopped !== undefined) return ['that scene takes no input']

    const dropped: string[] = []
    const onRefused = ({ reason, write }: RefusedWrite): void => {
      if (dropped.length >= MOST_REFUSALS || dropped.push(reason) > 1) return
      const component = builtInComponent(write?.componentId ?? 0)?.componentName
      const refusal = { requester: this.address, owner: scene.name, entity: write?.entity ?? 0, component, reason }
      this.world.broker.onRefusedWrite(refusal)
    }
    const { principal, rightsError, valueError, route } = visit.writer
    scene.gate.admit({ principal, rightsError, valueError, route, onRefused }, data)
    return dropped
  }

  readFile({ scene, path, offset }: ReadFileRequest): Promise<ReadFileResponse> {
    return readMedia(this.folderOf(scene), path, offset, this.world.settings.limits)
  }

  async findFiles({ scene, paths }: FindFilesRequest): Promise<FindFilesResponse> {
    const results = await Promise.allSettled(paths.map(async (path) => findMedia(this.folderOf(scene), path)))
    return { found: results.map(({ status }) => status === 'fulfilled') }
  }

  replace(): void {
    this.close()
    this.onReplaced?.()
  }

  close(): void {
    this.isClosed = true
    for (const scene of this.visits.keys()) this.leave(scene)
    this.onClose()
  }

  /** A scene that the player has stays for one parcel more, so that walking along the edge does not load it again and again. */
  private isNear(scene: Scene): boolean {
    // An explorer decides for itself which scenes to load.
    if (this.thin) return scene.hosted ? scene.name === this.thin.name : this.thin.wantsAvatars
    const range = this.world.settings.limits.sceneRangeMetres + (this.visits.has(scene) ? PARCEL_METRES : 0)
    return metresTo(scene.info, this.position) <= range
  }

  /** Tells the player of a kick, once on each login. */
  private isKicked({ name }: Scene): boolean {
    const kick = this.world.kicks.of(name).get(this.address)
    if (!kick || this.toldKicks.has(kick)) return !!kick
    this.toldKicks.add(kick)
    const json = JSON.stringify({ reason: kick.reason, seconds: Math.round((kick.until - this.world.now()) / 1000) })
    const { actions } = this.player
    // The news of a kick is not held to the limit on actions, so it replaces any earlier news of one.
    actions.splice(0, actions.length, ...actions.filter((it) => it.scene !== name || it.name !== 'kick'))
    actions.push({ scene: name, name: 'kick', json })
    return true
  }

  private leave(scene: Scene): void {
    this.unsubscribe(this.visits.get(scene) as Visit)
    this.visits.delete(scene)
    scene.visitors.leave(this)
    if (!scene.visitors.present.has(this.address)) scene.inbox?.players?.forgetOwn(this.address)
  }

  private unsubscribe(visit: Visit): false {
    visit.subscription?.close()
    visit.subscription = undefined
    return false
  }

  private folderOf(name: string): string | undefined {
    const scene = this.world.scenes.get(name.normalize())
    if (!scene || !this.visits.has(scene)) throw new Error('The player does not have that scene.')
    return scene.hosted?.definition.folder
  }
}
