import { once } from 'node:events'
import {
  createServer,
  type IncomingMessage,
  type OutgoingHttpHeaders,
  type Server,
  type ServerResponse,
} from 'node:http'
import { pipeline } from 'node:stream/promises'
import type { Refusal } from './access.js'

export interface Page {
  /** Default: 200. */
  status?: number
  /** Default: plain text. */
  type?: string
  headers?: OutgoingHttpHeaders
  /** Pieces are asked for as the client reads them, and not at all for HEAD. If that throws, the connection is cut. */
  body: string | Uint8Array | AsyncIterable<Uint8Array>
}

export type Answer = (request: IncomingMessage, response: ServerResponse) => Page | Promise<Page>

/** A route whose path ends in `/*` takes every name in that folder. */
export interface PageRoute {
  /** A public page needs no token, and is served under any Host. */
  isPublic?: boolean
  /** Any site may read the answers (CORS). */
  isCrossOrigin?: boolean
  get?: Answer
  post?: Answer
}

type Guard = (request: IncomingMessage) => Refusal | undefined

const REQUEST_TIMEOUT_MS = 10_000
const PAGE_HEADERS = {
  'cache-control': 'no-store',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
}
const CROSS_ORIGIN_HEADERS = {
  'access-control-allow-origin': '*',
  'access-control-expose-headers': '*',
  'cross-origin-resource-policy': 'cross-origin',
}
const PREFLIGHT_HEADERS = {
  'access-control-allow-headers': '*',
  'access-control-allow-private-network': 'true',
  'access-control-max-age': String(86_400),
}

export const pathOf = ({ url = '' }: IncomingMessage): string => url.replace(/\?.*/, '')

async function pageFor(route: PageRoute, request: IncomingMessage, response: ServerResponse): Promise<Page> {
  const { method } = request
  const allow = [route.get && 'GET, HEAD', route.post && 'POST'].filter(Boolean).join(', ')
  if (method === 'OPTIONS' && route.isCrossOrigin)
    return { status: 204, headers: { ...PREFLIGHT_HEADERS, 'access-control-allow-methods': allow }, body: '' }
  const answer = method === 'POST' ? route.post : method === 'GET' || method === 'HEAD' ? route.get : undefined
  return (
    answer?.(request, response) ?? { status: 405, headers: { allow }, body: `Use ${route.get ? 'GET' : 'POST'}.\n` }
  )
}

function refusalPage({ status, reason }: Refusal): Page {
  return { status, headers: status === 401 ? { 'www-authenticate': 'Bearer' } : {}, body: `${reason}\n` }
}

function send(page: Page, isCrossOrigin: boolean, response: ServerResponse): void {
  const { status = 200, type = 'text/plain; charset=utf-8', headers, body } = page
  const access = isCrossOrigin ? CROSS_ORIGIN_HEADERS : {}
  response.writeHead(status, { ...PAGE_HEADERS, ...access, 'content-type': type, ...headers })
  if (typeof body === 'string' || body instanceof Uint8Array) response.end(body)
  else if (response.req.method === 'HEAD') response.end()
  // On a failure `pipeline` cuts the connection, which is all that a client can still be told.
  else pipeline(body, response).catch(() => {})
}

/** On a port that `isPublic`, any site may also read a 404, so that an explorer in a browser can tell it from a fault. */
export function createPageServer(pages: ReadonlyMap<string, PageRoute>, guard: Guard, isPublic = false): Server {
  const timeouts = { headersTimeout: REQUEST_TIMEOUT_MS, requestTimeout: REQUEST_TIMEOUT_MS }
  return createServer(timeouts, async (request, response) => {
    // A pipelined request waits its turn. Until then its response would not even notice that the client has gone.
    if (!response.socket) await once(response, 'socket')
    const path = pathOf(request)
    const route = pages.get(path) ?? pages.get(`${path.slice(0, path.lastIndexOf('/'))}/*`)
    const refusal = route?.isPublic ? undefined : guard(request)
    if (refusal) return send(refusalPage(refusal), false, response)
    if (!route)
      return send({ status: 404, body: `This port serves ${[...pages.keys()].join(', ')}.\n` }, isPublic, response)
    const page = await pageFor(route, request, response).catch(
      (error: Error): Page => ({ status: 500, body: `${error.message}\n` }),
    )
    send(page, route.isCrossOrigin ?? false, response)
  })
}

/** Also ends the connections that are open, except those that were upgraded. */
export async function closePageServer(server: Server): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve))
  server.closeAllConnections()
  await closed
}
