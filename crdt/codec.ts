import type { ByteBuffer } from '@dcl/ecs/dist/serialization/ByteBuffer/index.js'
// A default import, since Node finds no named exports in this CommonJS module.
import utf8 from '@protobufjs/utf8'
import { copyOf, grown, type Memory, memoryOf, NO_MEMORY } from './bytes.js'

/** The part of an `@dcl/ecs` schema that turns values into bytes and back. */
export interface Schema<T = unknown> {
  serialize(value: never, buffer: ByteBuffer): void
  deserialize(buffer: ByteBuffer): T
  create(): T
  extend?: (value: never) => T
  jsonSchema: object
}

/**
 * A `ByteBuffer` for `@dcl/ecs` schemas over a range of existing memory. The SDK's own allocates for every value, and
 * 10 KB to write one. This class returns only copies, so a decoded value never changes with the memory.
 */
class SchemaBuffer implements ByteBuffer {
  memory = NO_MEMORY
  private base = 0
  private read = 0
  written = 0

  over(memory: Memory, offset: number, length: number): this {
    this.memory = memory
    this.base = offset
    this.read = 0
    this.written = length
    return this
  }

  incrementReadOffset(amount: number): number {
    const at = this.read
    if (at + amount > this.written) throw new RangeError(`the value ends after ${this.written} bytes`)
    this.read += amount
    return at
  }

  incrementWriteOffset(amount: number): number {
    const at = this.written
    this.written += amount
    this.memory = grown(this.memory, this.base + this.written)
    return at
  }

  resetBuffer(): void {
    this.read = 0
    this.written = 0
  }

  readBuffer(): Uint8Array {
    const length = this.readUint32()
    return copyOf(this.memory, this.base + this.incrementReadOffset(length), length)
  }

  writeBuffer(value: Uint8Array, writeLength = true): void {
    if (writeLength) this.writeUint32(value.length)
    const at = this.incrementWriteOffset(value.length)
    this.memory.bytes.set(value, this.base + at)
  }

  readUtf8String(): string {
    const length = this.readUint32()
    const start = this.base + this.incrementReadOffset(length)
    return utf8.read(this.memory.bytes, start, start + length)
  }

  writeUtf8String(value: string, writeLength = true): void {
    const length = utf8.length(value)
    if (writeLength) this.writeUint32(length)
    const at = this.incrementWriteOffset(length)
    utf8.write(value, this.memory.bytes, this.base + at)
  }

  buffer = (): Uint8Array => copyOf(this.memory, this.base, this.written)
  toBinary = this.buffer
  toCopiedBinary = this.buffer
  bufferLength = (): number => this.written
  currentReadOffset = (): number => this.read
  currentWriteOffset = (): number => this.written
  remainingBytes = (): number => this.written - this.read

  getFloat32 = (offset: number): number => this.memory.view.getFloat32(this.base + offset, true)
  setFloat32 = (offset: number, value: number): void => this.memory.view.setFloat32(this.base + offset, value, true)
  readFloat32 = (): number => this.getFloat32(this.incrementReadOffset(4))
  writeFloat32 = (value: number): void => this.setFloat32(this.incrementWriteOffset(4), value)

  getFloat64 = (offset: number): number => this.memory.view.getFloat64(this.base + offset, true)
  setFloat64 = (offset: number, value: number): void => this.memory.view.setFloat64(this.base + offset, value, true)
  readFloat64 = (): number => this.getFloat64(this.incrementReadOffset(8))
  writeFloat64 = (value: number): void => this.setFloat64(this.incrementWriteOffset(8), value)

  getInt8 = (offset: number): number => this.memory.view.getInt8(this.base + offset)
  setInt8 = (offset: number, value: number): void => this.memory.view.setInt8(this.base + offset, value)
  readInt8 = (): number => this.getInt8(this.incrementReadOffset(1))
  writeInt8 = (value: number): void => this.setInt8(this.incrementWriteOffset(1), value)

