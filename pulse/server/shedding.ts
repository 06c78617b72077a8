import type { Clock } from '../../platform/clock.js'
import type { Settings } from './settings.js'
import type { Allowance } from './simulation/interest/interest.js'

/** A fraction that is cut by a factor under load and otherwise rises in small steps, like TCP's congestion window. */
class Share {
  value: number

  constructor(private readonly rule: { least: number; most: number; cut: number; gain: number }) {
    this.value = rule.most
  }

  adapt(isStrained: boolean): void {
    const { least, most, cut, gain } = this.rule
    this.value = isStrained ? Math.max(least, this.value * (1 - cut)) : Math.min(most, this.value + gain)
  }
}

/**
 * Load shedding: keeps an overloaded server's ticks on time and its sockets read. Players that a tick has no time for
 * go first in the next, and the budget shrinks until all fit again. An `observerBudget` of 0 turns shedding off.
 */
export class Shedding implements Allowance {
  /** The fraction of a tick for updating players. Even at the maximum, the rest after it ends before the next tick. */
  private readonly time = new Share({ least: 0.2, most: 0.6, cut: 0.05, gain: 0.01 })
  private readonly budget = new Share({ least: 0.25, most: 1, cut: 0.1, gain: 0.005 })
  private endsAt = 0

  constructor(
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  /** Cuts the time for sending while input is unread: queued inputs make updates stale and delay acknowledgements. */
  noteReading(hasCaughtUp: boolean): void {
    this.time.adapt(!hasCaughtUp)
  }

  begin(): number {
    const { tickMs, observerBudget } = this.settings
    this.endsAt = this.clock.now() + tickMs * this.time.value
    return Math.ceil(observerBudget * this.budget.value)
  }

  hasTime(): boolean {
    return this.settings.observerBudget === 0 || this.clock.now() < this.endsAt
  }

  end(servedAll: boolean): void {
    this.budget.adapt(!servedAll)
  }
}
