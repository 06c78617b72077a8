import { MAX_PEERS } from '../../../protocol/limits.js'
import type { Tier } from '../deltas.js'

// An entry is one integer. From the high bits down: whether the subject's tier is due, its tier, and its id.
const TIER_SHIFT = 12
const ID_MASK = (1 << TIER_SHIFT) - 1
const IN_TURN = 4 << TIER_SHIFT

/** The subjects that an observer is to be updated on next. One list is reused for all observers. */
export class SendList {
  count = 0
  private readonly entries = new Uint16Array(MAX_PEERS)

  add(subjectId: number, tier: Tier, isTurn: boolean): void {
    this.entries[this.count++] = (isTurn ? IN_TURN : 0) | (tier << TIER_SHIFT) | subjectId
  }

  subjectAt(index: number): number {
    return (this.entries[index] as number) & ID_MASK
  }

  tierAt(index: number): Tier {
    return (((this.entries[index] as number) >> TIER_SHIFT) & 3) as Tier
  }

  isTurnAt(index: number): boolean {
    return (this.entries[index] as number) >= IN_TURN
  }
}
