import { once } from 'node:events'
import { type IncomingMessage, STATUS_CODES } from 'node:http'
import { type AddressInfo, isIPv6 } from 'node:net'
import { type WebSocket, WebSocketServer } from 'ws'
import { isSameSecret, LOOPBACK, presents, refusalOf } from '../../platform/http/access.js'
import { closePageServer, createPageServer, pathOf } from '../../platform/http/pages.js'
import type { Routes, SocketRoute } from '../../platform/http/routes.js'

export interface ListenOptions {
  /** Default: 127.0.0.1. */
  host?: string
  /** 0 takes any free port. */
  port: number
  /** What every client has to present, except for `/health`. Required unless `host` is loopback. */
  token?: string
  /** A second token, whose holders see all and change nothing. */
  watchToken?: string
  /** Lets the page and `scenelink scenes` load and unload scenes. It gets a folder's path: pass `kernel.load`, or check it first. */
  load?(folder: string): Promise<{ name: string }>
}

export interface Endpoint {
  readonly port: number
  /** For `connectRenderer`. */
  readonly url: string
  close(): Promise<void>
}

interface PortOptions extends ListenOptions {
  host: string
  /** Anyone may connect, from any page and under any Host. */
  isPublic?: boolean
  maxConnections?: number
  /** Sees each request before it is routed. */
  onRequest?(request: IncomingMessage): void
}

/** The route that takes an upgrade, or the status that refuses it. */
function socketFor(
  request: IncomingMessage,
  { sockets }: Routes,
  { token, watchToken, isPublic }: PortOptions,
): SocketRoute | number {
  const route = sockets.get(pathOf(request))
  const refusal = isPublic || (token && route?.checksToken) ? undefined : refusalOf(request, token, watchToken)
  if (refusal) return refusal.status
  if (!route) return 404
  if (watchToken && !route.takesWatchers && !presents(request, token)) return 403
  return route.isAvailable() ? route : 503
}

/** Opens the operator's port. */
export async function listen(
  routes: Routes,
  { host = '127.0.0.1', port, token, watchToken, load }: ListenOptions,
): Promise<Endpoint> {
  if (!LOOPBACK.test(host) && !token)
    throw new Error(`${host} can be reached from other machines, so it needs a token.`)
  if (watchToken && (!token || isSameSecret(token, watchToken)))
    throw new Error('A watch token needs a token beside it, and has to differ from that.')
  return openPort(routes, { host, port, token: token || undefined, watchToken: watchToken || undefined, load })
}

export async function openPort(routes: Routes, options: PortOptions): Promise<Endpoint> {
  const { host, port, token, watchToken, isPublic, maxConnections, onRequest } = options
  const sockets = new Set<WebSocket>()
  const server = createPageServer(
    routes.pages,
    (request) => (isPublic ? undefined : refusalOf(request, token, watchToken)),
    isPublic,
  )
  if (maxConnections) server.maxConnections = maxConnections
  if (onRequest) server.prependListener('request', onRequest).on('upgrade', onRequest)

  server.on('upgrade', (request, stream, head) => {
    const route = socketFor(request, routes, options)
    stream.on('error', () => stream.destroy())
    if (typeof route === 'number') {
      stream.end(`HTTP/1.1 ${route} ${STATUS_CODES[route]}\r\nConnection: close\r\n\r\n`, () => stream.destroy())
      return
    }
    const upgrader = new WebSocketServer({ noServer: true, maxPayload: route.maxPayload, clientTracking: false })
    upgrader.handleUpgrade(request, stream, head, (socket) => {
      sockets.add(socket.on('close', () => sockets.delete(socket)))
      route.serve(socket, options, request)
    })
  })

  await once(server.listen(port, host), 'listening').catch((error: NodeJS.ErrnoException) => {
    const problem = error.code === 'EADDRINUSE' ? 'is in use' : `cannot be opened (${error.code})`
    throw new Error(`Port ${port} on ${host} ${problem}. Choose another port, or 0 for any free one.`)
  })
  const bound = (server.address() as AddressInfo).port
  return {
    port: bound,
    url: `ws://${isIPv6(host) ? `[${host}]` : host}:${bound}`,
    async close() {
      for (const socket of sockets) socket.terminate()
      await closePageServer(server)
    },
  }
}
