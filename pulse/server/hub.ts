import type { Clock } from '../../platform/clock.js'
import { expose } from '../../platform/metrics/exposition.js'
import { Reason } from '../protocol/reasons.js'
import type { Connection, Receiver } from '../transport/connection.js'
import type { ExtensionOptions } from './entitlements/extensions.js'
import { Inbox } from './inbox.js'
import type { Counters, TransportName } from './monitoring/counters.js'
import { pulseMetrics } from './monitoring/metrics.js'
import { everyWithRests, watchIdleness } from './pace.js'
import { Peers } from './peers.js'
import { parseSettings, type Settings } from './settings.js'
import { Shedding } from './shedding.js'

const NO_RECEIVER: Receiver = { onMessage() {}, onClose() {} }

/** The core of a Pulse server, without sockets: accepts connections of any transport, and ticks until stopped. */
export class Hub {
  readonly counters: Counters
  accepting = true
  private readonly peers: Peers
  private readonly inbox: Inbox
  private readonly shedding: Shedding
  private readonly wasIdle: () => boolean
  private readonly stopTicking: () => void
  private draining?: { peerCount: number; endsAt: number; onDrained(): void }

  constructor(
    private readonly settings: Settings,
    clock: Clock,
    options: ExtensionOptions = {},
  ) {
    this.peers = new Peers(settings, clock, options)
    this.counters = this.peers.counters
    this.inbox = new Inbox(this.peers)
    this.shedding = new Shedding(settings, clock)
    this.wasIdle = watchIdleness(clock)
    this.stopTicking = everyWithRests(clock, settings.tickMs, () => this.tick())
  }

  readonly accept = (connection: Connection, address?: string, transport: TransportName = 'memory'): Receiver => {
    const { peers, inbox, counters } = this
    const peer = this.accepting ? peers.admit(connection, address, counters.transports[transport]) : Reason.ShuttingDown
    if (typeof peer === 'number') {
      connection.close(peer)
      return NO_RECEIVER
    }
    return { onMessage: (bytes) => inbox.receive(peer, bytes), onClose: () => peers.drop(peer, Reason.None) }
  }

  metrics(): Promise<string> {
    return expose(pulseMetrics(this.counters, this.inbox.logins.waiting))
  }

  setBanned(wallets: string[]): void {
    const { peers } = this
    peers.banned = new Set(parseSettings({ banned: wallets }).banned)
    for (const peer of peers.all) {
      if (peer.wallet && peers.banned.has(peer.wallet)) peers.drop(peer, Reason.Banned)
      else if (peer.gateway && peers.banned.has(peer.gateway)) peers.drop(peer, Reason.None)
    }
    peers.ledger.evictWhere((wallet) => peers.banned.has(wallet))
  }

  entitlementOf(address: string): Uint8Array | undefined {
    return this.peers.ledger.read(address.toLowerCase())
  }

  drain(onDrained: () => void): void {
    this.accepting = false
    this.draining ??= { peerCount: this.peers.all.size, endsAt: this.peers.now() + this.settings.drainMs, onDrained }
  }

  stop(): void {
    this.accepting = false
    this.stopTicking()
    this.peers.world.clear()
    this.disconnectAllBut(0)
    this.peers.ledger.evictWhere(() => true)
  }

  private tick(): void {
    const { peers, draining } = this
    const now = peers.now()
    const startedAt = performance.now()
    peers.dropOverdue()
    const hasCaughtUp = this.wasIdle()
    this.inbox.tick(now, hasCaughtUp)
    this.shedding.noteReading(hasCaughtUp)
    peers.world.tick(now, this.shedding)
    this.counters.noteTick(performance.now() - startedAt)
    if (!draining) return
    this.disconnectAllBut((draining.peerCount * (draining.endsAt - now)) / (this.settings.drainMs || 1))
    if (peers.all.size === 0) draining.onDrained()
  }

  private disconnectAllBut(count: number): void {
    const { peers } = this
    for (const peer of peers.all) if (peers.all.size > count) peers.drop(peer, Reason.ShuttingDown)
  }
}
