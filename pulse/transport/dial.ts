import type { Dial } from './connection.js'
import { udpDial } from './udp.js'
import { webSocketDial } from './websocket.js'

/** A dial for the Pulse server at this address. */
export function dialUrl(url: string): Dial {
  const parsed = URL.canParse(url) ? new URL(url) : undefined
  if (parsed?.hostname && !parsed.hash && parsed.port !== '0') {
    if (parsed.protocol === 'udp:') return udpDial(parsed)
    if (parsed.protocol === 'ws:' || parsed.protocol === 'wss:') return webSocketDial(parsed)
  }
  throw new Error(
    `${JSON.stringify(url)} is not a Pulse address. Use udp://HOST:PORT, ws://HOST:PORT or wss://HOST:PORT.`,
  )
}
