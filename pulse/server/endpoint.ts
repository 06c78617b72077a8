import { once } from 'node:events'
import { createServer, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { MAX_PEERS } from '../protocol/limits.js'
import type { Accept } from '../transport/connection.js'
import { acceptUdp } from '../transport/udp.js'
import { acceptWebSockets } from '../transport/websocket.js'

export interface ListenOptions {
  /** Loopback by default. */
  host?: string
  /** Both a TCP and a UDP port. 0 takes any number that is free for both. */
  port: number
}

export interface PulseAddress {
  port: number
  /** For WebSocket. */
  url: string
  /** For ENet. */
  udpUrl: string
}

export interface Endpoint extends PulseAddress {
  close(): Promise<void>
}

const REQUEST_TIMEOUT_MS = 10_000
/** A free TCP port may be taken for UDP. */
const ANY_PORT_ATTEMPTS = 8

const ADVICE: Record<string, string> = {
  EADDRINUSE: 'the port is in use. Stop the program that holds it, or choose another port',
  EACCES: 'this user may not open that port. Choose one from 1024 up',
  EADDRNOTAVAIL: 'this machine has no such address. Choose another host',
  ENOTFOUND: 'that name is unknown. Choose another host',
}

function createHttp(isHealthy: () => boolean): Server {
  const timeouts = { headersTimeout: REQUEST_TIMEOUT_MS, requestTimeout: REQUEST_TIMEOUT_MS }
  const http = createServer(timeouts, (request, response) => {
    response.setHeader('content-type', 'text/plain')
    if (request.url?.split('?')[0] !== '/health') response.writeHead(404).end('not found\n')
    else if (isHealthy()) response.writeHead(200).end('ok\n')
    else response.writeHead(503).end('draining\n')
  })
  http.maxConnections = 2 * MAX_PEERS
  return http
}

async function closeHttp(http: Server): Promise<void> {
  const closed = once(http.close(), 'close')
  http.closeAllConnections()
  await closed
}

async function bind(http: Server, host: string, wanted: number, accept: Accept): Promise<Endpoint> {
  await once(http.listen(wanted, host), 'listening')
  const { address, family, port } = http.address() as AddressInfo
  const closeUdp = await acceptUdp(address, port, accept).catch(async (error) => {
    await closeHttp(http)
    throw error
  })
  const authority = `${family === 'IPv6' ? `[${address}]` : address}:${port}`
  return {
    port,
    url: `ws://${authority}`,
    udpUrl: `udp://${authority}`,
    async close() {
      await Promise.all([closeUdp(), closeHttp(http)])
    },
  }
}

/** Opens one port number for ENet on UDP, and for WebSocket and `/health` on TCP. */
export async function openEndpoint(
  options: ListenOptions,
  accept: Accept,
  isHealthy: () => boolean,
): Promise<Endpoint> {
  // To Node an empty host means every address.
  const host = options.host || '127.0.0.1'
  const { port } = options
  const http = createHttp(isHealthy)
  acceptWebSockets(http, accept)
  for (let attempt = 1; ; attempt++) {
    try {
      return await bind(http, host, port, accept)
    } catch (error) {
      const { code = '', message } = error as NodeJS.ErrnoException
      if (port === 0 && code === 'EADDRINUSE' && attempt < ANY_PORT_ATTEMPTS) continue
      throw new Error(`Pulse cannot listen on ${host}, port ${port}: ${ADVICE[code] ?? message}.`)
    }
  }
}
