import { decode } from '../../../crdt/codec.js'
import { entityId, LAST_NUMBER, LAST_VERSION, numberOf, PLAYER_ENTITY, versionOf } from '../../../crdt/entity.js'
import { APPEND, DELETE_ENTITY, MessageReader, MessageWriter, PUT } from '../../../crdt/framing.js'
import { Filter } from '../../../crdt/store/filter.js'
import type { Store } from '../../../crdt/store/store.js'
import { Subscription } from '../../../crdt/store/subscription.js'
import { positionAt, reframed, TRANSFORM_ID, type Vector } from '../../../crdt/transform.js'
import { ecs } from '../../../scenes/components.js'
import { areaOf, type Manifest } from '../../loading/manifest.js'
import { type Gate, KERNEL } from '../../writes.js'
import { guestValues, standingAt } from './static-entities.js'

const FIRST_SLOT = 32
const LAST_SLOT = 255

const { AvatarBase, AvatarEmoteCommand, AvatarEquippedData, PlayerIdentityData, Transform } = ecs
const COMPONENT_IDS = [PlayerIdentityData, Transform, AvatarBase, AvatarEquippedData, AvatarEmoteCommand].map(
  (it) => it.componentId,
)
const PLAYERS = new Filter([{ from: 0, to: LAST_NUMBER, componentIds: COMPONENT_IDS }])
const WORLD = { x: 0, y: 0, z: 0 }

/** Copies the avatar scene's players into one scene (ADR-245), as entities 32 to 255 with scene-relative positions. */
export class PlayerFeed {
  /** The wallet of the player who is this scene's `PlayerEntity`, if a renderer has named one. */
  localAddress: string | undefined
  private readonly subscription: Subscription
  private readonly covers: (place: Vector) => boolean
  /** For each entity of the avatar scene that has a slot here, its id in this scene. */
  private readonly placed = new Map<number, number>()
  private readonly waiting = new Set<number>()
  private readonly inside = new Set<number>()
  private readonly addresses = new Map<number, string>()
  private readonly avatarsByAddress = new Map<string, number>()
  /** For each free slot (entity number), the id with its next version. Sorted by number. */
  private readonly free = Array.from({ length: LAST_SLOT - FIRST_SLOT + 1 }, (_, index) => FIRST_SLOT + index)
  private local: { avatar: number | undefined; address: string | undefined } = { avatar: undefined, address: undefined }
  /** By wallet, the values that a player's own client has sent of its camera and canvas. */
  private readonly own = new Map<string, Map<number, Uint8Array>>()
  private readonly ownChanged = new Set<string>()
  private clock = 0
  /** The entities here that have `AvatarBase`. */
  private readonly withBase = new Set<number>()
  /** The slot that `PlayerEntity`'s player had before. It stays without a Transform, or the SDK would report a leave. */
  private parked: number | undefined
  /** The wallets that have been kicked out of the scene, and so have no entity in it. */
  private excluded: ReadonlyMap<string, unknown> = new Map()
  private hadExcluded = false
  private readonly out = new MessageWriter()

  constructor(
    private readonly avatars: Store,
    private readonly gate: Gate,
    private readonly manifest: Manifest,
  ) {
    this.subscription = new Subscription(avatars, PLAYERS)
    this.covers = areaOf(manifest)
  }

  /** The CRDT messages that bring the player entities in the scene's engine up to date. */
  pull(): Uint8Array {
    this.refresh()
    return this.out.take()
  }

  /** Gives new players their entities. The messages wait for `pull`. */
  refresh(): void {
    const batch = this.subscription.pull()
    const hasExcluded = this.excluded.size > 0
    if (batch || hasExcluded || this.hadExcluded || this.local.address !== this.localAddress) {
      const message = new MessageReader(batch?.bytes ?? new Uint8Array(), () => {})
      while (message.next()) this.translate(message)
      this.chooseLocal()
      if (hasExcluded) for (const avatar of this.placed.keys()) if (this.isExcluded(avatar)) this.unplace(avatar)
      this.fillSlots()
    }
    this.hadExcluded = hasExcluded
    for (const address of this.ownChanged) this.writeOwn(address)
    this.ownChanged.clear()
  }

  exclude(wallets: ReadonlyMap<string, unknown>): void {
    this.excluded = wallets
  }

  /** A player's entity in this scene, as of the latest pull. */
  entityOf(address: string): number | undefined {
    return this.placed.get(this.avatarsByAddress.get(address) ?? -1)
  }

  /** Sets a component of a player's entity, now or when they get one. */
  setOwn(address: string, componentId: number, value: Uint8Array): void {
    this.own.set(address, (this.own.get(address) ?? new Map()).set(componentId, new Uint8Array(value)))
    this.ownChanged.add(address)
  }

  forgetOwn(address: string): void {
    this.own.delete(address)
  }

  /** The other players, as of the latest pull, and whether each stands in the scene. */
  others(): { avatar: number; address: string; isInside: boolean }[] {
    return [...this.addresses]
      .filter(([avatar]) => avatar !== this.local.avatar && !this.isExcluded(avatar))
      .map(([avatar, address]) => ({ avatar, address, isInside: this.inside.has(avatar) }))
  }

