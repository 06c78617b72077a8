import type { Network } from '../kernel/world/copies/room.js'
import type { Random } from '../platform/random.js'

/** A player's way to the rooms of scenes that run for each player. Their avatar and input do not take it. */
export interface TestNetwork {
  /** Each later message to or from this player takes this long, or a time in this range that the world's seed picks. */
  delay(ms: number, mostMs?: number): void
  /** The player's copies see `isConnectedSceneRoom` turn false, and lose what is sent until `reconnect`. */
  disconnect(): void
  reconnect(): void
}

export function createNetwork(random: Random): { network: Network; controls: TestNetwork } {
  const network: Network = { isConnected: true, delayMs: () => 0 }
  const controls: TestNetwork = {
    delay(ms, mostMs = ms) {
      if (!(Number.isFinite(ms) && Number.isFinite(mostMs) && ms >= 0 && mostMs >= ms))
        throw new RangeError('delay() takes milliseconds, or the least and the most, as in delay(50, 300).')
      network.delayMs = () => ms + random() * (mostMs - ms)
    },
    disconnect() {
      network.isConnected = false
    },
    reconnect() {
      network.isConnected = true
    },
  }
  return { network, controls }
}
