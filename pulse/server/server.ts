import { type Clock, systemClock } from '../../platform/clock.js'
import type { Dial } from '../transport/connection.js'
import { memoryDial } from '../transport/memory.js'
import { type Endpoint, openEndpoint, type PulseAddress, type PulseListenOptions } from './endpoint.js'
import type { ExtensionOptions } from './entitlements/extensions.js'
import { Hub } from './hub.js'
import type { Counters } from './monitoring/counters.js'
import { parseSettings, type Settings } from './settings.js'

export interface PulseServerOptions extends Partial<Settings>, ExtensionOptions {
  clock?: Clock
}

export interface PulseServer {
  /** Connects from inside this process, on the server's clock. */
  readonly dial: Dial
  /** @internal */
  readonly counters: Readonly<Counters>
  /** The Prometheus text that `/metrics` serves. */
  metrics(): Promise<string>
  /** Opens a port for ENet, WebSocket, `/health` and `/metrics`. */
  listen(options: PulseListenOptions): Promise<PulseAddress>
  /** A copy of a wallet's entitlement, which is held from its login until `entitlementGraceMs` after it has left. */
  getPlayerEntitlement(address: string): Uint8Array | undefined
  /** Replaces the ban list, and disconnects the wallets on it. */
  setBanned(wallets: string[]): void
  /** Refuses new connections, disconnects the peers over `drainMs` so that their reconnects spread out, and closes. */
  drain(): Promise<void>
  /** Disconnects everybody at once. */
  close(): Promise<void>
}

/** Starts a server, which ticks until it is closed. Throws if a setting is invalid. */
export function createPulseServer(options: PulseServerOptions = {}): PulseServer {
  const { clock = systemClock, hooks, onStatus, ...chosen } = options
  const hub = new Hub(parseSettings(chosen), clock, { hooks, onStatus })
  const endpoints: Promise<Endpoint | undefined>[] = []
  let stop: () => void
  const closed = new Promise<void>((resolve) => {
    stop = resolve
  }).then(async () => {
    await Promise.all(endpoints.map(async (endpoint) => (await endpoint)?.close()))
  })

  function close(): Promise<void> {
    hub.stop()
    stop()
    return closed
  }

  return {
    dial: memoryDial(clock, hub.accept),
    counters: hub.counters,
    metrics: () => hub.metrics(),
    async listen(where) {
      if (!hub.accepting) throw new Error('This Pulse server is closed. Create another.')
      const opening = openEndpoint(where, hub)
      endpoints.push(opening.catch(() => undefined))
      const { port, url, udpUrl } = await opening
      return { port, url, udpUrl }
    },
    getPlayerEntitlement: (address) => hub.entitlementOf(address),
    setBanned: (wallets) => hub.setBanned(wallets),
    drain() {
      hub.drain(close)
      return closed
    },
    close,
  }
}
