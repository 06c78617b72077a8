import { EntitlementFeed, type EntitlementHeld } from '../../proto/generated/scenelink/entitlements.js'
import { LobbyKeys, MAX_ENTITLEMENT_BYTES } from '../entitlements/tickets.js'
import { MAX_PEERS } from '../protocol/limits.js'
import { ADDRESS } from '../protocol/signatures.js'

/** Whose word a reader of entitlements takes. */
export interface TrustOptions {
  /** The public keys of the lobbies whose signed tickets count. */
  lobbyKeys?: readonly string[]
  /** Takes redeemed entitlements, for which there is only the server's word. Default: true, unless there are `lobbyKeys`. */
  trustRedeemed?: boolean
}

/** A server holds those of its players, and as many again of players who left. The rest is room for one tick. */
const MAX_HELD = 3 * MAX_PEERS

function decode(bytes: Uint8Array): EntitlementFeed {
  try {
    return EntitlementFeed.decode(bytes)
  } catch {
    return {}
  }
}

/** A listener's copy of the entitlements that its server holds. It keeps what it derived from a ticket, not the ticket. */
export class EntitlementReader {
  private readonly held = new Map<string, Uint8Array>()
  private readonly keys: LobbyKeys
  private readonly trustRedeemed: boolean
  /** Each kind of fault is told once a connection, since a wrong key would repeat it for every player. */
  private readonly told = new Set<string>()
  private isOpen = false

  constructor(private readonly options: TrustOptions & { onStatus?(text: string): void }) {
    this.keys = new LobbyKeys(options.lobbyKeys ?? [])
    this.trustRedeemed = options.trustRedeemed ?? this.keys.isEmpty
  }

  /** A copy, so that no caller can change what the next one reads. */
  read(address: string): Uint8Array | undefined {
    return this.held.get(address.toLowerCase())?.slice()
  }

  receive(bytes: Uint8Array): void {
    const { message } = decode(bytes)
    if (message?.$case === 'opened') this.isOpen = true
    else if (message?.$case === 'released') this.held.delete(message.released.address)
    else if (message?.$case === 'held' && ADDRESS.test(message.held.address)) this.take(message.held)
  }

  /** Call it when the server has accepted the listener. */
  checkOpen(address: string): void {
    if (this.isOpen || (this.keys.isEmpty && !this.options.trustRedeemed)) return
    this.options.onStatus?.(`No entitlements arrive. Add ${address} to the server's "entitlementReaders".`)
  }

  clear(): void {
    this.held.clear()
    this.told.clear()
    this.isOpen = false
  }

  private take(held: EntitlementHeld): void {
    this.held.delete(held.address)
    const outcome = this.derive(held)
    if (typeof outcome !== 'string') {
      if (this.held.size < MAX_HELD) this.held.set(held.address, outcome)
    } else if (!this.told.has(outcome)) {
      this.told.add(outcome)
      this.options.onStatus?.(`${held.address} counts as having no entitlement, because ${outcome}.`)
    }
  }

  /** Expiry and nonce were the login's to check: a reader that comes an hour later must derive the same bytes. */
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
