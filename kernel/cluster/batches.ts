import type { Batch } from '../../crdt/store/subscription.js'
import type { BatchRef } from '../../proto/generated/scenelink/cluster.js'

/** The batches of one frame. Readers with one filter pull equal bytes, and those go into it once. */
export class OutgoingBatches {
  readonly all: Uint8Array[] = []
  /** Indexes into `all`, by scene and length, so that few are ever compared. */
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

/** Copies a received frame's batches, since a view would keep the whole frame alive and take it to a scene's thread. */
export function incomingBatches(views: readonly Uint8Array[]): BatchLookup {
  const all = views.map((view) => new Uint8Array(view))
  return ({ index, reset, missedEvents }) => {
    const bytes = all[index]
    if (!bytes) throw new RangeError(`there is no batch ${index}`)
    return { bytes, reset, missedEvents }
  }
}
