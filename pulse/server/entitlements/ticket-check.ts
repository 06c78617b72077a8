import * as z from 'zod'
import { PlainError } from '../../../platform/errors.js'
import { withDeadline } from '../../../platform/http/requests.js'
import { describeFailure, type PulseHooks, type Redemption } from '../../entitlements/hooks.js'
import { isTicket, TICKET_FORM } from '../../entitlements/ticket-form.js'
import { isSignedTicket, LobbyKeys, MAX_ENTITLEMENT_BYTES } from '../../entitlements/tickets.js'
import { tryParseJson } from '../../protocol/parsing.js'
import { Reason } from '../../protocol/reasons.js'
import { type Credentials, Refusal } from '../../protocol/verify-auth-chain.js'
import { ReplayCache } from '../hardening/replay-cache.js'
import type { Peers } from '../peers.js'
import type { Entitlement } from './ledger.js'
import { redeemAt } from './lobby.js'

const FAULTS = new Map([
  ['unknown', 'is not known to the lobby'],
  ['expired', 'has expired'],
  ['used', 'was used before'],
  ['wrong-wallet', 'is for another wallet'],
])

const METADATA = z.record(z.string(), z.unknown())

/** Decides, from a handshake's signed metadata, which entitlement a player logs in with. */
export class TicketCheck {
  private readonly keys: LobbyKeys
  private readonly nonces: ReplayCache
  private readonly redeemTicket: PulseHooks['redeemTicket']

  constructor(private readonly server: Peers) {
    const { hooks } = server.extensions
    const { lobbyKeys, lobbyUrl, lobbySecret, maxTicketLifeMs, replayCacheSize } = server.settings
    this.keys = new LobbyKeys(lobbyKeys)
    this.nonces = new ReplayCache(maxTicketLifeMs, replayCacheSize)
    this.redeemTicket = lobbyUrl
      ? (request) => redeemAt(lobbyUrl, lobbySecret, request)
      : hooks.redeemTicket?.bind(hooks)
  }

  /** Returns the login's entitlement, as a promise only if the lobby must be asked. Fails with a `Refusal`. */
  check({ wallet, metadata }: Credentials, gone: AbortSignal): Entitlement | undefined | Promise<Entitlement> {
    if (this.keys.isEmpty && !this.redeemTicket) return undefined
    const { ticket, resumeTicket } = tryParseJson(metadata, METADATA) ?? {}
    if (ticket === undefined || ticket === null) return this.resume(wallet, resumeTicket === true)
    if (!isTicket(ticket)) throw this.refusal(`must be ${TICKET_FORM}`)
    const isSigned = !this.keys.isEmpty && isSignedTicket(ticket)
    return this.redeemTicket && !isSigned ? this.redeem(ticket, wallet, gone) : this.verify(ticket, wallet)
  }

  /** A login without a ticket gets the entitlement still held. With `insists`, it is refused if none is held. */
  private resume(wallet: string, insists: boolean): Entitlement | undefined {
    const held = this.server.ledger.entryOf(wallet)
    if (held) return held
    if (insists) throw this.refusal('of the last login is no longer held')
    if (this.server.settings.ticketRequired) throw this.refusal('is missing, and this server needs one')
    return undefined
  }

  private verify(signedTicket: string, wallet: string): Entitlement {
    const { serverId, maxTicketLifeMs } = this.server.settings
    const now = this.server.clock.now()
    const ticket = this.keys.open(signedTicket)
    if (typeof ticket === 'string') throw this.refusal(ticket)
    if (ticket.wallet !== wallet) throw this.refusal(FAULTS.get('wrong-wallet'))
    if (!ticket.audience.includes(serverId)) throw this.refusal('is for another server')
    if (ticket.expiresAt <= now) throw this.refusal(FAULTS.get('expired'))
    if (ticket.validFrom > now) throw this.refusal('is not valid yet')
    // A ticket that outlives the nonce cache could be used a second time.
    if (ticket.expiresAt > now + maxTicketLifeMs) throw this.refusal(`lasts longer than ${maxTicketLifeMs / 1000} s`)

    const claim = this.nonces.claim(`${wallet} ${ticket.nonce}`, now)
    if (claim === 'full') throw new Refusal('There have been too many tickets of late. Try again.', Reason.ServerFull)
    if (claim === 'replayed') throw this.refusal(FAULTS.get('used'))
    return { bytes: ticket.entitlement, signedTicket }
  }

  private async redeem(ticket: string, address: string, gone: AbortSignal): Promise<Entitlement> {
    const { counters, settings } = this.server
    counters.redeemsInFlight++
    try {
      const answer = await withDeadline(settings, 'lobbyTimeoutMs', gone, (signal) =>
        this.redeemTicket?.({ ticket, address, serverId: settings.serverId, signal }),
      )
      return this.entitlementIn(answer)
    } catch (error) {
      if (error instanceof Refusal) throw error
      if (!gone.aborted) {
        counters.lobbyFailed++
        this.server.extensions.report(`The lobby redeemed no ticket, because ${describeFailure(error)}.`)
      }
      const why = error instanceof PlainError ? error.message : 'it failed'
      throw new Refusal(`The lobby could not check the ticket, because ${why}. Try again.`, Reason.AuthTimeout)
    } finally {
      counters.redeemsInFlight--
    }
  }

  private entitlementIn(answer: Redemption | undefined): Entitlement {
    const { refused, entitlement } = (answer ?? {}) as { refused?: string; entitlement?: unknown }
    if (refused !== undefined) throw this.refusal(FAULTS.get(refused))
    if (!(entitlement instanceof Uint8Array)) throw new PlainError('it gave neither a refusal nor a Uint8Array')
    if (entitlement.length > MAX_ENTITLEMENT_BYTES) {
      throw new PlainError(`its entitlement is larger than ${MAX_ENTITLEMENT_BYTES} bytes`)
    }
    return { bytes: new Uint8Array(entitlement) }
  }

  private refusal(fault = 'was refused by the lobby'): Refusal {
    this.server.counters.ticketRefused++
    return new Refusal(`The ticket ${fault}. Get a new one from the lobby.`)
  }
}
