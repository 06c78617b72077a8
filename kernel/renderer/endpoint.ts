import { once } from 'node:events'
import { createServer, type IncomingMessage, STATUS_CODES } from 'node:http'
import { type AddressInfo, isIPv6 } from 'node:net'
import { type WebSocket, WebSocketServer } from 'ws'
import { LOOPBACK, refusalOf } from '../../pulse/monitoring/access.js'
import type { Page, Routes, SocketRoute } from './routes.js'

export interface ListenOptions {
  /** Default: 127.0.0.1. */
  host?: string
  /** 0 takes any free port. */
  port: number
  /** What every client has to present, except for `/health`. It is required off loopback. */
  token?: string
}

export interface Endpoint {
  readonly port: number
  /** For `connectRenderer`. */
  readonly url: string
  close(): Promise<void>
}

const PAGE_HEADERS = {
  'cache-control': 'no-store',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
}

const pathOf = ({ url = '' }: IncomingMessage): string => url.replace(/\?.*/, '')

async function pageFor(request: IncomingMessage, { pages }: Routes, token: string | undefined): Promise<Page> {
  const route = pages.get(pathOf(request))
  const refusal = route?.isPublic ? undefined : refusalOf(request, token)
  if (refusal) {
    const headers = refusal.status === 401 ? { 'www-authenticate': 'Bearer' } : {}
    return { status: refusal.status, headers, body: `${refusal.reason}\n` }
  }
  if (!route) return { status: 404, body: `This scenelink kernel serves ${[...pages.keys()].join(', ')}.\n` }
  if (request.method !== 'GET' && request.method !== 'HEAD')
    return { status: 405, headers: { allow: 'GET, HEAD' }, body: 'Use GET.\n' }
  return route.get(request)
}

/** The route that takes an upgrade, or the status that refuses it. */
function socketFor(request: IncomingMessage, { sockets }: Routes, token: string | undefined): SocketRoute | number {
  const route = sockets.get(pathOf(request))
  const refusal = token && route?.checksToken ? undefined : refusalOf(request, token)
  if (refusal) return refusal.status
  if (!route) return 404
  return route.isAvailable() ? route : 503
}

/** Opens the kernel's port. */
export async function listen(routes: Routes, options: ListenOptions): Promise<Endpoint> {
  const { host = '127.0.0.1', port } = options
  const token = options.token || undefined
  if (!LOOPBACK.test(host) && !token)
    throw new Error(`${host} can be reached from other machines, so it needs a token.`)
  const sockets = new Set<WebSocket>()

  const server = createServer(async (request, response) => {
    const page = await pageFor(request, routes, token).catch(
      (error: Error): Page => ({ status: 500, body: `${error.message}\n` }),
    )
    const { status = 200, type = 'text/plain; charset=utf-8', headers, body } = page
    response.writeHead(status, { ...PAGE_HEADERS, 'content-type': type, ...headers }).end(body)
  })

  server.on('upgrade', (request, stream, head) => {
    const route = socketFor(request, routes, token)
    stream.on('error', () => stream.destroy())
    if (typeof route === 'number') {
      stream.end(`HTTP/1.1 ${route} ${STATUS_CODES[route]}\r\nConnection: close\r\n\r\n`, () => stream.destroy())
      return
    }
    const upgrader = new WebSocketServer({ noServer: true, maxPayload: route.maxPayload, clientTracking: false })
    upgrader.handleUpgrade(request, stream, head, (socket) => {
      sockets.add(socket.on('close', () => sockets.delete(socket)))
      route.serve(socket, token)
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
      server.closeAllConnections()
      await new Promise((resolve) => server.close(resolve))
    },
  }
}
