// ADR-117 messages. Every field is a little-endian uint32:
//
//   length  type  entity  component  timestamp  value length  value
//   0       4     8       12         16         20            24
//
// A put or an append has all of them, a component delete ends after the timestamp, an entity delete after the entity.
import { copy, copyOf, grown, type Memory, memoryOf, NO_BYTES, NO_MEMORY } from './bytes.js'
import { TRANSFORM_BYTES, TRANSFORM_ID } from './transform.js'

export const PUT = 1
export const DELETE_COMPONENT = 2
export const DELETE_ENTITY = 3
export const APPEND = 4
/**
 * A message type that scenelink adds, laid out as a component delete: it tells a mirror that a component has left its
 * grant. Unlike a delete it leaves no timestamp behind, so the same value can come back.
 */
export const FORGET = 128

const HEADER_BYTES = 8
const DELETE_ENTITY_BYTES = 12
const DELETE_COMPONENT_BYTES = 20
const VALUE_OFFSET = 24

export type OnMessageError = (reason: string) => void

/** Walks a buffer of messages without allocating: after `next()`, the fields describe the current message. */
export class MessageReader {
  type = 0
  entity = 0
  componentId = 0
  timestamp = 0
  valueStart = 0
  valueLength = 0
  readonly memory: Memory
  private readonly view: DataView
  private readonly size: number
  private end = 0

  constructor(
    bytes: Uint8Array,
    private readonly onMessageError: OnMessageError,
  ) {
    this.memory = memoryOf(bytes)
    this.view = this.memory.view
    this.size = bytes.length
  }

  /**
   * Moves to the next valid message. A wrong length ends the buffer, since nothing after it can be trusted. Puts, by
   * far the most common type, are parsed inline because function calls are slow in an interpreter.
   */
  next(): boolean {
    const { view, size, end: start } = this
    if (start + VALUE_OFFSET > size || view.getUint32(start + 4, true) !== PUT) return this.nextOfAnyKind()
    const length = view.getUint32(start, true)
    const componentId = view.getUint32(start + 12, true)
    const valueLength = view.getUint32(start + 20, true)
    const isValid =
      length === VALUE_OFFSET + valueLength &&
      start + length <= size &&
      (componentId !== TRANSFORM_ID || valueLength === TRANSFORM_BYTES)
    if (!isValid) return this.nextOfAnyKind()

    this.type = PUT
    this.entity = view.getUint32(start + 8, true)
    this.componentId = componentId
    this.timestamp = view.getUint32(start + 16, true)
    this.valueStart = start + VALUE_OFFSET
    this.valueLength = valueLength
    this.end = start + length
    return true
  }

  value(): Uint8Array {
    return copyOf(this.memory, this.valueStart, this.valueLength)
  }

  /** The whole current message, as a view of the buffer. */
  message(): Uint8Array {
    return this.memory.bytes.subarray(this.start, this.end)
  }

  private get start(): number {
    return this.valueStart - VALUE_OFFSET
  }

  private nextOfAnyKind(): boolean {
    const { view } = this
    while (this.end < this.size) {
      const start = this.end
      this.valueStart = start + VALUE_OFFSET
      const left = this.size - start
      if (left < HEADER_BYTES) return this.giveUp(`${left} bytes are too few for a message`)
      const length = view.getUint32(start, true)
      if (length < HEADER_BYTES || length > left) return this.giveUp(`a message claims ${length} of ${left} bytes`)
      this.end = start + length
      this.type = view.getUint32(start + 4, true)

      const expected = this.lengthByContent(length)
      if (expected === undefined) {
        this.onMessageError(`a message has the unknown type ${this.type}`)
      } else if (expected !== length) {
        return this.giveUp(`a message of type ${this.type} claims ${length} bytes, but its content needs ${expected}`)
      } else if (this.readFields()) {
        return true
      }
    }
    return false
  }

  private lengthByContent(length: number): number | undefined {
    switch (this.type) {
      case PUT:
      case APPEND:
        return VALUE_OFFSET + (length < VALUE_OFFSET ? 0 : this.view.getUint32(this.start + 20, true))
      case DELETE_COMPONENT:
      case FORGET:
        return DELETE_COMPONENT_BYTES
      case DELETE_ENTITY:
        return DELETE_ENTITY_BYTES
      default:
        return undefined
    }
  }

