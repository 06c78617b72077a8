import { compareValues } from '../bytes.js'
import { encode, type Schema } from '../codec.js'
import { MessageWriter } from '../framing.js'
import type { OnError } from './listeners.js'
import type { Replica } from './replica.js'

/** A write that the owner has not yet confirmed or corrected. */
export interface Draft {
  /** The object that the writer may still change, until the end of the tick. */
  open: { schema: Schema; value: unknown } | undefined
  /** Absent for a delete. */
  bytes: Uint8Array | undefined
  isDirty: boolean
  /** The latest proposal that carried it, if any has. */
  sent: { sequence: number; bytes: Uint8Array | undefined } | undefined
}

/** A mirror's own writes. They cover the owner's values, which stay underneath, until the owner has dealt with them. */
export class Drafts {
  /** A field, since every read of a mirror asks, and an interpreter pays for each getter. */
  isEmpty = true
  private readonly byComponent = new Map<number, Map<number, Draft>>()
  private sequence = 0

  constructor(
    private readonly replica: Replica,
    private readonly onError: OnError,
  ) {}

  get(entity: number, componentId: number): Draft | undefined {
    return this.byComponent.get(componentId)?.get(entity)
  }

  /** The entities with a draft of this component, of which the replica knows nothing. */
  *additionsTo(componentId: number): Iterator<number> {
    for (const entity of this.byComponent.get(componentId)?.keys() ?? []) {
      if (!this.replica.cell(entity, componentId)) yield entity
    }
  }

  /** The bytes that a reader should see for a draft. */
  bytesOf({ open, bytes }: Draft): Uint8Array | undefined {
    return open ? encode(open.schema, open.value) : bytes
  }

  write(entity: number, componentId: number, content: Partial<Pick<Draft, 'open' | 'bytes'>>): void {
    const drafts = this.byComponent.get(componentId) ?? new Map<number, Draft>()
    this.byComponent.set(componentId, drafts)
    this.isEmpty = false
    drafts.set(entity, { open: content.open, bytes: content.bytes, isDirty: true, sent: drafts.get(entity)?.sent })
  }

  /** This tick's writes as one proposal, less those that would change nothing. */
  propose(): { sequence: number; data: Uint8Array } | undefined {
    if (this.isEmpty) return undefined
    const sequence = this.sequence + 1
    const out = new MessageWriter()
    this.removeWhere((draft, entity, componentId) => {
      if (!draft.isDirty) return false
      if (!this.close(draft)) return true
      const known = draft.sent ? draft.sent.bytes : this.replica.value(entity, componentId)
      if (compareValues(draft.bytes, known) === 0) return !draft.sent
      out.write(entity, componentId, 0, draft.bytes)
      draft.sent = { sequence, bytes: draft.bytes }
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
  private close(draft: Draft): boolean {
    try {
      draft.bytes = this.bytesOf(draft)
    } catch (error) {
      this.onError(error)
      return false
    }
    draft.open = undefined
    draft.isDirty = false
    return true
  }

  private removeWhere(isDone: (draft: Draft, entity: number, componentId: number) => boolean): void {
    for (const [componentId, drafts] of this.byComponent) {
      for (const [entity, draft] of drafts) if (isDone(draft, entity, componentId)) drafts.delete(entity)
      if (drafts.size === 0) this.byComponent.delete(componentId)
    }
    this.isEmpty = this.byComponent.size === 0
  }
}
