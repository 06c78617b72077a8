import { once } from 'node:events'
import { createServer } from 'node:http'
import { type AddressInfo, isIPv6 } from 'node:net'
import { MAX_PEERS } from '../protocol/limits.js'
import type { Accept } from '../transport/connection.js'
import { acceptWebSockets } from '../transport/websocket.js'

export interface ListenOptions {
  /** Loopback by default. */
  host?: string
  /** 0 takes any free port. */
  port: number
}

export interface Endpoint {
  port: number
  url: string
  close(): Promise<void>
}

const REQUEST_TIMEOUT_MS = 10_000

function explain({ code, message }: NodeJS.ErrnoException, host: string, port: number): Error {
  const advice: Record<string, string> = {
    EADDRINUSE: 'the port is in use. Stop the program that holds it, or choose another port',
    EACCES: 'this user may not open that port. Choose one from 1024 up',
    EADDRNOTAVAIL: 'this machine has no such address. Choose another host',
  }
  return new Error(`Pulse cannot listen on ${host}, port ${port}: ${advice[code ?? ''] ?? message}.`)
}

/** Opens a port for WebSocket clients and `/health`. */
export async function openEndpoint(
  { host = '127.0.0.1', port }: ListenOptions,
  accept: Accept,
  isHealthy: () => boolean,
): Promise<Endpoint> {
  const timeouts = { headersTimeout: REQUEST_TIMEOUT_MS, requestTimeout: REQUEST_TIMEOUT_MS }
  const http = createServer(timeouts, (request, response) => {
    const [status, text] =
      request.url?.split('?')[0] !== '/health' ? [404, 'not found'] : isHealthy() ? [200, 'ok'] : [503, 'draining']
    response.writeHead(status, { 'content-type': 'text/plain' }).end(`${text}\n`)
  })
  http.maxConnections = 2 * MAX_PEERS
  acceptWebSockets(http, accept)
  try {
    await once(http.listen(port, host), 'listening')
  } catch (error) {
    throw explain(error as NodeJS.ErrnoException, host, port)
  }
  const bound = (http.address() as AddressInfo).port
  return {
    port: bound,
    url: `ws://${isIPv6(host) ? `[${host}]` : host}:${bound}`,
    async close() {
      const closed = once(http.close(), 'close')
      http.closeAllConnections()
      await closed
    },
  }
}
