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

export class IncomingBatches {
  private readonly all: Uint8Array[]

  /** They are copied, since a view would keep its whole frame alive, and take all of it along to a scene's thread. */
  constructor(views: readonly Uint8Array[]) {
    this.all = views.map((view) => new Uint8Array(view))
  }

  get({ index, reset, missedEvents }: BatchRef): Batch {
    const bytes = this.all[index]
    if (!bytes) throw new RangeError(`there is no batch ${index}`)
    return { bytes, reset, missedEvents }
  }
}
