import { compareValues } from '../bytes.js'
import { encode, type Schema } from '../codec.js'
import { MessageWriter } from '../framing.js'
import type { OnError } from './listeners.js'
import type { Replica } from './replica.js'

/** A write that the owner has not yet confirmed or corrected. */
export interface PendingWrite {
  /** The mutable object handed to the scene's code, which may change it until the end of the tick. */
  open: { schema: Schema; value: unknown } | undefined
  /** The encoded value. Absent for a delete, and while the value is still `open`. */
  bytes: Uint8Array | undefined
  isDirty: boolean
  /** The latest proposal (one tick's writes, sent to the owner) that included this write. */
  sent: { sequence: number; bytes: Uint8Array | undefined } | undefined
}

/** A mirror's own writes. Reads return them in place of the owner's values until the owner has processed them. */
export class PendingWrites {
  /** A field and not a getter, since every read of a mirror checks it and getters are slow in an interpreter. */
  isEmpty = true
  private readonly byComponent = new Map<number, Map<number, PendingWrite>>()
  private sequence = 0

  constructor(
    private readonly replica: Replica,
    private readonly onError: OnError,
  ) {}

  get(entity: number, componentId: number): PendingWrite | undefined {
    return this.byComponent.get(componentId)?.get(entity)
  }

  /** The entities that have this component only through a pending write, with no cell in the replica. */
  *additionsTo(componentId: number): Iterator<number> {
    for (const entity of this.byComponent.get(componentId)?.keys() ?? []) {
      if (!this.replica.cell(entity, componentId)) yield entity
    }
  }

  bytesOf({ open, bytes }: PendingWrite): Uint8Array | undefined {
    return open ? encode(open.schema, open.value) : bytes
  }

  write(entity: number, componentId: number, content: Partial<Pick<PendingWrite, 'open' | 'bytes'>>): void {
    const writes = this.byComponent.get(componentId) ?? new Map<number, PendingWrite>()
    this.byComponent.set(componentId, writes)
    this.isEmpty = false
    writes.set(entity, { open: content.open, bytes: content.bytes, isDirty: true, sent: writes.get(entity)?.sent })
  }

  /** Encodes this tick's writes as one numbered proposal to the owner. Writes that change nothing are left out. */
  propose(): { sequence: number; data: Uint8Array } | undefined {
    if (this.isEmpty) return undefined
    const sequence = this.sequence + 1
    const out = new MessageWriter()
    this.removeWhere((write, entity, componentId) => {
      if (!write.isDirty) return false
      if (!this.close(write)) return true
      const known = write.sent ? write.sent.bytes : this.replica.value(entity, componentId)
      if (compareValues(write.bytes, known) === 0) return !write.sent
      out.write(entity, componentId, 0, write.bytes)
      write.sent = { sequence, bytes: write.bytes }
      return false
    })
    const data = out.take()
    if (data.length === 0) return undefined
    this.sequence = sequence
    return { sequence, data }
  }

  /** Drops the writes that the owner has processed: those sent in proposals up to `sequence` and unchanged since. */
  settle(sequence: number): void {
    this.removeWhere(({ isDirty, sent }, entity, componentId) => {
      const isSettled = !isDirty && sent !== undefined && sent.sequence <= sequence
      if (isSettled) this.replica.noteChange(entity, componentId)
      return isSettled
    })
  }

  discard(only?: { has(entity: number): boolean }): void {
    this.removeWhere((_write, entity, componentId) => {
      if (only && !only.has(entity)) return false
      this.replica.noteChange(entity, componentId)
      return true
    })
  }

  /** Encodes a write's open value. Reports the error and returns false if the value does not fit its schema. */
  private close(write: PendingWrite): boolean {
    try {
      write.bytes = this.bytesOf(write)
    } catch (error) {
      this.onError(error)
      return false
    }
    write.open = undefined
    write.isDirty = false
    return true
  }

  private removeWhere(isDone: (write: PendingWrite, entity: number, componentId: number) => boolean): void {
    for (const [componentId, writes] of this.byComponent) {
      for (const [entity, write] of writes) if (isDone(write, entity, componentId)) writes.delete(entity)
      if (writes.size === 0) this.byComponent.delete(componentId)
    }
    this.isEmpty = this.byComponent.size === 0
  }
}