  getInt16 = (offset: number): number => this.memory.view.getInt16(this.base + offset, true)
  setInt16 = (offset: number, value: number): void => this.memory.view.setInt16(this.base + offset, value, true)
  readInt16 = (): number => this.getInt16(this.incrementReadOffset(2))
  writeInt16 = (value: number): void => this.setInt16(this.incrementWriteOffset(2), value)

  getInt32 = (offset: number): number => this.memory.view.getInt32(this.base + offset, true)
  setInt32 = (offset: number, value: number): void => this.memory.view.setInt32(this.base + offset, value, true)
  readInt32 = (): number => this.getInt32(this.incrementReadOffset(4))
  writeInt32 = (value: number): void => this.setInt32(this.incrementWriteOffset(4), value)

  getInt64 = (offset: number): bigint => this.memory.view.getBigInt64(this.base + offset, true)
  setInt64 = (offset: number, value: bigint): void => this.memory.view.setBigInt64(this.base + offset, value, true)
  readInt64 = (): bigint => this.getInt64(this.incrementReadOffset(8))
  writeInt64 = (value: bigint): void => this.setInt64(this.incrementWriteOffset(8), value)

  getUint8 = (offset: number): number => this.memory.view.getUint8(this.base + offset)
  setUint8 = (offset: number, value: number): void => this.memory.view.setUint8(this.base + offset, value)
  readUint8 = (): number => this.getUint8(this.incrementReadOffset(1))
  writeUint8 = (value: number): void => this.setUint8(this.incrementWriteOffset(1), value)

  getUint16 = (offset: number): number => this.memory.view.getUint16(this.base + offset, true)
  setUint16 = (offset: number, value: number): void => this.memory.view.setUint16(this.base + offset, value, true)
  readUint16 = (): number => this.getUint16(this.incrementReadOffset(2))
  writeUint16 = (value: number): void => this.setUint16(this.incrementWriteOffset(2), value)

  getUint32 = (offset: number): number => this.memory.view.getUint32(this.base + offset, true)
  setUint32 = (offset: number, value: number): void => this.memory.view.setUint32(this.base + offset, value, true)
  readUint32 = (): number => this.getUint32(this.incrementReadOffset(4))
  writeUint32 = (value: number): void => this.setUint32(this.incrementWriteOffset(4), value)

  getUint64 = (offset: number): bigint => this.memory.view.getBigUint64(this.base + offset, true)
  setUint64 = (offset: number, value: bigint): void => this.memory.view.setBigUint64(this.base + offset, value, true)
  readUint64 = (): bigint => this.getUint64(this.incrementReadOffset(8))
  writeUint64 = (value: bigint): void => this.setUint64(this.incrementWriteOffset(8), value)
}

const reader = new SchemaBuffer()
const writer = new SchemaBuffer()
/** A small value is copied here to be decoded, since a `DataView` of its own would take several times as long. */
const small = memoryOf(new Uint8Array(1024))

/** Throws if the bytes do not fit the schema. */
export function decodeAt<T>(schema: Schema<T>, memory: Memory, offset: number, length: number): T {
  return schema.deserialize(reader.over(memory, offset, length))
}

export function decode<T>(schema: Schema<T>, bytes: Uint8Array): T {
  if (bytes.length > small.bytes.length) return decodeAt(schema, memoryOf(bytes), 0, bytes.length)
  small.bytes.set(bytes)
  return decodeAt(schema, small, 0, bytes.length)
}

/** Encodes to the first `written` bytes of a memory that the next call uses again. */
export function encodeBriefly<T>(schema: Schema<T>, value: T): { readonly memory: Memory; readonly written: number } {
  writer.resetBuffer()
  schema.serialize(value as never, writer)
  return writer
}

export function encode<T>(schema: Schema<T>, value: T): Uint8Array {
  const { memory, written } = encodeBriefly(schema, value)
  return copyOf(memory, 0, written)
}

/** Fills in the schema's defaults for the fields that `value` omits, as a component's `create` does. */
export function withDefaults<T>(schema: Schema<T>, value: unknown): T {
  if (value === undefined) return schema.create()
  return schema.extend ? schema.extend(value as never) : (value as T)
}
