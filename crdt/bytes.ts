export const NO_BYTES = new Uint8Array(0)

/** For up to this many bytes, copying in a loop is faster than making a subarray for `set`. */
const SHORT_COPY = 96

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength)
}

export interface Memory {
  readonly bytes: Uint8Array
  readonly view: DataView
}

export function memoryOf(bytes: Uint8Array): Memory {
  return { bytes, view: viewOf(bytes) }
}

export const NO_MEMORY = memoryOf(NO_BYTES)

/** `memory` if it has `needed` bytes, or else a copy of at least twice the size. */
export function grown(memory: Memory, needed: number): Memory {
  if (needed <= memory.bytes.length) return memory
  const bytes = new Uint8Array(Math.max(needed, memory.bytes.length * 2))
  bytes.set(memory.bytes)
  return memoryOf(bytes)
}

export function copy(source: Memory, start: number, length: number, target: Memory, offset: number): void {
  if (length > SHORT_COPY) {
    target.bytes.set(source.bytes.subarray(start, start + length), offset)
    return
  }
  const from = source.view
  const to = target.view
  let index = 0
  for (; index + 4 <= length; index += 4) to.setInt32(offset + index, from.getInt32(start + index, true), true)
  for (; index < length; index++) to.setUint8(offset + index, from.getUint8(start + index))
}

/** Copies a range of bytes. `slice` would not do: on a Node Buffer it returns a view. */
export function copyOf({ bytes }: Memory, start: number, length: number): Uint8Array {
  if (length > SHORT_COPY) return new Uint8Array(bytes.subarray(start, start + length))
  const copied = new Uint8Array(length)
  for (let index = 0; index < length; index++) copied[index] = bytes[start + index] as number
  return copied
}

export function isEqualAt(left: Memory, leftStart: number, right: Memory, rightStart: number, length: number): boolean {
  for (let index = 0; index < length; index++)
    if (left.bytes[leftStart + index] !== right.bytes[rightStart + index]) return false
  return true
}

/** ADR-117's order of values: no value, then by length, then byte by byte. Positive when `left` is greater. */
export function compareValues(left: Uint8Array | undefined, right: Uint8Array | undefined): number {
  if (!left || !right) return Number(!!left) - Number(!!right)
  if (left.length !== right.length) return left.length - right.length
  const index = left.findIndex((byte, at) => byte !== right[at])
  return index < 0 ? 0 : (left[index] as number) - (right[index] as number)
}
