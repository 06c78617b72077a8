import { compareValues } from '../bytes.js'
import { encode, type Schema } from '../codec.js'
import { MessageWriter } from '../framing.js'
import type { OnError } from './listeners.js'
import type { Replica } from './replica.js'

/** A write that the owner has not yet confirmed or corrected. */
export interface PendingWrite {
  /** The object that the writer may still change, until the end of the tick. */
  open: { schema: Schema; value: unknown } | undefined
  /** Absent for a delete. */
  bytes: Uint8Array | undefined
  isDirty: boolean
  /** The latest proposal that carried it, if any has. */
  sent: { sequence: number; bytes: Uint8Array | undefined } | undefined
}

/** A mirror's own writes. They cover the owner's values, which stay underneath, until the owner has dealt with them. */
export class PendingWrites {
  /** A field, since every read of a mirror asks, and an interpreter pays for each getter. */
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

  /** The entities with a draft of this component, of which the replica knows nothing. */
  *additionsTo(componentId: number): Iterator<number> {
    for (const entity of this.byComponent.get(componentId)?.keys() ?? []) {
      if (!this.replica.cell(entity, componentId)) yield entity
    }
  }

  /** The bytes that a reader should see for a draft. */
  bytesOf({ open, bytes }: PendingWrite): Uint8Array | undefined {
    return open ? encode(open.schema, open.value) : bytes
  }

  write(entity: number, componentId: number, content: Partial<Pick<PendingWrite, 'open' | 'bytes'>>): void {
    const writes = this.byComponent.get(componentId) ?? new Map<number, PendingWrite>()
    this.byComponent.set(componentId, writes)
    this.isEmpty = false
    writes.set(entity, { open: content.open, bytes: content.bytes, isDirty: true, sent: writes.get(entity)?.sent })
  }

  /** This tick's writes as one proposal, less those that would change nothing. */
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

  /** The owner's state now reflects every proposal up to `sequence`. */
  settle(sequence: number): void {
    this.removeWhere(({ isDirty, sent }, entity, componentId) => {
      const isSettled = !isDirty && sent !== undefined && sent.sequence <= sequence
      if (isSettled) this.replica.noteChange(entity, componentId)
      return isSettled
    })
  }

  /** Gives up the drafts of these entities, or of all. */
  discard(only?: { has(entity: number): boolean }): void {
    this.removeWhere((_draft, entity, componentId) => {
      if (only && !only.has(entity)) return false
      this.replica.noteChange(entity, componentId)
      return true
    })
  }

  /** False if the writer left the value in a state that its schema cannot write. */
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
