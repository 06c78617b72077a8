import { once } from 'node:events'
import type { Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { LOOPBACK, type Refusal, refusalOf } from '../../platform/http/access.js'
import { closePageServer, createPageServer, type Page, type PageRoute } from '../../platform/http/pages.js'
import { METRICS_TYPE } from '../../platform/metrics/exposition.js'
import { MAX_PEERS } from '../protocol/limits.js'
import type { Accept } from '../transport/connection.js'
import { acceptUdp } from '../transport/udp.js'
import { acceptWebSockets } from '../transport/websocket.js'
import type { Hub } from './hub.js'

export interface PulseListenOptions {
  /** The address to listen on. Default: 127.0.0.1. */
  host?: string
  /** The port number for both TCP and UDP. 0 picks any number that is free for both. */
  port: number
  /** The token that a scraper must present for `/metrics`. Without a token, `/metrics` is served on loopback only. */
  metricsToken?: string
}

export interface PulseAddress {
  port: number
  /** The `ws://` address, for WebSocket clients. */
  url: string
  /** The `udp://` address, for ENet clients. */
  udpUrl: string
}

export interface Endpoint extends PulseAddress {
  close(): Promise<void>
}

/** With port 0, the TCP port that the system picks may be in use for UDP, so binding is tried this many times. */
const ANY_PORT_ATTEMPTS = 8

const ADVICE: Record<string, string> = {
  EADDRINUSE: 'the port is in use. Stop the program that holds it, or choose another port',
  EACCES: 'this user may not open that port. Choose one from 1024 up',
  EADDRNOTAVAIL: 'this machine has no such address. Choose another host',
  ENOTFOUND: 'that name is unknown. Choose another host',
}

const NO_TOKEN: Refusal = {
  status: 403,
  reason: 'This server can be reached from other machines, so /metrics is off until it has a metrics token.',
}

function createHttp(hub: Hub, host: string, metricsToken: string | undefined): Server {
  const health = (): Page => (hub.accepting ? { body: 'ok\n' } : { status: 503, body: 'draining\n' })
  const pages = new Map<string, PageRoute>([
    ['/health', { isPublic: true, get: health }],
    ['/metrics', { get: async () => ({ type: METRICS_TYPE, body: await hub.metrics() }) }],
  ])
  const isGuarded = metricsToken || LOOPBACK.test(host)
  const http = createPageServer(pages, (request) => (isGuarded ? refusalOf(request, metricsToken) : NO_TOKEN))
  http.maxConnections = 2 * MAX_PEERS
  return http
}

async function bind(http: Server, host: string, wanted: number, accept: Accept): Promise<Endpoint> {
  await once(http.listen(wanted, host), 'listening')
  const { address, family, port } = http.address() as AddressInfo
  const closeUdp = await acceptUdp(address, port, accept).catch(async (error) => {
    await closePageServer(http)
    throw error
  })
  const authority = `${family === 'IPv6' ? `[${address}]` : address}:${port}`
  return {
    port,
    url: `ws://${authority}`,
    udpUrl: `udp://${authority}`,
    async close() {
      await Promise.all([closeUdp(), closePageServer(http)])
    },
  }
}

/** Opens one port number for ENet on UDP, and for WebSocket, `/health` and `/metrics` on TCP. */
export async function openEndpoint(options: PulseListenOptions, hub: Hub): Promise<Endpoint> {
  // To Node an empty host means every address.
  const host = options.host || '127.0.0.1'
  const { port, metricsToken } = options
  const http = createHttp(hub, host, metricsToken)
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
