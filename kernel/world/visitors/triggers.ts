import { decode, encode } from '../../../crdt/codec.js'
import type { Store } from '../../../crdt/store/store.js'
import { TriggerPlayer } from '../../../proto/generated/scenelink/renderer.js'
import { PlayerInput } from '../../../proto/generated/scenelink/scene_communication.js'
import { ecs } from '../../../scenes/components.js'
import type { ToScene } from '../../../scenes/contract/link.js'
import { WALLET } from '../../../scenes/contract/players.js'
import type { Write } from '../../writes.js'
import type { Turn } from './turn.js'

const { TriggerAreaResult } = ecs

/** The values of `TriggerAreaEventType`, and those of `PointerEventType` that stand for them in `onInput`. */
const ENTER = 0
const EXIT = 2
const PROXIMITY_ENTER = 4
const PROXIMITY_LEAVE = 5
/** The SDK keeps an area's latest 100 events, so more than that in one tick would be lost. */
const EVENTS_PER_AREA = 64
/** For the events that wait, and for all that stands in the scene's areas. */
const MOST_KEPT = 65_536
/** The ticks in which a new driver has to report what still stands in an area. */
const HANDOVER_TICKS = 10

interface TriggerEvent {
  readonly write: Write
  readonly result: ecs.PBTriggerAreaResult
  /** A wallet, or empty for an entity or the guest. */
  readonly player: string
  commit(write: Write): void
}

/** What the trigger events need of their scene. */
export interface TriggerTarget {
  readonly store: Store
  pointerClock: number
  warn(text: string): void
}

export interface TriggerPlayers {
  /** Whether the player is in the scene, and is shown this entity. */
  isShown(player: string, entity: number): boolean
  entityOf(player: string): number | undefined
}

/**
 * Hands a driver's trigger events to one scene. A driver knows a player by wallet, so the kernel fills in their entity.
 * Each enter is followed by one exit, whoever drives the scene in between.
 */
export class Triggers {
  private waiting: TriggerEvent[] = []
  /** The enter events that have had no exit, as the scene got them. */
  private readonly inside = new Map<string, TriggerEvent>()
  private unconfirmed = new Set<string>()
  private handoverTicks = 0
  /** Whether `inside` was full of living areas when it was last cleared of the others. */
  private isFull = false

  constructor(
    private readonly scene: TriggerTarget,
    private readonly players: TriggerPlayers,
  ) {}

  get hasWork(): boolean {
    return this.waiting.length > 0 || this.unconfirmed.size > 0
  }

  add(write: Write, commit: TriggerEvent['commit']): void {
    const value = write.value as Uint8Array
    const { player } = TriggerPlayer.decode(value)
    const result = decode(TriggerAreaResult.schema, value)
    if (this.waiting.length >= MOST_KEPT) this.scene.warn(`A trigger event was dropped: ${MOST_KEPT} are waiting.`)
    else this.waiting.push({ write, result, player: WALLET.test(player) ? player.toLowerCase() : '', commit })
  }

  /** A new driver starts with empty areas. What it does not find there has left. */
  changeDriver(): void {
    this.unconfirmed = new Set(this.inside.keys())
    this.handoverTicks = HANDOVER_TICKS
  }

  /** Commits the events of the tick that begins, and adds what the scene's library is told of them. */
  begin(events: ToScene[], turn: Turn): void {
    const counts = new Map<number, number>()
    this.isFull = false
    this.waiting = this.waiting.filter((event) => {
      const count = counts.get(event.write.entity) ?? 0
      if (count >= EVENTS_PER_AREA || (event.player && !turn.admits(event.player))) return true
      counts.set(event.write.entity, count + 1)
      this.take(event, events)
      return false
    })
    if (this.unconfirmed.size === 0 || this.waiting.length > 0 || --this.handoverTicks > 0) return
    for (const key of this.unconfirmed) {
      const entered = this.inside.get(key)
      if (entered) this.waiting.push({ ...entered, result: { ...entered.result, eventType: EXIT } })
    }
    this.unconfirmed.clear()
  }

  private take(event: TriggerEvent, events: ToScene[]): void {
    const { scene, inside } = this
    const { write, result, player } = event
    const key = `${write.entity} ${player || result.trigger?.entity}`
    const entered = inside.get(key)
    this.unconfirmed.delete(key)
    if (result.eventType === EXIT) inside.delete(key)
    if (!result.trigger || !scene.store.isAlive(write.entity)) return

    if (result.eventType !== ENTER) {
      // A player who has left the world has no entity any more, so the one that they entered with is named.
      if (entered) this.deliver(event, entered.result.trigger?.entity ?? 0, events)
    } else if (!entered && (!player || this.players.isShown(player, write.entity)) && this.hasRoom()) {
      const entity = player ? (this.players.entityOf(player) ?? 0) : result.trigger.entity
      inside.set(key, { ...event, result: this.deliver(event, entity, events) })
    }
  }

  private hasRoom(): boolean {
    const { inside, scene } = this
    if (inside.size >= MOST_KEPT && !this.isFull) {
      for (const [key, { write }] of inside) if (!scene.store.isAlive(write.entity)) inside.delete(key)
    }
    this.isFull = inside.size >= MOST_KEPT
    if (this.isFull) scene.warn(`A trigger event was dropped: ${MOST_KEPT} things stand in the scene's areas.`)
    return !this.isFull
  }

  private deliver(event: TriggerEvent, trigger: number, events: ToScene[]): ecs.PBTriggerAreaResult {
    const { write, player } = event
    const { entity, componentId } = write
    const timestamp = ++this.scene.pointerClock
    const result = { ...event.result, timestamp, trigger: { layers: 0, ...event.result.trigger, entity: trigger } }
    event.commit({ ...write, value: encode(TriggerAreaResult.schema, result as ecs.PBTriggerAreaResult) })
    if (player && (result.eventType === ENTER || result.eventType === EXIT)) {
      const state = result.eventType === ENTER ? PROXIMITY_ENTER : PROXIMITY_LEAVE
      events.push({ $case: 'playerInput', playerInput: PlayerInput.create({ player, entity, state, isTrigger: true }) })
      events.push({ $case: 'playerTurn', playerTurn: { player, entity, componentId, timestamp } })
    }
    return result as ecs.PBTriggerAreaResult
  }
}
