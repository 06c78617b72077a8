import { NO_BYTES } from '../../crdt/bytes.js'
import type { Subscription } from '../../crdt/store/subscription.js'
import { Threshold } from '../../crdt/store/threshold.js'
import type { Feed } from '../../scenes/contract/link.js'
import type { MirrorRequest } from './request.js'

/** Ticks never fall exactly on an interval, and one that is this much early still counts. */
const SLACK_MS = 1

/** A subscription to the owner's store, or what has come of one on another kernel. */
export type Source = Pick<Subscription, 'behind' | 'pull'>

/** One mirror's subscription to one life of its owner, at the rate and threshold that it asked for. */
export class Delivery {
  /** The latest proposal that the owner's store reflects. */
  settled = 0
  /** Whether the mirror has had its snapshot. */
  isPrimed = false
  private reported = 0
  private nextAt = Number.NEGATIVE_INFINITY
  private readonly threshold: Threshold | undefined

  constructor(
    private readonly subscription: Source,
    private readonly request: MirrorRequest,
  ) {
    this.threshold = request.thresholds && new Threshold(request.thresholds)
  }

  get isBehind(): boolean {
    return this.subscription.behind || this.settled > this.reported || (this.threshold?.isHolding ?? false)
  }

  /** With `flush`, neither rate nor threshold holds anything back. */
  pull(now: number, flush: boolean): Omit<Feed, 'pairingId'> | undefined {
    if (!this.isBehind || (now + SLACK_MS < this.nextAt && !flush)) return undefined
    const { reset = false, bytes: all = NO_BYTES, missedEvents = false } = this.subscription.pull() ?? {}
    // A confirmed write must not give way to an older value that only the threshold has kept in the mirror.
    const isSettling = this.settled > this.reported
    const bytes = this.threshold?.pass(all, now, flush || isSettling) ?? all
    if (!reset && !missedEvents && !isSettling && bytes.length === 0) return undefined

    const { intervalMs } = this.request
    this.nextAt = (now - this.nextAt < intervalMs ? Math.min(this.nextAt, now + SLACK_MS) : now) + intervalMs
    this.reported = this.settled
    this.isPrimed = true
    return { reset, bytes, missedEvents, settled: this.settled }
  }
}
