import { MAX_PEERS } from '../../protocol/limits.js'
import type { Tier } from './deltas.js'

// An entry is one integer, so that comparing entries compares ranks: the rank, then the tier, then the subject's id.
const ID_BITS = 12
const RANK_SHIFT = ID_BITS + 2
const MAX_RANK = 2 ** (31 - RANK_SHIFT) - 1
const WITHOUT_RANK = (1 << RANK_SHIFT) - 1
/** Ranks tell distances apart to a centimetre, up to 1.3 km. */
const RANKS_PER_METRE = 100
/** The part of a budget that goes to those who have waited longest, so that nobody starves. */
const PATIENT_SHARE = 0.25

/** The subjects that are due for one observer in one tick. One agenda serves every observer in turn. */
export class Agenda {
  count = 0
  private readonly entries = new Int32Array(MAX_PEERS)

  add(subjectId: number, tier: Tier, squaredDistance: number): void {
    const rank = Math.min(Math.sqrt(squaredDistance) * RANKS_PER_METRE, MAX_RANK)
    this.entries[this.count++] = (rank << RANK_SHIFT) | (tier << ID_BITS) | subjectId
  }

  subjectAt(index: number): number {
    return this.at(index) & ((1 << ID_BITS) - 1)
  }

  tierAt(index: number): Tier {
    return ((this.at(index) & WITHOUT_RANK) >> ID_BITS) as Tier
  }

  /** Keeps `budget` entries, fewer than there are: the nearest, and of the rest those that have waited longest. */
  shed(budget: number, ticksWaited: (subjectId: number) => number): void {
    const nearest = budget - Math.ceil(budget * PATIENT_SHARE)
    this.selectLowest(0, nearest)
    for (let index = nearest; index < this.count; index++) {
      const rank = Math.max(0, MAX_RANK - ticksWaited(this.subjectAt(index)))
      this.entries[index] = (rank << RANK_SHIFT) | (this.at(index) & WITHOUT_RANK)
    }
    this.selectLowest(nearest, budget)
    this.count = budget
  }

  private at(index: number): number {
    return this.entries[index] as number
  }

  /** Quickselect: of the entries from `start` on, moves the lowest to the places before `end`. */
  private selectLowest(start: number, end: number): void {
    let low = start
    let high = this.count - 1
    while (low < high) {
      const pivot = this.at((low + high) >> 1)
      let left = low
      let right = high
      while (left <= right) {
        while (this.at(left) < pivot) left++
        while (this.at(right) > pivot) right--
        if (left > right) break
        const swapped = this.at(left)
        this.entries[left++] = this.at(right)
        this.entries[right--] = swapped
      }
      if (end <= right) high = right
      else if (end >= left) low = left
      else return
    }
  }
}
