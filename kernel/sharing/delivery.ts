import { NO_BYTES } from '../../crdt/bytes.js'
import type { Subscription } from '../../crdt/store/subscription.js'
import { Threshold } from '../../crdt/store/threshold.js'
import type { Feed } from '../../scenes/contract/link.js'
import type { MirrorRequest } from './request.js'

/** Ticks never fall exactly on the `maxRate` interval, so an update may go out this much early. */
const SLACK_MS = 1

/** Where a mirror's batches come from: a subscription to a local store, or the backlog sent by another kernel. */
export type Source = Pick<Subscription, 'behind' | 'pull'>

/** Feeds one mirror at the rate and threshold that it asked for, until its owner stops or reloads. */
export class Delivery {
  /** The sequence number of the mirror's latest proposal (a batch of writes) that the owner has applied or refused. */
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

  /** The mirror's next update, if one is due. With `flush`, neither rate nor threshold holds anything back. */
  pull(now: number, flush: boolean): Omit<Feed, 'pairingId'> | undefined {
    if (!this.isBehind || (now + SLACK_MS < this.nextAt && !flush)) return undefined
    const { reset = false, bytes: all = NO_BYTES, missedEvents = false } = this.subscription.pull() ?? {}
    // Settling removes the mirror's pending write, so flush the threshold, or the mirror would show an older value.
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
