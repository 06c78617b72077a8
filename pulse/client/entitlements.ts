import { EntitlementFeed, type EntitlementHeld } from '../../proto/generated/scenelink/entitlements.js'
import { LobbyKeys, MAX_ENTITLEMENT_BYTES } from '../entitlements/tickets.js'
import { MAX_PEERS } from '../protocol/limits.js'
import { tryDecode } from '../protocol/parsing.js'
import { ADDRESS } from '../protocol/signatures.js'

export interface TrustOptions {
  /** The public keys of the lobbies whose signed tickets are accepted. */
  lobbyKeys?: readonly string[]
  /** Accept redeemed entitlements, which only the server vouches for. Default: true, unless there are `lobbyKeys`. */
  trustRedeemed?: boolean
}

/** A server holds up to `MAX_PEERS` entitlements each for present and departed players. The rest is headroom. */
const MAX_HELD = 3 * MAX_PEERS

/** A listener's copy of the entitlements that its server holds. Signed tickets are verified here and not kept. */
export class EntitlementReader {
  private readonly held = new Map<string, Uint8Array>()
  private readonly keys: LobbyKeys
  private readonly trustRedeemed: boolean
  /** Problems already reported on this connection. A wrong key would otherwise be reported for every player. */
  private readonly reported = new Set<string>()
  private isOpen = false

  constructor(private readonly options: TrustOptions & { onStatus?(text: string): void }) {
    this.keys = new LobbyKeys(options.lobbyKeys ?? [])
    this.trustRedeemed = options.trustRedeemed ?? this.keys.isEmpty
  }

  /** Returns a copy, so that no caller can change the stored entitlement. */
  read(address: string): Uint8Array | undefined {
    return this.held.get(address.toLowerCase())?.slice()
  }

  receive(bytes: Uint8Array): void {
    const message = tryDecode(EntitlementFeed, bytes)?.message
    if (message?.$case === 'opened') this.isOpen = true
    else if (message?.$case === 'released') this.held.delete(message.released.address)
    else if (message?.$case === 'held' && ADDRESS.test(message.held.address)) this.take(message.held)
  }

  /** Warns if entitlements are expected but the server opened no feed. Call this once the handshake is accepted. */
  checkOpen(address: string): void {
    if (this.isOpen || (this.keys.isEmpty && !this.options.trustRedeemed)) return
    this.options.onStatus?.(`No entitlements arrive. Add ${address} to the server's "entitlementReaders".`)
  }

  clear(): void {
    this.held.clear()
    this.reported.clear()
    this.isOpen = false
  }

  private take(held: EntitlementHeld): void {
    this.held.delete(held.address)
    const outcome = this.derive(held)
    if (typeof outcome !== 'string') {
      if (this.held.size < MAX_HELD) this.held.set(held.address, outcome)
    } else if (!this.reported.has(outcome)) {
      this.reported.add(outcome)
      this.options.onStatus?.(`${held.address} counts as having no entitlement, because ${outcome}.`)
    }
  }

  /** Returns the entitlement, or why it is rejected. Expiry and nonce matter only at login, so they are not checked. */
  private derive({ address, origin }: EntitlementHeld): Uint8Array | string {
    if (origin?.$case === 'signedTicket') {
      if (this.keys.isEmpty) return 'its ticket is signed, and there are no "lobbyKeys" to verify it with'
      const ticket = this.keys.open(origin.signedTicket)
      if (typeof ticket === 'string') return `its ticket ${ticket}`
      return ticket.wallet === address ? ticket.entitlement : 'its ticket is for another wallet'
    }
    if (!origin || origin.redeemed.length > MAX_ENTITLEMENT_BYTES) return 'the server sent a faulty one'
    return this.trustRedeemed ? new Uint8Array(origin.redeemed) : 'it was redeemed, and "trustRedeemed" is not set'
  }
}
