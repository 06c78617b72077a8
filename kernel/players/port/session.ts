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
  SceneUpdate,
} from '../../../proto/generated/scenelink/renderer.js'
import type { SceneInfo } from '../../../proto/generated/scenelink/scene_info.js'
import { metresTo, PARCEL_METRES } from '../../../pulse/protocol/parcels.js'
import { builtInComponent } from '../../../scenes/components.js'
import { TALK } from '../../../scenes/contract/talk.js'
import type { Scene } from '../../world/scene.js'
import type { SceneFiles } from '../../world/scene-files.js'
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
  readonly name: string | undefined
  update(update: PlayerUpdate): void
}

/** A player's hold on the scene that they are shown: the one that was loaded, or their own copy of it. */
interface Visit {
  readonly scene: Scene
  readonly writer: PlayerWriter
  /** Absent until the player has pulled this epoch of the scene. */
  subscription?: PlayerSubscription
}

/** One login of one player on this kernel: the scenes near that player, what they are shown of each, and their input. */
export class PlayerSession implements Visitor {
  /** The scenes of the latest pull. The array is replaced when they change, so callers compare it by identity. */
  scenes: SceneInfo[] = []
  /** Called when a later login of the same wallet ends this one. */
  onReplaced: (() => void) | undefined
  /** By the scenes that are near. One whose copy has yet to start has no visit. */
  private readonly visits = new Map<Scene, Visit | undefined>()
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

  get name(): string | undefined {
    return this.player.name
  }

  get position(): Vector {
    return this.player.position
  }

  /** The player's copy of a scene has started. It may act on them before they have pulled it. */
  onCopy(near: Scene): void {
    if (this.visits.has(near)) this.visitOf(near)
  }

  perform(action: PlayerAction): boolean {
    const { actions } = this.player
    const { pendingActions } = this.world.settings.limits
    // A busy chat leaves room for what the scene asks of the player.
    return actions.length < (action.name === TALK ? pendingActions / 2 : pendingActions) && actions.push(action) > 0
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
    const { world } = this
    const wanted = new Set([...world.scenes.values()].filter((scene) => this.isNear(scene) && !this.isKicked(scene)))
    for (const scene of this.visits.keys()) if (!wanted.has(scene)) this.leave(scene)
    for (const scene of wanted) {
      if (this.visits.has(scene)) continue
      this.visits.set(scene, undefined)
      scene.visitors.enter(this)
      this.visitOf(scene)
    }
    this.checkedAt = this.position
  }

  pull(takesPatches = false): PullResponse {
    const shown: Visit[] = []
    const updates: SceneUpdate[] = []
    for (const near of this.visits.keys()) {
      const visit = this.visitOf(near)
      if (!visit || !(this.shows(near) || this.unsubscribe(visit))) continue
      const { scene } = visit
      // A snapshot is none of the scene's doing.
      const payer = visit.subscription && scene.hosted && scene.name
      visit.subscription ??= new PlayerSubscription(scene, this.address, !!this.thin)
      shown.push(visit)
      if (!visit.subscription.mayHaveNews) continue
      const update = this.world.ticker.time.measureDelivery(payer, () => visit.subscription?.pull(takesPatches))
      if (update) updates.push(update)
    }
    const isSame = (info: SceneInfo, at: number): boolean =>
      info.id === shown[at]?.scene.info.id && info.loaded === (shown[at]?.scene.stopped === undefined)
    const isListNew =
      updates.some(({ reset }) => reset) || shown.length !== this.scenes.length || !this.scenes.every(isSame)
    if (isListNew)
      this.scenes = shown.map(({ scene }) => ({
        ...scene.info,
        name: scene.baseName,
        loaded: scene.stopped === undefined,
      }))
    const actions = this.isClosed || this.player.actions.length === 0 ? [] : this.takeActions()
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
  push({ scene: name, data, talk }: PushRequest): string[] {
    const near = this.world.scenes.get(name.normalize())
    if (talk !== undefined) {
      const own = near && this.visits.has(near) ? near.talk : undefined
      const refusal = own ? own.request(this, talk, data) : 'the player does not have that scene'
      return refusal ? [refusal] : []
    }
    const visit = near && this.visits.has(near) ? this.visitOf(near) : undefined
    // Input that was made before the scene reloaded would land on other entities.
    if (!visit?.subscription) return ['the player does not have that scene, or has yet to pull it anew']
    const { scene } = visit
    if (!scene.hosted || scene.stopped !== undefined) return ['that scene takes no input']

    const dropped: string[] = []
    const onRefused = ({ reason, write }: RefusedWrite): void => {
      if (dropped.length >= MOST_REFUSALS || dropped.push(reason) > 1) return
      const component = builtInComponent(write?.componentId ?? 0)?.componentName
      const refusal = { requester: this.address, owner: scene.baseName, entity: write?.entity ?? 0, component, reason }
      this.world.broker.onRefusedWrite(refusal)
    }
    const { principal, rightsError, valueError, route } = visit.writer
    scene.gate.admit({ principal, rightsError, valueError, route, onRefused }, data)
    return dropped
  }

  readFile({ scene, path, offset }: ReadFileRequest): Promise<ReadFileResponse> {
    return this.filesOf(scene).readMedia(path, offset)
  }

  async findFiles({ scene, paths }: FindFilesRequest): Promise<FindFilesResponse> {
    const near = this.world.scenes.get(scene.normalize())
    return { found: near && this.visits.has(near) ? await near.files.find(paths, true) : paths.map(() => false) }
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
    return metresTo(scene.info.parcels, this.position) <= range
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

  /** Follows the player's copy of a scene as it starts, and starts again. */
  private visitOf(near: Scene): Visit | undefined {
    const { world, player } = this
    const former = this.visits.get(near)
    const scene = near.room ? world.copies.of(near.name, this.address) : near
    if (former?.scene === scene) return former
    if (former) this.end(former)
    const visit = scene && { scene, writer: new PlayerWriter(scene, player, world.settings.limits, () => world.now()) }
    this.visits.set(near, visit)
    scene?.visitors.enter(this)
    return visit
  }

  private leave(near: Scene): void {
    const visit = this.visits.get(near)
    this.visits.delete(near)
    near.visitors.leave(this)
    if (visit) this.end(visit)
  }

  private end(visit: Visit): void {
    const { visitors, inbox } = visit.scene
    this.unsubscribe(visit)
    visitors.leave(this)
    if (!visitors.present.has(this.address)) inbox?.players?.forgetOwn(this.address)
  }

  private unsubscribe(visit: Visit): false {
    visit.subscription?.close()
    visit.subscription = undefined
    return false
  }

  private filesOf(name: string): SceneFiles {
    const scene = this.world.scenes.get(name.normalize())
    if (!scene || !this.visits.has(scene)) throw new Error('The player does not have that scene.')
    return scene.files
  }
}
