import { type Clock, every, systemClock } from '../clock.js'
import { Reason } from '../protocol/reasons.js'
import type { Accept, Dial, Receiver } from '../transport/connection.js'
import { memoryDial } from '../transport/memory.js'
import type { Counters } from './counters.js'
import { type Endpoint, type ListenOptions, openEndpoint } from './endpoint.js'
import { BanList } from './hardening/ban-list.js'
import { Inbox } from './inbox.js'
import { Peers } from './peers.js'
import { parseSettings, type Settings } from './settings.js'

export interface PulseServerOptions extends Partial<Settings> {
  clock?: Clock
}

export interface PulseServer {
  /** Connects from inside this process, on the server's clock. */
  readonly dial: Dial
  readonly counters: Readonly<Counters>
  /** Opens a port. `url` is its WebSocket address. */
  listen(options: ListenOptions): Promise<Omit<Endpoint, 'close'>>
  /** Replaces the ban list, and disconnects those on it. */
  setBanned(wallets: string[]): void
  /** Refuses newcomers, sends the peers away over `drainMs` so that they do not all reconnect at once, and closes. */
  drain(): Promise<void>
  /** Disconnects everybody at once. */
  close(): Promise<void>
}

const DEAF: Receiver = { onMessage() {}, onClose() {} }

/** Starts a server, which ticks until it is closed. Throws if a setting is invalid. */
export function createPulseServer({ clock = systemClock, ...chosen }: PulseServerOptions = {}): PulseServer {
  const settings = parseSettings(chosen)
  const peers = new Peers(settings, clock)
  const bans = new BanList(settings.banned)
  const inbox = new Inbox(peers, bans)
  const endpoints: Promise<Endpoint | undefined>[] = []
  let accepting = true
  let draining: { peers: number; endsAt: number } | undefined
  let markClosed: (closing: Promise<unknown>) => void
  const closed = new Promise((resolve) => {
    markClosed = resolve
  }).then(() => {})

  const accept: Accept = (connection, address) => {
    const peer = accepting ? peers.admit(connection, address) : Reason.ShuttingDown
    if (typeof peer === 'number') {
      connection.close(peer)
      return DEAF
    }
    return { onMessage: (bytes) => inbox.receive(peer, bytes), onClose: () => peers.drop(peer, Reason.None) }
  }

  const stopTicking = every(clock, settings.tickMs, () => {
    const now = peers.now()
    peers.counters.ticks++
    peers.dropOverdue()
    inbox.tick(now)
    peers.world.tick(now)
    if (!draining) return
    sendAwayAllBut(Math.floor((draining.peers * (draining.endsAt - now)) / (settings.drainMs || 1)))
    if (peers.all.size === 0) close()
  })

  function sendAwayAllBut(count: number): void {
    for (const peer of peers.all) if (peers.all.size > count) peers.drop(peer, Reason.ShuttingDown)
  }

  function close(): Promise<void> {
    accepting = false
    stopTicking()
    peers.world.clear()
    sendAwayAllBut(0)
    markClosed(Promise.all(endpoints.splice(0).map(async (endpoint) => (await endpoint)?.close())))
    return closed
  }

  return {
    dial: memoryDial(clock, accept),
    counters: peers.counters,
    async listen(options) {
      if (!accepting) throw new Error('This Pulse server is closed. Create another.')
      const opening = openEndpoint(options, accept, () => accepting)
      endpoints.push(opening.catch(() => undefined))
      const { close: _, ...address } = await opening
      return address
    },
    setBanned(wallets) {
      bans.replace(wallets)
      for (const peer of peers.all) if (peer.wallet && bans.has(peer.wallet)) peers.drop(peer, Reason.Banned)
    },
    drain() {
      accepting = false
      draining ??= { peers: peers.all.size, endsAt: peers.now() + settings.drainMs }
      return closed
    },
    close,
  }
}