  private readFields(): boolean {
    const { view, start } = this
    const hasComponent = this.type !== DELETE_ENTITY
    this.entity = view.getUint32(start + 8, true)
    this.componentId = hasComponent ? view.getUint32(start + 12, true) : 0
    this.timestamp = hasComponent ? view.getUint32(start + 16, true) : 0
    this.valueLength = Math.max(0, this.end - this.valueStart)

    if (this.componentId !== TRANSFORM_ID) return true
    if (this.type === APPEND) this.onMessageError('a Transform cannot be appended')
    else if (this.type !== PUT || this.valueLength === TRANSFORM_BYTES) return true
    else this.onMessageError(`a Transform has ${this.valueLength} bytes in place of ${TRANSFORM_BYTES}`)
    return false
  }

  private giveUp(reason: string): false {
    this.end = this.size
    this.onMessageError(`${reason}, so the buffer was dropped from byte ${this.start}`)
    return false
  }
}

export class MessageWriter {
  private memory = NO_MEMORY
  private length = 0

  /** The bytes written since the last `take`. */
  get size(): number {
    return this.length
  }

  /** A put, or a component delete where there is no value. */
  write(entity: number, componentId: number, timestamp: number, value: Uint8Array | undefined): this {
    if (value) this.withBytes(PUT, entity, componentId, timestamp, value)
    else this.header(DELETE_COMPONENT_BYTES, DELETE_COMPONENT, entity, componentId, timestamp)
    return this
  }

  append(entity: number, componentId: number, value: Uint8Array): this {
    this.withBytes(APPEND, entity, componentId, 0, value)
    return this
  }

  forget(entity: number, componentId: number): this {
    this.header(DELETE_COMPONENT_BYTES, FORGET, entity, componentId, 0)
    return this
  }

  deleteEntity(entity: number): this {
    this.begin(DELETE_ENTITY_BYTES, DELETE_ENTITY, entity)
    return this
  }

  putFrom(entity: number, componentId: number, timestamp: number, source: Memory, start: number, length: number): void {
    const at = this.roomForValue(PUT, entity, componentId, timestamp, length)
    copy(source, start, length, this.memory, at)
  }

  /** Appends messages that are already encoded. */
  framed(messages: Uint8Array): this {
    const at = this.reserve(messages.length)
    this.memory.bytes.set(messages, at)
    return this
  }

  /** Everything written so far, in a buffer of its own. The writer is empty afterwards. */
  take(): Uint8Array {
    const bytes = this.length === 0 ? NO_BYTES : this.memory.bytes.slice(0, this.length)
    this.length = 0
    return bytes
  }

  /** Writes a put or an append. Avoids a view of `value`, which would move a small array off V8's heap, slowly. */
  private withBytes(type: number, entity: number, componentId: number, timestamp: number, value: Uint8Array): void {
    const at = this.roomForValue(type, entity, componentId, timestamp, value.length)
    this.memory.bytes.set(value, at)
  }

  /** Writes the header of a put or an append, reserves room for the value, and returns the value's offset. */
  private roomForValue(type: number, entity: number, componentId: number, timestamp: number, length: number): number {
    const at = this.header(VALUE_OFFSET + length, type, entity, componentId, timestamp)
    this.memory.view.setUint32(at + 20, length, true)
    return at + VALUE_OFFSET
  }

  private header(length: number, type: number, entity: number, componentId: number, timestamp: number): number {
    const at = this.begin(length, type, entity)
    this.memory.view.setUint32(at + 12, componentId, true)
    this.memory.view.setUint32(at + 16, timestamp, true)
    return at
  }

  private begin(length: number, type: number, entity: number): number {
    const at = this.reserve(length)
    const { view } = this.memory
    view.setUint32(at, length, true)
    view.setUint32(at + 4, type, true)
    view.setUint32(at + 8, entity, true)
    return at
  }

  private reserve(length: number): number {
    const at = this.length
    this.length += length
    this.memory = grown(this.memory, this.length)
    return at
  }
}
