import type { Batch } from '../../crdt/store/subscription.js'
import type { BatchRef } from '../../proto/generated/scenelink/cluster.js'

/** The batches of one outgoing frame. Readers with the same filter pull equal bytes, which are sent only once. */
export class OutgoingBatches {
  readonly all: Uint8Array[] = []
  /** Indexes into `all`, keyed by scene and byte length, so that a new batch is compared with only a few others. */
  private readonly alike = new Map<string, number[]>()

  add(scene: string, { bytes, reset, missedEvents }: Batch): BatchRef {
    const key = `${bytes.length} ${scene}`
    const candidates = this.alike.get(key) ?? []
    let index = candidates.find((at) => this.all[at] === bytes || !Buffer.compare(this.all[at] as Uint8Array, bytes))
    if (index === undefined) {
      index = this.all.push(bytes) - 1
      this.alike.set(key, [...candidates, index])
    }
    return { index, reset, missedEvents }
  }
}

export type BatchLookup = (ref: BatchRef) => Batch

/** Looks up a received frame's batches. Each is copied, since a view would keep the whole frame in memory. */
export function incomingBatches(views: readonly Uint8Array[]): BatchLookup {
  const all = views.map((view) => new Uint8Array(view))
  return ({ index, reset, missedEvents }) => {
    const bytes = all[index]
    if (!bytes) throw new RangeError(`there is no batch ${index}`)
    return { bytes, reset, missedEvents }
  }
}
