import { LAST_NUMBER, numberOf } from './entity.js'

/** About what an engine takes for an object or an array, and for each of its members. */
const OBJECT_BYTES = 64
const MEMBER_BYTES = 16
/** A value that takes less is not worth an entry: what its writer pays for its cell covers it. */
const SMALL_BYTES = 1024

/** About what a decoded value takes in memory, beside the text and bytes that it has on the wire too. */
function structureBytes(value: unknown): number {
  let bytes = 0
  for (const pending = [value]; pending.length > 0; ) {
    const part = pending.pop()
    if (typeof part !== 'object' || part === null || ArrayBuffer.isView(part)) continue
    const members: unknown[] = Array.isArray(part) ? part : Object.values(part)
    bytes += OBJECT_BYTES + MEMBER_BYTES * members.length
    for (const member of members) if (typeof member === 'object') pending.push(member)
  }
  return bytes
}

/**
 * What foreign writes take in their owner's engine, which holds them decoded. Two bytes on the wire can be an object
 * there, so a limit on bytes does not bound it. A write never lowers the total, since it may yet be dropped.
 */
export class DecodedLedger {
  private total = 0
  private hasRefused = false
  private readonly entries = new Map<number, { entity: number; componentId: number; bytes: number }>()

  /** `read` gives the value that a cell holds now. */
  constructor(
    private readonly limit: number,
    private readonly read: (entity: number, componentId: number) => unknown,
  ) {}

  /** Books a value, or returns why it is refused. */
  admit(entity: number, componentId: number, value: unknown): string | undefined {
    const bytes = structureBytes(value)
    if (bytes < SMALL_BYTES) return undefined
    const key = componentId * (LAST_NUMBER + 1) + numberOf(entity)
    const added = Math.max(0, bytes - (this.entries.get(key)?.bytes ?? 0))
    if (this.total + added > this.limit) {
      this.hasRefused = true
      return `written values would take too much memory once decoded: the limit "decodedBytes" is ${this.limit}`
    }
    if (added > 0) this.entries.set(key, { entity, componentId, bytes })
    this.total += added
    return undefined
  }

  /** After a refusal, lowers each entry to what its cell now takes. */
  audit(): void {
    if (!this.hasRefused) return
    this.hasRefused = false
    for (const [key, entry] of this.entries) {
      const bytes = Math.min(entry.bytes, structureBytes(this.read(entry.entity, entry.componentId)))
      this.total -= entry.bytes - bytes
      entry.bytes = bytes
      if (bytes === 0) this.entries.delete(key)
    }
  }
}
