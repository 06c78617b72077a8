import { once } from 'node:events'
import { createServer, type IncomingMessage, type OutgoingHttpHeaders, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { LOOPBACK, type Refusal, refusalOf } from '../monitoring/access.js'
import { METRICS_TYPE } from '../monitoring/exposition.js'
import { MAX_PEERS } from '../protocol/limits.js'
import type { Accept } from '../transport/connection.js'
import { acceptUdp } from '../transport/udp.js'
import { acceptWebSockets } from '../transport/websocket.js'
import type { Hub } from './hub.js'

export interface ListenOptions {
  /** Loopback by default. */
  host?: string
  /** Both a TCP and a UDP port. 0 takes any number that is free for both. */
  port: number
  /** What a scraper has to present for `/metrics`. Without one, that is served on loopback only. */
  metricsToken?: string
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

interface Answer {
  status: number
  body: string
  headers?: OutgoingHttpHeaders
}

const NO_TOKEN: Refusal = {
  status: 403,
  reason: 'This server can be reached from other machines, so /metrics is off until it has a metrics token.',
}

async function answer(
  request: IncomingMessage,
  hub: Hub,
  { host, metricsToken }: Required<ListenOptions>,
): Promise<Answer> {
  const path = request.url?.split('?')[0]
  if (path === '/health') return hub.accepting ? { status: 200, body: 'ok\n' } : { status: 503, body: 'draining\n' }
  if (path !== '/metrics') return { status: 404, body: 'not found\n' }
  const refusal = metricsToken || LOOPBACK.test(host) ? refusalOf(request, metricsToken) : NO_TOKEN
  if (refusal) {
    const headers = refusal.status === 401 ? { 'www-authenticate': 'Bearer' } : {}
    return { status: refusal.status, headers, body: `${refusal.reason}\n` }
  }
  if (request.method !== 'GET' && request.method !== 'HEAD')
    return { status: 405, headers: { allow: 'GET, HEAD' }, body: 'Use GET.\n' }
  return { status: 200, headers: { 'content-type': METRICS_TYPE }, body: await hub.metrics() }
}

function createHttp(hub: Hub, options: Required<ListenOptions>): Server {
  const timeouts = { headersTimeout: REQUEST_TIMEOUT_MS, requestTimeout: REQUEST_TIMEOUT_MS }
  const http = createServer(timeouts, async (request, response) => {
    const { status, headers, body } = await answer(request, hub, options).catch(
      (error: Error): Answer => ({ status: 500, body: `${error.message}\n` }),
    )
    response.writeHead(status, { 'content-type': 'text/plain', 'cache-control': 'no-store', ...headers }).end(body)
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

/** Opens one port number for ENet on UDP, and for WebSocket, `/health` and `/metrics` on TCP. */
export async function openEndpoint(options: ListenOptions, hub: Hub): Promise<Endpoint> {
  // To Node an empty host means every address.
  const host = options.host || '127.0.0.1'
  const { port, metricsToken = '' } = options
  const http = createHttp(hub, { host, port, metricsToken })
  acceptWebSockets(http, (connection, address) => hub.accept(connection, address, 'websocket'))
  for (let attempt = 1; ; attempt++) {
    try {
      return await bind(http, host, port, (connection, address) => hub.accept(connection, address, 'enet'))
    } catch (error) {
      const { code = '', message } = error as NodeJS.ErrnoException
      if (port === 0 && code === 'EADDRINUSE' && attempt < ANY_PORT_ATTEMPTS) continue
      throw new Error(`Pulse cannot listen on ${host}, port ${port}: ${ADVICE[code] ?? message}.`)
    }
  }
}
