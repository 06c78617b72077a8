import { Reason } from '../../protocol/reasons.js'
import type { Counters } from '../monitoring/counters.js'
import type { Settings } from '../settings.js'

/** Limits the connections that have not logged in yet, so that they cannot crowd out those that have. */
export class PreAuthAdmission {
  private readonly byAddress = new Map<string, number>()

  constructor(
    private readonly settings: Settings,
    private readonly counters: Counters,
  ) {}

  /** Returns the reason if the connection is refused. Otherwise counts it, and the caller must later call `release`. */
  admit(address: string | undefined): Reason | undefined {
    if (address !== undefined && (this.byAddress.get(address) ?? 0) >= this.settings.preAuthPerAddress) {
      this.counters.preAuthIpLimitRefused++
      return Reason.PreAuthAddressLimit
    }
    if (this.counters.preAuthInFlight >= this.settings.preAuthBudget) {
      this.counters.preAuthRefused++
      return Reason.PreAuthBudget
    }
    this.count(address, 1)
    return undefined
  }

  release(address: string | undefined): void {
    this.count(address, -1)
  }

  private count(address: string | undefined, change: number): void {
    this.counters.preAuthInFlight += change
    if (address === undefined) return
    const count = (this.byAddress.get(address) ?? 0) + change
    if (count > 0) this.byAddress.set(address, count)
    else this.byAddress.delete(address)
  }
}
