import { NO_BYTES } from '../../crdt/bytes.js'
import { numberOf } from '../../crdt/entity.js'
import { APPEND, DELETE_ENTITY, FORGET, MessageReader, MessageWriter } from '../../crdt/framing.js'
import type { Batch } from '../../crdt/store/subscription.js'
import type { Limits } from '../limits.js'

/** Batches are merged early once they have grown to twice their merged size, and this much more. */
const SLACK_BYTES = 64 * 1024

/** What some batches say of the latest entity with one number. */
interface EntityMessages {
  readonly entity: number
  /** For each component, its latest put, delete or forget. */
  readonly latest: Map<number, Uint8Array>
  /** For each component, how many appends had been read when it last left the grant. */
  forgotten: Map<number, number> | undefined
}

const out = new MessageWriter()

/**
 * What has come from another kernel for one reader, which pulls it as from a subscription. A reader that keeps up gets
 * the very bytes that came. For a slower one they are merged, so it costs the size of the state and not of the history.
 */
export class Backlog {
  private batches: Uint8Array[] = []
  private bytes = 0
  private mergedBytes = 0
  private reset = false
  private missedEvents = false

  constructor(private readonly limits: Pick<Limits, 'appendLogEntries' | 'appendLogBytes'>) {}

  get behind(): boolean {
    return this.batches.length > 0 || this.reset || this.missedEvents
  }

  add({ reset, bytes, missedEvents }: Batch): void {
    if (reset) this.clear()
    this.reset ||= reset
    this.missedEvents ||= missedEvents
    if (bytes.length > 0) this.batches.push(bytes)
    this.bytes += bytes.length
    if (this.bytes > 2 * this.mergedBytes + SLACK_BYTES) this.merge()
  }

  pull(): Batch | undefined {
    if (!this.behind) return undefined
    this.merge()
    const batch = { reset: this.reset, bytes: this.batches[0] ?? NO_BYTES, missedEvents: this.missedEvents }
    this.clear()
    return batch
  }

  private clear(): void {
    this.batches = []
    this.bytes = 0
    this.mergedBytes = 0
    this.reset = false
    this.missedEvents = false
  }

  private merge(): void {
    if (this.batches.length > 1) this.batches = [this.merged()]
    this.bytes = this.batches[0]?.length ?? 0
    this.mergedBytes = this.bytes
  }

  private merged(): Uint8Array {
    const states = new Map<number, EntityMessages>()
    /** Of the entities that have had a number, the reader can hold only the first. */
    const firstDeaths = new Map<number, number>()
    const appends: { state: EntityMessages; componentId: number; message: Uint8Array }[] = []

    for (const batch of this.batches) {
      for (const message = new MessageReader(batch, () => {}); message.next(); ) {
        const { type, entity, componentId } = message
        const number = numberOf(entity)
        let state = states.get(number)
        if (type === DELETE_ENTITY || (state && state.entity !== entity)) {
          if (!firstDeaths.has(number)) firstDeaths.set(number, state?.entity ?? entity)
          states.delete(number)
          state = undefined
        }
        if (type === DELETE_ENTITY) continue
        if (!state) {
          state = { entity, latest: new Map(), forgotten: undefined }
          states.set(number, state)
        }
        if (type === APPEND) appends.push({ state, componentId, message: message.message() })
        else state.latest.set(componentId, message.message())
        if (type === FORGET) state.forgotten = (state.forgotten ?? new Map()).set(componentId, appends.length)
      }
    }

    for (const entity of firstDeaths.values()) out.deleteEntity(entity)
    for (const { latest } of states.values()) for (const message of latest.values()) out.framed(message)
    const kept = appends.filter(
      ({ state, componentId }, index) =>
        states.get(numberOf(state.entity)) === state && index >= (state.forgotten?.get(componentId) ?? 0),
    )
    for (const { message } of this.newest(kept)) out.framed(message)
    return out.take()
  }

  /** As many as a store's log would keep. */
  private newest<T extends { message: Uint8Array }>(appends: T[]): T[] {
    const { appendLogEntries, appendLogBytes } = this.limits
    let bytes = 0
    const lastLost = appends.findLastIndex(({ message }, index) => {
      bytes += message.length
      return bytes > appendLogBytes || appends.length - index > appendLogEntries
    })
    this.missedEvents ||= lastLost >= 0
    return appends.slice(lastLost + 1)
  }
}
