import { EntitlementFeed } from '../../../proto/generated/scenelink/entitlements.js'
import type { Connection } from '../../transport/connection.js'
import type { Counters } from '../monitoring/counters.js'
import type { Settings } from '../settings.js'

export interface Entitlement {
  readonly bytes: Uint8Array
  readonly signedTicket?: string
}

type FeedMessage = NonNullable<EntitlementFeed['message']>

const encode = (message: FeedMessage): Uint8Array => EntitlementFeed.encode({ message }).finish()

function heldMessage(address: string, { bytes, signedTicket }: Entitlement): Uint8Array {
  const origin = signedTicket
    ? ({ $case: 'signedTicket', signedTicket } as const)
    : ({ $case: 'redeemed', redeemed: bytes } as const)
  return encode({ $case: 'held', held: { address, origin } })
}

/** Holds each wallet's entitlement from login until eviction, and sends changes to the listeners that may read them. */
export class Ledger {
  private readonly held = new Map<string, Entitlement>()
  /** The eviction time of each wallet that has disconnected, earliest first. */
  private readonly absent = new Map<string, number>()
  private readonly readers = new Set<Connection>()

  constructor(
    private readonly settings: Settings,
    private readonly counters: Counters,
  ) {}

  entryOf(wallet: string): Entitlement | undefined {
    return this.held.get(wallet)
  }

  /** Returns a copy, so that no caller can change the stored entitlement. */
  read(wallet: string): Uint8Array | undefined {
    return this.held.get(wallet)?.bytes.slice()
  }

  arrive(wallet: string, entitlement: Entitlement | undefined): void {
    if (!entitlement) {
      this.evict(wallet)
      return
    }
    this.absent.delete(wallet)
    if (this.held.get(wallet) === entitlement) return
    this.held.set(wallet, entitlement)
    this.broadcast(heldMessage(wallet, entitlement))
  }

  depart(wallet: string, now: number): void {
    if (this.held.has(wallet)) this.absent.set(wallet, now + this.settings.entitlementGraceMs)
  }

  evictOverdue(now: number): void {
    for (const [wallet, until] of this.absent) {
      if (until > now && this.absent.size <= this.settings.maxPeers) break
      this.evict(wallet)
    }
  }

  evictWhere(isOut: (wallet: string) => boolean): void {
    for (const wallet of this.held.keys()) if (isOut(wallet)) this.evict(wallet)
  }

  /** Starts a listener's feed. `accept` answers its handshake before the entitlements go out, as they may be many. */
  addReader(reader: Connection, accept: () => void): void {
    reader.send(encode({ $case: 'opened', opened: {} }), true)
    accept()
    for (const [wallet, entitlement] of this.held) reader.send(heldMessage(wallet, entitlement), true)
    this.readers.add(reader)
  }

  removeReader(reader: Connection): void {
    this.readers.delete(reader)
  }

  private evict(address: string): void {
    this.absent.delete(address)
    if (this.held.delete(address)) this.broadcast(encode({ $case: 'released', released: { address } }))
  }

  /** Queues a message for every reader. The next tick flushes their connections. */
  private broadcast(message: Uint8Array): void {
    this.counters.entitlementsHeld = this.held.size
    for (const reader of this.readers) reader.send(message, true)
  }
}