  private translate(message: MessageReader): void {
    const { type, entity, componentId } = message
    const local = this.placed.get(entity)
    if (type === PUT && componentId === TRANSFORM_ID) {
      const wasInside = this.inside.has(entity)
      if (this.covers(positionAt(message.memory.view, message.valueStart))) this.inside.add(entity)
      else this.inside.delete(entity)
      if (local !== undefined && local !== PLAYER_ENTITY && wasInside !== this.inside.has(entity))
        this.writeBase(entity, local)
    }
    if (type === DELETE_ENTITY) {
      this.inside.delete(entity)
      this.unplace(entity)
      this.waiting.delete(entity)
      const address = this.addresses.get(entity) ?? ''
      if (this.avatarsByAddress.get(address) === entity) this.avatarsByAddress.delete(address)
      this.addresses.delete(entity)
    } else if (local !== undefined) {
      if (type === APPEND) this.out.append(local, componentId, message.value())
      else if (componentId === AvatarBase.componentId) this.writeBase(entity, local)
      else this.write(local, componentId, type === PUT ? message.value() : undefined)
    } else if (type === PUT && componentId === PlayerIdentityData.componentId) {
      const { address } = decode(PlayerIdentityData.schema, message.value())
      this.addresses.set(entity, address)
      this.avatarsByAddress.set(address, entity)
      this.waiting.add(entity)
    }
  }

  private chooseLocal(): void {
    const address = this.localAddress
    const avatar = address === undefined || this.excluded.has(address) ? undefined : this.avatarsByAddress.get(address)
    const former = this.local.avatar
    this.local = { avatar, address }
    if (avatar === former) return
    if (former !== undefined) this.unplace(former)
    if (avatar === undefined) return
    this.parked = this.placed.get(avatar)
    if (this.parked !== undefined) this.write(this.parked, TRANSFORM_ID, undefined)
    this.place(avatar, PLAYER_ENTITY)
  }

  /** The SDK calls `onEnterScene` and `onLeaveScene` as `AvatarBase` comes and goes, so only those inside have one. */
  private writeBase(avatar: number, local: number): void {
    const isHere = local === PLAYER_ENTITY || this.inside.has(avatar)
    const value = isHere ? this.avatars.value(avatar, AvatarBase.componentId) : undefined
    if (value || this.withBase.has(local)) this.write(local, AvatarBase.componentId, value)
    if (value) this.withBase.add(local)
    else this.withBase.delete(local)
  }

  /** Gives waiting players a slot. When slots run out, a player inside the scene takes that of one outside it. */
  private fillSlots(): void {
    if (this.waiting.size === 0) return
    const waiting = [...this.waiting].filter((avatar) => !this.isExcluded(avatar))
    const inside = waiting.filter((avatar) => this.inside.has(avatar))
    for (const [avatar, local] of inside.length > this.free.length ? this.placed : []) {
      if (local !== PLAYER_ENTITY && !this.inside.has(avatar)) this.unplace(avatar)
      if (inside.length <= this.free.length) break
    }
    if (this.free.length === 0) return
    for (const avatar of new Set([...inside, ...waiting])) {
      const local = this.free.shift()
      if (local === undefined) break
      this.place(avatar, local)
    }
  }

  private place(avatar: number, local: number): void {
    this.waiting.delete(avatar)
    this.placed.set(avatar, local)
    for (const componentId of COMPONENT_IDS) {
      const cell = this.avatars.cell(avatar, componentId)
      const value = this.avatars.value(avatar, componentId)
      if (componentId === AvatarBase.componentId) this.writeBase(avatar, local)
      else if (value) this.write(local, componentId, value)
      if (cell?.retained) this.out.append(local, componentId, cell.retained)
    }
    this.ownChanged.add(this.addresses.get(avatar) ?? '')
  }

  private writeOwn(address: string): void {
    const local = this.entityOf(address)
    if (local === undefined) return
    for (const [componentId, value] of this.own.get(address) ?? []) this.write(local, componentId, value)
  }

  private isExcluded(avatar: number): boolean {
    return this.excluded.has(this.addresses.get(avatar) ?? '')
  }

  private unplace(avatar: number): void {
    const local = this.placed.get(avatar)
    if (local === undefined) return
    this.placed.delete(avatar)
    this.waiting.add(avatar)
    if (local === PLAYER_ENTITY) {
      this.gate.admit(KERNEL, Buffer.concat([guestValues(), standingAt(this.manifest.spawn)]))
      const { parked } = this
      this.parked = undefined
      if (parked === undefined) return
      if (this.avatars.isAlive(avatar) && !this.isExcluded(avatar)) this.place(avatar, parked)
      else this.release(parked)
    } else this.release(local)
  }

  private release(local: number): void {
    this.out.deleteEntity(local)
    this.withBase.delete(local)
    // Before SDK 7.27, `addEntity` reuses any deleted number, a player's too, unless its last version has been deleted.
    if (versionOf(local) === 0) this.out.deleteEntity(entityId(numberOf(local), LAST_VERSION))
    // The SDK's engine keeps no tombstones for the players' entity numbers, so their versions can wrap around.
    const next = entityId(numberOf(local), (versionOf(local) + 1) & LAST_VERSION)
    this.free.splice(this.free.findLastIndex((other) => numberOf(other) < numberOf(local)) + 1, 0, next)
  }

  /** Values of `PlayerEntity` go to the scene's store, since renderers write to it too. Others go to the engine. */
  private write(local: number, componentId: number, worldValue: Uint8Array | undefined): void {
    const isTransform = worldValue && componentId === TRANSFORM_ID
    const value = isTransform ? reframed(worldValue, 0, { from: WORLD, to: this.manifest.origin }) : worldValue
    if (local === PLAYER_ENTITY) this.gate.admit(KERNEL, new MessageWriter().write(local, componentId, 0, value).take())
    else this.out.write(local, componentId, ++this.clock, value)
  }
}
