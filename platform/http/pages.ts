import { createServer, type IncomingMessage, type OutgoingHttpHeaders, type Server } from 'node:http'
import type { Refusal } from './access.js'

export interface Page {
  /** Default: 200. */
  status?: number
  /** Default: plain text. */
  type?: string
  headers?: OutgoingHttpHeaders
  body: string | Uint8Array
}

export interface PageRoute {
  /** A public page needs no token, and is served under any Host. */
  isPublic?: boolean
  get(request: IncomingMessage): Page | Promise<Page>
}

type Guard = (request: IncomingMessage) => Refusal | undefined

const REQUEST_TIMEOUT_MS = 10_000
const PAGE_HEADERS = {
  'cache-control': 'no-store',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
}

export const pathOf = ({ url = '' }: IncomingMessage): string => url.replace(/\?.*/, '')

async function pageFor(request: IncomingMessage, pages: ReadonlyMap<string, PageRoute>, guard: Guard): Promise<Page> {
  const route = pages.get(pathOf(request))
  const refusal = route?.isPublic ? undefined : guard(request)
  if (refusal) {
    const headers = refusal.status === 401 ? { 'www-authenticate': 'Bearer' } : {}
    return { status: refusal.status, headers, body: `${refusal.reason}\n` }
  }
  if (!route) return { status: 404, body: `This port serves ${[...pages.keys()].join(', ')}.\n` }
  if (request.method !== 'GET' && request.method !== 'HEAD')
    return { status: 405, headers: { allow: 'GET, HEAD' }, body: 'Use GET.\n' }
  return route.get(request)
}

export function createPageServer(pages: ReadonlyMap<string, PageRoute>, guard: Guard): Server {
  const timeouts = { headersTimeout: REQUEST_TIMEOUT_MS, requestTimeout: REQUEST_TIMEOUT_MS }
  return createServer(timeouts, async (request, response) => {
    const page = await pageFor(request, pages, guard).catch(
      (error: Error): Page => ({ status: 500, body: `${error.message}\n` }),
    )
    const { status = 200, type = 'text/plain; charset=utf-8', headers, body } = page
    response.writeHead(status, { ...PAGE_HEADERS, 'content-type': type, ...headers }).end(body)
  })
}

/** Also ends the connections that are open, except those that were upgraded. */
export async function closePageServer(server: Server): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve))
  server.closeAllConnections()
  await closed
}
