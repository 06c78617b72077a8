import { decode, encode } from '../../../crdt/codec.js'
import { formatEntity, ROOT_ENTITY } from '../../../crdt/entity.js'
import type { Store } from '../../../crdt/store/store.js'
import type { PlayerInput } from '../../../proto/generated/scenelink/scene_communication.js'
import { ecs } from '../../../scenes/components.js'
import type { ToScene } from '../../../scenes/contract/link.js'
import { type Limits, limitMessage } from '../../limits.js'
import { FIRST_RENDERER_SOURCE, type Write } from '../../writes.js'
import type { Turn } from './turn.js'

const { PointerEventsResult } = ecs

/** An input that has passed the gate and the checks. */
export interface Input {
  readonly player: string
  readonly write: Write
  /** Puts a write into the scene's store, and so into its engine. */
  commit(write: Write): void
  /** What `onInput` is told. Absent for the half of a click that the entity does not listen for. */
  readonly event: PlayerInput | undefined
  /** Of two inputs in one slot of one entity, the SDK would notice only one in a tick. */
  readonly slot: string
}

/** What the queue needs of its scene. */
export interface InputTarget {
  readonly store: Store
  readonly ticks: number
  /** The number of the scene's latest pointer event, from anyone. */
  pointerClock: number
  warn(text: string): void
}

/**
 * The inputs of all players in one scene. `onInput` gets each in the tick after it arrives. The SDK notices one event of
 * a kind for an entity and tick, so there the players take turns, and the scene's library is told whose turn it is.
 */
export class Inputs {
  private arrived: Input[] = []
  private readonly arrivedBy = new Map<string, number>()
  /** For each entity, each player's inputs that the SDK has yet to get. The player who has waited longest is first. */
  private readonly waiting = new Map<number, Map<string, Input[]>>()
  /** The store's head when the engine last took its writes. */
  private deliveredAt = 0

  constructor(
    private readonly scene: InputTarget,
    private readonly limits: Limits,
  ) {}

  get hasWork(): boolean {
    return this.arrived.length > 0 || this.waiting.size > 0
  }

  hasRoomFor(player: string): boolean {
    return (this.arrivedBy.get(player) ?? 0) < this.limits.pendingInputs
  }

  add(input: Input): void {
    this.arrived.push(input)
    this.arrivedBy.set(input.player, (this.arrivedBy.get(input.player) ?? 0) + 1)
  }

  /** Adds the events of the tick that begins. With `isEngineReady`, it also commits the inputs whose turn has come. */
  begin(events: ToScene[], isEngineReady: boolean, turn: Turn): void {
    for (const input of this.takeDue()) {
      if (input.event) events.push({ $case: 'playerInput', playerInput: input.event })
      this.queueForSdk(input)
    }
    if (!isEngineReady) return
    let room = this.limits.inputsPerTick
    for (const [entity, byPlayer] of [...this.waiting]) {
      if (room <= 0) break
      const isGone = entity !== ROOT_ENTITY && !this.scene.store.isAlive(entity)
      const served = isGone || this.hasRendererEvent(entity) ? 0 : this.takeTurn(entity, byPlayer, events, turn)
      room -= served
      // An entity that was served goes to the back of the queue.
      if (isGone || served > 0) this.waiting.delete(entity)
      if (served > 0 && byPlayer.size > 0) this.waiting.set(entity, byPlayer)
    }
    this.deliveredAt = this.scene.store.head
  }

  /** All that have arrived, in order. If that is more than a tick may take, each player gets an equal part of it. */
  private takeDue(): Input[] {
    const { inputsPerTick } = this.limits
    const share = this.arrived.length > inputsPerTick ? Math.ceil(inputsPerTick / this.arrivedBy.size) : inputsPerTick
    const taken = new Map<string, number>()
    const due: Input[] = []
    const arrived = this.arrived.splice(0)
    this.arrivedBy.clear()
    for (const input of arrived) {
      const count = (taken.get(input.player) ?? 0) + 1
      taken.set(input.player, count)
      if (count <= share && due.length < inputsPerTick) due.push(input)
      else this.add(input)
    }
    return due
  }

  private queueForSdk(input: Input): void {
    const { player, write } = input
    const byPlayer = this.waiting.get(write.entity) ?? new Map<string, Input[]>()
    const inputs = byPlayer.get(player) ?? []
    this.waiting.set(write.entity, byPlayer.set(player, inputs))
    if (inputs.length < this.limits.pendingInputs) {
      inputs.push(input)
      return
    }
    const why = `A player's input to entity ${formatEntity(write.entity)} comes faster than the SDK takes it`
    this.scene.warn(`${why}, so some reaches onInput() alone: ${limitMessage(this.limits, 'pendingInputs')}.`)
  }

  /** Whether an operator's renderer has sent this entity a pointer event for the same tick. */
  private hasRendererEvent(entity: number): boolean {
    const cell = this.scene.store.cell(entity, PointerEventsResult.componentId)
    return cell !== undefined && cell.writer >= FIRST_RENDERER_SOURCE && cell.changedAt > this.deliveredAt
  }

  /** Serves one player. Keys go to the root, where different keys of several players fit into one tick. */
  private takeTurn(entity: number, byPlayer: Map<string, Input[]>, events: ToScene[], turn: Turn): number {
    const slots = new Set<string>()
    for (const [player, inputs] of [...byPlayer]) {
      if (!turn.admits(player)) continue
      const before = slots.size
      for (let input = inputs[0]; input && !slots.has(input.slot); input = inputs[0]) {
        slots.add(input.slot)
        events.push(this.commit(input))
        inputs.shift()
      }
      if (slots.size === before) continue
      byPlayer.delete(player)
      if (inputs.length > 0) byPlayer.set(player, inputs)
      if (entity !== ROOT_ENTITY) break
    }
    return slots.size
  }

  /** Returns the event that tells the library whose input this is, by the timestamp that the engine will show it. */
  private commit({ player, write, commit }: Input): ToScene {
    const { scene } = this
    const { entity, componentId, value } = write
    const isPointer = value && componentId === PointerEventsResult.componentId
    const timestamp = isPointer ? ++scene.pointerClock : scene.store.nextTimestamp(entity, componentId)
    const stamped = isPointer && { ...decode(PointerEventsResult.schema, value), timestamp, tickNumber: scene.ticks }
    commit(stamped ? { ...write, value: encode(PointerEventsResult.schema, stamped) } : write)
    return { $case: 'playerTurn', playerTurn: { player, entity, componentId, timestamp } }
  }
}
