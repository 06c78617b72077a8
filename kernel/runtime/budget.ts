// Shares out a thread's time in real time. Whoever takes more than their part of a frame runs up a debt, and rests
// until it is paid off. In lockstep nobody rests, so that a run stays repeatable.
import { stopwatch } from '../../platform/stopwatch.js'
import { TICK_RATE } from '../loading/manifest.js'

const FRAME_MS = 1000 / TICK_RATE
/** Anyone may take this much of each frame, however many do. */
const LEAST_MS = 2
/** The part of a thread's time that all who overspend may take from the others. */
const OVERDRAFT = 0.08
/** What a single slow frame, such as one with a snapshot or a collection, may take without a rest. */
const CREDIT_MS = 250

/** The frames of real time. */
export interface Frames {
  /** When the current frame began, in kernel time. Absent in lockstep. */
  readonly frameAt: number | undefined
}

/** The time of one thread, by account. An account is the name of a scene, or of another principal. */
export class Budget {
  private readonly spent = new Map<string, number>()
  /** For each account that has used some of its credit, how much. */
  private readonly overspent = new Map<string, number>()
  private settledAt: number | undefined

  /** `part` is how much of each frame the accounts may take between them. */
  constructor(
    private readonly frames: Frames,
    private readonly part: number,
  ) {}

  get isEnforced(): boolean {
    return this.frames.frameAt !== undefined
  }

  charge(account: string, ms: number): void {
    this.settle()
    if (this.isEnforced) this.spent.set(account, (this.spent.get(account) ?? 0) + ms)
  }

  /** An account with a debt has to rest. */
  debtOf(account: string): number {
    this.settle()
    return Math.max(0, (this.overspent.get(account) ?? 0) - CREDIT_MS)
  }

  /** What an account has taken beyond its share in earlier frames, and all that it has taken in this one. */
  protected takenBy(account: string): number {
    this.settle()
    return (this.overspent.get(account) ?? 0) + (this.spent.get(account) ?? 0)
  }

  forgive(account: string): void {
    this.spent.delete(account)
    this.overspent.delete(account)
  }

  /** Closes the books of the frames that have ended. */
  private settle(): void {
    const { spent, overspent, settledAt } = this
    const { frameAt } = this.frames
    if (frameAt === settledAt) return
    this.settledAt = frameAt
    if (frameAt === undefined) overspent.clear()
    else {
      const heavy = [...spent].filter(([, ms]) => ms > LEAST_MS)
      const allowance = Math.max(LEAST_MS, (this.part * FRAME_MS) / heavy.length)
      for (const [account, ms] of heavy)
        if (ms > allowance) overspent.set(account, (overspent.get(account) ?? 0) + ms - allowance)
      this.repay((frameAt - (settledAt ?? frameAt)) * OVERDRAFT)
    }
    spent.clear()
  }

  /** Those in debt repay in equal parts. Credit comes back at the same rate, and takes nothing from them. */
  private repay(ms: number): void {
    const { overspent } = this
    const debtors = [...overspent.values()].filter((it) => it > CREDIT_MS).length
    const each = ms / Math.max(1, debtors)
    for (const [account, owed] of overspent) {
      if (owed > each) overspent.set(account, owed - each)
      else overspent.delete(account)
    }
  }
}

/** The budget of the kernel's own thread. It times the work too, and charges each moment to one account at most. */
export class KernelTime extends Budget implements Frames {
  private account: string | undefined
  private elapsed = (): number => 0

  /** The other half of each frame is for what is charged to nobody, such as Pulse. */
  constructor(private readonly clock: Frames) {
    super(clock, 1 / 2)
  }

  get frameAt(): number | undefined {
    return this.clock.frameAt
  }

  /** Charges `work` to an account, or to nobody, apart from what is charged to others inside it. */
  measure<T>(account: string | undefined, work: () => T): T {
    if (!this.isEnforced) return work()
    const outer = this.switchTo(account)
    try {
      return work()
    } finally {
      this.switchTo(outer)
    }
  }

  /** Charges a scene for passing its changes to a player. Any number of players can slow it so, and none can stop it. */
  measureDelivery<T>(scene: string | undefined, work: () => T): T {
    return this.measure(scene !== undefined && this.takenBy(scene) < 2 * CREDIT_MS ? scene : undefined, work)
  }

  /** Charges an account for the rest of this callback of the event loop, and for the promise jobs that follow it. */
  chargeTurnTo(account: string | undefined): void {
    if (!this.isEnforced) return
    this.switchTo(account)
    // A `nextTick` from a promise job runs when no such job is left.
    queueMicrotask(() => process.nextTick(() => this.switchTo(undefined)))
  }

  /** Returns the account that was being charged. */
  private switchTo(account: string | undefined): string | undefined {
    const former = this.account
    if (former === account) return former
    if (former !== undefined) this.charge(former, this.elapsed())
    this.account = account
    if (account !== undefined) this.elapsed = stopwatch()
    return former
  }
}
