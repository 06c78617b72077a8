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
  /** For each free slot (entity number), the id with its next version. Sorted by number. */
  private readonly free = Array.from({ length: LAST_SLOT - FIRST_SLOT + 1 }, (_, index) => FIRST_SLOT + index)
  private local: { avatar: number | undefined; address: string | undefined } = { avatar: undefined, address: undefined }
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
    const batch = this.subscription.pull()
    if (!batch && this.local.address === this.localAddress) return this.out.take()
    const message = new MessageReader(batch?.bytes ?? new Uint8Array(), () => {})
    while (message.next()) this.translate(message)
    this.chooseLocal()
    this.fillSlots()
    return this.out.take()
  }

  /** The other players, as of the latest pull, and whether each stands in the scene. */
  others(): { avatar: number; address: string; isInside: boolean }[] {
    return [...this.addresses]
      .filter(([avatar]) => avatar !== this.local.avatar)
      .map(([avatar, address]) => ({ avatar, address, isInside: this.inside.has(avatar) }))
  }

  private translate(message: MessageReader): void {
    const { type, entity, componentId, timestamp } = message
    const local = this.placed.get(entity)
    if (type === PUT && componentId === TRANSFORM_ID) {
      if (this.covers(positionAt(message.memory.view, message.valueStart))) this.inside.add(entity)
      else this.inside.delete(entity)
    }
    if (type === DELETE_ENTITY) {
      this.inside.delete(entity)
      this.unplace(entity)
      this.waiting.delete(entity)
      this.addresses.delete(entity)
    } else if (local !== undefined) {
      if (type === APPEND) this.out.append(local, componentId, message.value())
      else this.write(local, componentId, timestamp, type === PUT ? message.value() : undefined)
    } else if (type === PUT && componentId === PlayerIdentityData.componentId) {
      this.addresses.set(entity, decode(PlayerIdentityData.schema, message.value()).address)
      this.waiting.add(entity)
    }
  }

  private chooseLocal(): void {
    const address = this.localAddress
    const avatar = address === undefined ? undefined : [...this.addresses].find(([, it]) => it === address)?.[0]
    const former = this.local.avatar
    this.local = { avatar, address }
    if (avatar === former) return
    if (former !== undefined) this.unplace(former)
    if (avatar === undefined) return
    this.unplace(avatar)
    this.place(avatar, PLAYER_ENTITY)
  }

  /** Gives waiting players a slot. When slots run out, a player inside the scene takes that of one outside it. */
  private fillSlots(): void {
    if (this.waiting.size === 0) return
    const inside = [...this.waiting].filter((avatar) => this.inside.has(avatar))
    for (const [avatar, local] of inside.length > this.free.length ? this.placed : []) {
      if (local !== PLAYER_ENTITY && !this.inside.has(avatar)) this.unplace(avatar)
      if (inside.length <= this.free.length) break
    }
    if (this.free.length === 0) return
    for (const avatar of new Set([...inside, ...this.waiting])) {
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
      if (cell && value) this.write(local, componentId, cell.timestamp, value)
      if (cell?.retained) this.out.append(local, componentId, cell.retained)
    }
  }

  private unplace(avatar: number): void {
    const local = this.placed.get(avatar)
    if (local === undefined) return
    this.placed.delete(avatar)
    this.waiting.add(avatar)
    if (local === PLAYER_ENTITY) {
      this.gate.admit(KERNEL, Buffer.concat([guestValues(), standingAt(this.manifest.spawn)]))
      return
    }
    this.out.deleteEntity(local)
    // The SDK's engine keeps no tombstones for the players' entity numbers, so their versions can wrap around.
    const next = entityId(numberOf(local), (versionOf(local) + 1) & LAST_VERSION)
    this.free.splice(this.free.findLastIndex((other) => numberOf(other) < numberOf(local)) + 1, 0, next)
  }

  /** Values of `PlayerEntity` go to the scene's store, since renderers write to it too. Others go to the engine. */
  private write(local: number, componentId: number, timestamp: number, worldValue: Uint8Array | undefined): void {
    const isTransform = worldValue && componentId === TRANSFORM_ID
    const value = isTransform ? reframed(worldValue, 0, { from: WORLD, to: this.manifest.origin }) : worldValue
    if (local === PLAYER_ENTITY) this.gate.admit(KERNEL, new MessageWriter().write(local, componentId, 0, value).take())
    else this.out.write(local, componentId, timestamp, value)
  }
}
