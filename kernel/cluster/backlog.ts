import { NO_BYTES } from '../../crdt/bytes.js'
import { numberOf } from '../../crdt/entity.js'
import { APPEND, DELETE_ENTITY, FORGET, MessageReader, MessageWriter } from '../../crdt/framing.js'
import type { Batch } from '../../crdt/store/subscription.js'
import type { Limits } from '../limits.js'

/** Unread batches are merged once they pass twice their last merged size plus this, which bounds their memory. */
const SLACK_BYTES = 64 * 1024

/** The messages that survive a merge for one entity. A newer entity with the same number replaces it. */
interface EntityMessages {
  readonly entity: number
  /** For each component, its latest put, delete or forget. */
  readonly latest: Map<number, Uint8Array>
  /** For each component, how many appends preceded its latest FORGET. The merge drops those of this component. */
  forgotten: Map<number, number> | undefined
}

const out = new MessageWriter()

/**
 * The batches that another kernel has sent for one mirror or renderer. A reader that keeps up gets them unchanged. For
 * a slower reader they are merged into latest values, so memory follows the state's size and not its history.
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
    /** By entity number, the first id that died. The reader has never seen the later ids, so it is told of this one. */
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

  /** Keeps as many of the newest appends as a store's append log would, and sets `missedEvents` if it drops any. */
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
