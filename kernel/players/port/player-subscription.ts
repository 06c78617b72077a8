import { compareValues, NO_BYTES } from '../../../crdt/bytes.js'
import { CAMERA_ENTITY, FIRST_SCENE_NUMBER, LAST_NUMBER, PLAYER_ENTITY, ROOT_ENTITY } from '../../../crdt/entity.js'
import { MessageWriter } from '../../../crdt/framing.js'
import { GROW_ONLY } from '../../../crdt/mirror/types.js'
import { Filter, type Selection } from '../../../crdt/store/filter.js'
import { Subscription } from '../../../crdt/store/subscription.js'
import type { SceneUpdate } from '../../../proto/generated/scenelink/renderer.js'
import { AvatarMotion, builtInComponent, CORE_IDS, ecs, Presence } from '../../../scenes/components.js'
import type { Scene } from '../../world/scene.js'
import type { Watch } from '../../world/visitors/audiences.js'
import { withoutTweenSteps } from './tween-steps.js'

/** What clients and the stub write. Passing it on would show one player's text, or a ray's hit on something hidden. */
const RESULTS = [
  ...[ecs.UiInputResult, ecs.UiDropdownResult, ecs.RaycastResult],
  ...[ecs.EngineInfo, ecs.RealmInfo, ecs.UiCanvasInformation, ecs.PrimaryPointerInfo],
].map(({ componentId }) => componentId)

const SHOWN_IDS = CORE_IDS.filter((id) => !RESULTS.includes(id) && builtInComponent(id)?.componentType !== GROW_ONLY)
const ENTITIES: Selection = { from: FIRST_SCENE_NUMBER, to: LAST_NUMBER, componentIds: SHOWN_IDS }
const ROOT: Selection = { from: ROOT_ENTITY, to: ROOT_ENTITY, componentIds: SHOWN_IDS }
const AVATARS = new Filter([
  { ...ENTITIES, componentIds: [...CORE_IDS, AvatarMotion.componentId, Presence.componentId] },
])
/** What a thin scene draws a player from. */
const DRAWN_IDS = [ecs.PlayerIdentityData, ecs.Transform, ecs.AvatarShape, ecs.AvatarEmoteCommand].map(
  ({ componentId }) => componentId,
)
const DRAWN_AVATARS = new Filter([{ ...ENTITIES, componentIds: DRAWN_IDS }])

/** What a scene may set for all players on the reserved entity, or for one on that player's own entity. */
const PERSONAL = [
  { componentId: ecs.MainCamera.componentId, entity: CAMERA_ENTITY },
  { componentId: ecs.InputModifier.componentId, entity: PLAYER_ENTITY },
  { componentId: ecs.AvatarLocomotionSettings.componentId, entity: PLAYER_ENTITY },
]

const PUBLIC = new Filter([ROOT, ENTITIES])
const RESTRICTED = new Filter([ENTITIES])
const out = new MessageWriter()

/** One player's reading of one scene: the batch that all players share, and a small one of what is restricted to them. */
export class PlayerSubscription {
  private readonly shared: Subscription
  private readonly own: Subscription
  private readonly watch: Watch
  /** The values of `PERSONAL` that the player holds. */
  private readonly personal = new Map<number, Uint8Array | undefined>()
  private personalClock = 0
  /** The store's head at the latest pull. */
  private pulledAt = 0

  constructor(
    private readonly scene: Scene,
    private readonly player: string,
    /** Whether the client is a thin scene, whose explorer plays tweens itself. */
    private readonly isThin: boolean,
  ) {
    const { store, visitors, hosted } = scene
    const { audiences } = visitors
    const avatars = isThin ? DRAWN_AVATARS : AVATARS
    this.shared = new Subscription(store, hosted ? PUBLIC : avatars, undefined, audiences)
    const includes = (entity: number): boolean => audiences.playersOf(entity)?.has(player) ?? false
    this.own = new Subscription(store, RESTRICTED, undefined, { key: player, includes, movedAfter: () => [] })
    this.watch = audiences.watch(player)
  }

  /** False if a pull would surely bring nothing. A player can get their entity without a change to the store. */
  get mayHaveNews(): boolean {
    return this.shared.behind || PERSONAL.some(({ componentId }) => this.scene.store.columns.has(componentId))
  }

  /** `takesPatches` must be the same in every call. */
  pull(takesPatches: boolean): SceneUpdate | undefined {
    const { store, visitors } = this.scene
    const { pulledAt } = this
    this.pulledAt = store.head
    visitors.audiences.refresh()
    if (takesPatches) visitors.patcher.refresh()
    const batch = this.shared.pull()
    // An entity that passes between the two subscriptions has to leave the one before it enters the other.
    const own = this.watch.size > 0 ? this.own.pullOnly([...this.watch.values()]) : undefined
    if (own) this.watch.clear()
    const thinned = (bytes: Uint8Array = NO_BYTES): Uint8Array =>
      this.isThin ? withoutTweenSteps(store, bytes, pulledAt) : bytes
    const [whole, added] = [thinned(batch?.bytes), thinned(own?.added)]
    const { data: shared, patches } =
      takesPatches && !batch?.reset && whole.length > 0
        ? visitors.patcher.patch(whole, pulledAt, () => this.unpatchable(pulledAt))
        : { data: whole, patches: undefined }
    this.writePersonal()
    const hasOwn = out.size > 0 || own?.withdrawn.length || added.length
    if (hasOwn) for (const bytes of [own?.withdrawn ?? NO_BYTES, shared, added]) out.framed(bytes)
    const data = hasOwn ? out.take() : shared
    const { reset = false, missedEvents = false } = batch ?? {}
    return reset || missedEvents || patches || data.length > 0
      ? { scene: this.scene.baseName, reset, data, patches, missedEvents }
      : undefined
  }

  close(): void {
    this.scene.visitors.audiences.unwatch(this.player, this.watch)
  }

  /** The client lacks the former Transform of what was hidden from it, and a thin one that of what it has tweened. */
  private unpatchable(since: number): (entity: number) => boolean {
    const { store, visitors } = this.scene
    const moved = new Set(visitors.audiences.movedAfter(since))
    return (entity) => moved.has(entity) || (this.isThin && !!store.cell(entity, ecs.Tween.componentId))
  }

  private writePersonal(): void {
    const { store, inbox } = this.scene
    for (const { componentId, entity } of PERSONAL) {
      if (!store.columns.has(componentId)) continue
      const local = inbox?.players?.entityOf(this.player)
      const value =
        (local === undefined ? undefined : store.value(local, componentId)) ?? store.value(entity, componentId)
      if (compareValues(value, this.personal.get(componentId)) === 0) continue
      this.personal.set(componentId, value)
      out.write(entity, componentId, ++this.personalClock, value)
    }
  }
}
