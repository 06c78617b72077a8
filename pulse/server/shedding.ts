import type { Clock } from '../clock.js'
import type { Settings } from './settings.js'
import type { Allowance } from './simulation/interest.js'

/** The part of a tick that the players' updates may take. With the rest that follows, the next tick is on time. */
const TICK_SHARE = 0.6
const LEAST_BUDGET_SHARE = 0.25
/** What a tick that ran out of time leaves of the budget, and what one that did not gives back of the whole. */
const CUT = 0.9
const RECOVERY_SHARE = 0.005

/**
 * Keeps an overloaded server's ticks on time. Players for whom a tick has no time left come first in the next, and the
 * budget shrinks until there is time for all again. With an `observerBudget` of 0 it does neither.
 */
export class Shedding implements Allowance {
  private share = 1
  private endsAt = 0

  constructor(
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  begin(): number {
    const { tickMs, observerBudget } = this.settings
    this.endsAt = this.clock.now() + tickMs * TICK_SHARE
    return Math.ceil(observerBudget * this.share)
  }

  hasTime(): boolean {
    return this.settings.observerBudget === 0 || this.clock.now() < this.endsAt
  }

  end(servedAll: boolean): void {
    this.share = servedAll ? Math.min(1, this.share + RECOVERY_SHARE) : Math.max(LEAST_BUDGET_SHARE, this.share * CUT)
  }
}
