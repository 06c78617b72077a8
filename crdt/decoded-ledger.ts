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
  /** The number of the owner's tick, and that of the latest one with an audit. */
  private tick = 1
  private auditedIn = 0
  private readonly entries = new Map<number, { entity: number; componentId: number; bytes: number; tick: number }>()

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
    const growth = (): number => Math.max(0, bytes - (this.entries.get(key)?.bytes ?? 0))
    if (this.total + growth() > this.limit) this.audit()
    const added = growth()
    if (this.total + added > this.limit)
      return `written values would take too much memory once decoded: the limit "decodedBytes" is ${this.limit}`
    this.entries.set(key, { entity, componentId, bytes: (this.entries.get(key)?.bytes ?? 0) + added, tick: this.tick })
    this.total += added
    return undefined
  }

  /** Every write that was admitted has now been applied or dropped. */
  endTick(): void {
    this.tick++
  }

  /** Lowers each entry of an earlier tick to what its cell now takes. */
  private audit(): void {
    if (this.auditedIn === this.tick) return
    this.auditedIn = this.tick
    for (const [key, entry] of this.entries) {
      if (entry.tick === this.tick) continue
      const bytes = Math.min(entry.bytes, structureBytes(this.read(entry.entity, entry.componentId)))
      this.total -= entry.bytes - bytes
      entry.bytes = bytes
      if (bytes === 0) this.entries.delete(key)
    }
  }
}
