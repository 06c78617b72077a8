import { Budget, type KernelTime } from '../../runtime/budget.js'

/** The most that a byte of another's writes, messages or updates can cost a scene, in the slowest sandbox. */
export const MOST_MS_PER_BYTE = 0.004
/** A tick whose items cannot have cost more than this shows what the owner takes by itself. */
const NEGLIGIBLE_MS = 2

/**
 * Charges requesters for the time that their writes and messages take, in the owner's tick and in the kernel. The
 * items of one who is in debt wait, so the requester is slowed and the owner is not.
 */
export class WriterPace {
  private readonly ownerTime: Budget
  /** The bytes that each requester has put into the owner's running tick. */
  private readonly given = new Map<string, number>()
  /** How long the owner's latest tick with next to no items took. */
  private usualMs = 0

  constructor(private readonly kernelTime: KernelTime) {
    this.ownerTime = new Budget(kernelTime, 1 / 2)
  }

  get givenBytes(): number {
    return [...this.given.values()].reduce((sum, bytes) => sum + bytes, 0)
  }

  mustWait(requester: string): boolean {
    return this.ownerTime.debtOf(requester) > 0 || this.kernelTime.debtOf(requester) > 0
  }

  give(requester: string, bytes: number): void {
    this.given.set(requester, bytes)
  }

  /**
   * Splits what a tick took beyond the usual among those who gave it items, by size. Returns their part. `ms` is from
   * its beginning to its end, since the owner also loses the time in which the items are passed to it.
   */
  endTick(ms: number): number {
    const { givenBytes } = this
    if (givenBytes * MOST_MS_PER_BYTE < NEGLIGIBLE_MS) this.usualMs = ms
    const theirs = Math.min(Math.max(0, ms - this.usualMs), givenBytes * MOST_MS_PER_BYTE)
    for (const [requester, bytes] of this.given) this.ownerTime.charge(requester, (theirs * bytes) / givenBytes)
    this.given.clear()
    return theirs
  }
}
