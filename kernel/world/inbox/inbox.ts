import { PLAYER_ENTITY, ROOT_ENTITY } from '../../../crdt/entity.js'
import { MessageReader, MessageWriter } from '../../../crdt/framing.js'
import { EVERYTHING } from '../../../crdt/store/filter.js'
import type { Store } from '../../../crdt/store/store.js'
import { Subscription } from '../../../crdt/store/subscription.js'
import { ecs } from '../../../scenes/components.js'
import { SERVER } from '../../../scenes/contract/copies.js'
import type { Definition } from '../../loading/definition.js'
import { type Gate, KERNEL, SOURCE_KERNEL, SOURCE_SCENE } from '../../writes.js'
import type { Glide } from './glide.js'
import { PlayerFeed } from './player-feed.js'
import { engineInfo, GUEST, realmValue, staticValues } from './static-entities.js'

/**
 * After this many pushes from the scene, a write delivered to it has been applied and committed. Pushes are counted and
 * not ticks, since an update that throws consumes its writes and pushes nothing.
 */
const PUSHES_IN_FLIGHT = 3

/** The input of a scene's own engine: what others wrote into its store, the players, and `EngineInfo`. */
export class Inbox {
  readonly players: PlayerFeed | undefined
  /** Whether the last pull held more than `EngineInfo`, which changes on every tick. */
  hadNews = false
  /** Whether the scene has pushed anything since the last pull. */
  hasPushed = false
  /** The guest's move, while one is under way. */
  glide: Glide | undefined
  private readonly subscription: Subscription
  private readonly out = new MessageWriter()
  private pulls = 0
  private isConnected = true
  /** The entities that the engine was sent writes for, with one set for each of the latest pushes, newest first. */
  private recent: [Set<number>, ...Set<number>[]] = [new Set()]

  /** Also fills the empty store with the scene's first state: `main.crdt` and the static entities. */
  constructor(
    private readonly store: Store,
    private readonly gate: Gate,
    { manifest, mainCrdt }: Definition,
    avatars: Store,
    /** For a copy, its player's wallet or `SERVER`. */
    private readonly seat: string | undefined,
    onMessageError: (reason: string) => void,
  ) {
    this.subscription = new Subscription(store, EVERYTHING, SOURCE_SCENE)
    this.players = manifest.wantsPlayers || seat ? new PlayerFeed(avatars, gate, manifest) : undefined
    if (mainCrdt) gate.commitOwn([mainCrdt], (reason) => onMessageError(`in main.crdt, ${reason}`), SOURCE_KERNEL)
    gate.admit(KERNEL, staticValues(manifest.spawn, seat))
    if (!this.players || !seat || seat === SERVER) return
    // A bundle asks who its player is while it loads.
    this.players.localAddress = seat
    this.players.refresh()
  }

  /** Makes a renderer's player `PlayerEntity`, or the guest again. That of a copy never changes. */
  playAs(address: string | undefined): void {
    if (this.players && !this.seat) this.players.localAddress = address
  }

  /** Tells a copy whether it is connected to its room. */
  connect(isConnected: boolean): void {
    if (isConnected !== this.isConnected) this.gate.admit(KERNEL, realmValue(isConnected))
    this.isConnected = isConnected
  }

  /** Moves the guest on. A real player who has taken the guest's place ends the move. */
  advance(dt: number): void {
    if (!this.glide) return
    const isGuest = this.store.read(PLAYER_ENTITY, ecs.PlayerIdentityData)?.address === GUEST.address
    if (isGuest) this.gate.admit(KERNEL, this.glide.advance(dt))
    if (!isGuest || this.glide.isOver) this.glide = undefined
  }

  pull(tickNumber: number, seconds: number): Uint8Array {
    // The players are pulled first, since that writes the local player into the store.
    const parts = [this.players?.pull(), this.pullStore()]
    for (const part of parts) if (part) this.out.framed(part)
    this.hadNews = parts.some((part) => part?.length)
    return this.out.write(ROOT_ENTITY, ecs.EngineInfo.componentId, ++this.pulls, engineInfo(tickNumber, seconds)).take()
  }

  /**
   * What others wrote to the store. The SDK's engine revives an entity that it has just removed if a write for it then
   * arrives. So the deletion of a recently written entity is sent back to the engine, although it came from there.
   */
  private pullStore(): Uint8Array {
    const out = new MessageWriter()
    if (this.hasPushed) {
      for (const entities of this.recent) {
        for (const entity of entities)
          if (!this.store.isAlive(entity) && entities.delete(entity)) out.deleteEntity(entity)
      }
      this.recent = [new Set(), ...this.recent.slice(0, PUSHES_IN_FLIGHT - 1)]
      this.hasPushed = false
    }
    const bytes = this.subscription.pull()?.bytes ?? new Uint8Array()
    const [written] = this.recent
    for (const message = new MessageReader(bytes, () => {}); message.next(); ) written.add(message.entity)
    return out.framed(bytes).take()
  }

  /** Answers `crdtGetState`: with the first pull if there has been none, and otherwise with the whole store. */
  state(): Uint8Array {
    if (this.pulls === 0) return this.pull(0, 0)
    return new Subscription(this.store, EVERYTHING).pull()?.bytes ?? new Uint8Array()
  }
}
