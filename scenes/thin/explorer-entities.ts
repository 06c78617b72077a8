import { entityId, FIRST_SCENE_NUMBER, LAST_NUMBER, numberOf, versionOf } from '../../crdt/entity.js'
import { type MessageReader, MessageWriter } from '../../crdt/framing.js'
import { TRANSFORM_ID } from '../../crdt/transform.js'
import { TWEEN } from './component-ids.js'

/** A CRDT call ends with the message that takes it past this size. The headless client drops a call of over 8 MiB. */
const CALL_BYTES = 1024 * 1024
/** `UiTransform` holds ids as signed numbers. */
const LAST_VERSION = 0x7fff
/** An explorer writes a tweened Transform on each frame, and may have written this many that are still on their way. */
const TWEEN_LEAD = 100

interface Written {
  /** The latest timestamp on the entity, whether the explorer's or ours. */
  clock: number
  /** Whether the explorer has written the Transform since we last did. */
  isMoved: boolean
  readonly componentIds: Set<number>
}

/** The thin scene's entities as the explorer has them: their ids, their timestamps, and the messages that are due. */
export class ExplorerEntities {
  private readonly written = new Map<number, Written>()
  private nextNumber = FIRST_SCENE_NUMBER
  /** The next versions of deleted ids, since an explorer never takes a deleted id again. */
  private readonly freed: number[] = []
  /** Those that are taken next, oldest last. */
  private free: number[] = []
  private readonly out = new MessageWriter()
  private readonly fullCalls: Uint8Array[] = []

  /** Whether more is due than one call takes. */
  get isBehind(): boolean {
    return this.fullCalls.length > 0
  }

  /** An id that the explorer has never seen. Throws while all entity numbers are in use. */
  add(): number {
    if (this.free.length === 0) this.free = this.freed.splice(0).reverse()
    const entity = this.nextNumber <= LAST_NUMBER ? this.nextNumber++ : this.free.pop()
    if (entity === undefined) throw new Error('The scene has more entities than an explorer can hold.')
    this.stateOf(entity)
    return entity
  }

  /** Puts a component, or deletes it where there is no value. */
  set(entity: number, componentId: number, value: Uint8Array | undefined): void {
    const state = this.stateOf(entity)
    const { componentIds } = state
    if (value) componentIds.add(componentId)
    else if (!componentIds.delete(componentId)) return
    if (componentId === TRANSFORM_ID && (state.isMoved || componentIds.has(TWEEN))) {
      state.clock += TWEEN_LEAD
      state.isMoved = false
    }
    this.out.write(entity, componentId, ++state.clock, value)
    if (this.out.size >= CALL_BYTES) this.fullCalls.push(this.out.take())
  }

  /** Deletes the components first, or the web explorer goes on drawing them. A reserved entity loses only those. */
  remove(entity: number): void {
    for (const componentId of this.stateOf(entity).componentIds) this.set(entity, componentId, undefined)
    if (entity < FIRST_SCENE_NUMBER) return
    this.written.delete(entity)
    this.out.deleteEntity(entity)
    if (versionOf(entity) < LAST_VERSION) this.freed.push(entityId(numberOf(entity), versionOf(entity) + 1))
  }

  /** Takes note of a message from the explorer, so that our next write of that component wins. */
  observe({ entity, componentId, timestamp }: MessageReader): void {
    const state = this.written.get(entity)
    if (!state || !(componentId === TRANSFORM_ID || state.componentIds.has(componentId))) return
    state.clock = Math.max(state.clock, timestamp)
    state.isMoved ||= componentId === TRANSFORM_ID
  }

  /** The messages for this tick's one call. */
  takeCall(): Uint8Array {
    return this.fullCalls.shift() ?? this.out.take()
  }

  private stateOf(entity: number): Written {
    const state = this.written.get(entity) ?? { clock: 0, isMoved: false, componentIds: new Set() }
    this.written.set(entity, state)
    return state
  }
}
