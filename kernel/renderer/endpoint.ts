import { once } from 'node:events'
import { createServer, type IncomingMessage, STATUS_CODES } from 'node:http'
import { type AddressInfo, isIPv6 } from 'node:net'
import { type WebSocket, WebSocketServer } from 'ws'
import { transportOver } from '../../proto/rpc-transport.js'
import type { Limits } from '../limits.js'
import type { RendererService } from './service.js'

export interface ListenOptions {
  /** Default: 127.0.0.1. */
  host?: string
  /** 0 takes any free port. */
  port: number
  /** What renderers have to present. It is required off loopback. */
  token?: string
}

export interface Endpoint {
  readonly port: number
  /** For `connectRenderer`. */
  readonly url: string
  close(): Promise<void>
}

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[?::1\]?)$/i
const ATTACH_MS = 10_000
/** Room for the RPC's own fields around a push. */
const ENVELOPE_BYTES = 4096
/** A renderer that keeps asking without reading is dropped once this many of the largest answers are waiting for it. */
const UNREAD_ANSWERS = 2

/**
 * Any page that the user has open can try a loopback port. It gives itself away by its Origin or, where it has
 * pointed its own name at this machine, by its Host.
 */
function isFromOtherSite({ headers: { host = '', origin } }: IncomingMessage): boolean {
  if (!LOOPBACK.test(host.replace(/:\d+$/, ''))) return true
  return origin !== undefined && origin !== `http://${host}`
}

/** Opens the kernel's port: `@dcl/rpc` over WebSocket, one binary frame to a message. */
export async function listen(renderers: RendererService, limits: Limits, options: ListenOptions): Promise<Endpoint> {
  const { host = '127.0.0.1', port, token } = options
  if (!LOOPBACK.test(host) && !token)
    throw new Error(`${host} can be reached from other machines, so it needs a token.`)
  const sockets = new WebSocketServer({ noServer: true, maxPayload: limits.pushBytes + ENVELOPE_BYTES })
  const server = createServer((request, response) => {
    const isHealth = request.url === '/health'
    response.writeHead(isHealth ? 200 : 426, { 'content-type': 'text/plain' })
    response.end(isHealth ? 'ok\n' : 'This is a scenelink kernel. Connect a renderer over WebSocket.\n')
  })

  function serve(socket: WebSocket): void {
    const mostUnread = UNREAD_ANSWERS * Math.max(limits.stateBytes, limits.fileBytes)
    const transport = transportOver(
      (bytes) => (socket.bufferedAmount > mostUnread ? transport.close() : socket.send(bytes)),
      () => socket.terminate(),
    )
    const deadline = setTimeout(transport.close, ATTACH_MS)
    transport.on('close', () => clearTimeout(deadline))
    socket.on('message', (data: Buffer, isBinary) => (isBinary ? transport.emit('message', data) : transport.close()))
    socket.on('close', transport.close).on('error', transport.close)
    renderers.serve(transport, { token: token || undefined, onAttached: () => clearTimeout(deadline) })
  }

  server.on('upgrade', (request, socket, head) => {
    const refusal = !token && isFromOtherSite(request) ? 403 : renderers.isFull ? 503 : undefined
    socket.on('error', () => socket.destroy())
    if (refusal) socket.end(`HTTP/1.1 ${refusal} ${STATUS_CODES[refusal]}\r\nConnection: close\r\n\r\n`)
    else sockets.handleUpgrade(request, socket, head, serve)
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
      for (const socket of sockets.clients) socket.terminate()
      server.closeAllConnections()
      await new Promise((resolve) => server.close(resolve))
    },
  }
}
