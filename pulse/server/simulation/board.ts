import { MAX_PEERS } from '../../protocol/limits.js'
import { IdSet } from './interest/id-set.js'

const KEPT_TICKS = 8

/** What a subject's latest snapshot is: that of a move, a repeat of the last move's, or any other. */
export const Motion = { None: 0, Moving: 1, Settled: 2 } as const

/** What a tick reads, by subject id. Flat arrays stay in the processor's cache, where thousands of objects would not. */
export class Board {
  /** The number of the running tick or, between ticks, of the next. */
  tick = 1
  readonly x = new Float32Array(MAX_PEERS)
  readonly z = new Float32Array(MAX_PEERS)
  readonly parcel = new Int32Array(MAX_PEERS)
  readonly sequence = new Int32Array(MAX_PEERS)
  readonly motion = new Uint8Array(MAX_PEERS)
  /** The tick of each subject's latest event: a login, teleport, emote or profile version. */
  readonly eventAt = new Int32Array(MAX_PEERS)
  /** For each of the latest ticks, the subjects that had a new snapshot or an event in that tick. */
  private readonly changes = Array.from({ length: KEPT_TICKS }, () => new IdSet())

  noteSnapshot(id: number, sequence: number): void {
    this.sequence[id] = sequence
    this.changedIn(this.tick).add(id)
  }

  noteEvent(id: number): void {
    this.eventAt[id] = this.tick
    this.changedIn(this.tick).add(id)
  }

  hasEventAfter(id: number, tick: number): boolean {
    return (this.eventAt[id] as number) > tick
  }

  /** Removes from `set` every subject that may have changed after `tick`. */
  deleteChangedAfter(tick: number, set: IdSet): void {
    if (this.tick - tick > KEPT_TICKS) set.clear()
    else for (let next = tick + 1; next <= this.tick; next++) set.deleteAll(this.changedIn(next))
  }

  squaredDistance(one: number, other: number): number {
    const east = (this.x[other] as number) - (this.x[one] as number)
    const north = (this.z[other] as number) - (this.z[one] as number)
    return east * east + north * north
  }

  endTick(): void {
    this.tick++
    this.changedIn(this.tick).clear()
  }

  private changedIn(tick: number): IdSet {
    return this.changes[tick % KEPT_TICKS] as IdSet
  }
}
