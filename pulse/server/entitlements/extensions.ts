import type { Clock } from '../../../platform/clock.js'
import { SettingError } from '../../../platform/errors.js'
import { checkHooks, describeFailure, type PulseHooks, refusePromise } from '../../entitlements/hooks.js'
import { TokenBucket } from '../../protocol/token-bucket.js'
import type { Counters } from '../monitoring/counters.js'
import type { Settings } from '../settings.js'
import type { Ledger } from './ledger.js'

export interface ExtensionOptions {
  hooks?: PulseHooks
  /** Called with a line to log when the lobby or a hook has failed. */
  onStatus?(text: string): void
}

/** Failure reports are rate-limited, since players can trigger a failing hook as often as they like. */
const REPORTS_PER_SECOND = 1
const REPORT_BURST = 10

export function checkOrigins({ lobbyUrl, lobbyKeys, ticketRequired }: Settings, hooks: PulseHooks): void {
  if (lobbyUrl && hooks.redeemTicket) throw new SettingError('lobbyUrl', 'cannot be set beside the hook redeemTicket')
  if (ticketRequired && !lobbyUrl && lobbyKeys.length === 0 && !hooks.redeemTicket) {
    throw new SettingError('ticketRequired', 'needs lobbyUrl, lobbyKeys or the hook redeemTicket')
  }
}

/** Runs the operator's hooks in a Pulse server. A hook's exception is reported, and never reaches the tick. */
export class Extensions {
  readonly hooks: PulseHooks
  private readonly reports = new TokenBucket(REPORTS_PER_SECOND, REPORT_BURST)

  constructor(
    private readonly server: { settings: Settings; clock: Clock; counters: Counters; ledger: Ledger },
    private readonly options: ExtensionOptions,
  ) {
    this.hooks = options.hooks ?? {}
    checkHooks(this.hooks, ['redeemTicket', 'allowEmote'])
    checkOrigins(server.settings, this.hooks)
  }

  report(text: string): void {
    if (this.reports.take(this.server.clock.now())) this.options.onStatus?.(text)
  }

  allowsEmote(address: string, emote: string): boolean {
    if (!this.hooks.allowEmote) return true
    const { ledger, counters } = this.server
    try {
      if (refusePromise(this.hooks.allowEmote({ address, entitlement: ledger.read(address), emote })) === true)
        return true
    } catch (error) {
      this.report(`The hook allowEmote dropped an emote of ${address}, because ${describeFailure(error)}.`)
    }
    counters.emotesDropped++
    return false
  }
}
