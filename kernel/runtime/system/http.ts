import * as z from 'zod'
import { readBody } from '../../../platform/http/requests.js'
import { type Limits, limitMessage } from '../../limits.js'
import { parseUrl } from './hosts.js'

export const httpRequest = z.object({
  url: z.string(),
  method: z.string().default('GET'),
  headers: z.record(z.string(), z.coerce.string()).default({}),
  body: z.union([z.string(), z.instanceof(Uint8Array<ArrayBuffer>)], 'must be text or bytes').nullish(),
  redirect: z.enum(['follow', 'error', 'manual']).default('follow'),
  /** In milliseconds. Decentraland's own option, which can only shorten the limit `networkMs`. */
  timeout: z.number().nonnegative().optional(),
})

export type HttpRequest = z.output<typeof httpRequest>

export interface HttpResponse extends Pick<Response, 'url' | 'redirected' | 'status' | 'statusText'> {
  headers: [string, string][]
  body: string
}

/** One request of a fetch. `from` is the address that has redirected to it. */
export interface Hop extends Pick<HttpRequest, 'method' | 'body'> {
  url: URL
  from: URL | undefined
  headers: Headers
  signal: AbortSignal
}

/** Follows no redirect, and rejects if the scene may not reach the address. */
export type Send = (hop: Hop) => Promise<Response>

export const IDENTITY_HEADERS = 'x-identity-'
const REDIRECTS = [301, 302, 303, 307, 308]
const CREDENTIALS = ['authorization', 'cookie', 'proxy-authorization']

export async function fetchWithLimits(
  request: HttpRequest,
  send: Send,
  limits: Limits,
  cancel: AbortSignal,
): Promise<HttpResponse> {
  const ms = Math.min(request.timeout || limits.networkMs, limits.networkMs)
  const why = ms < limits.networkMs ? `its timeout is ${ms} ms` : limitMessage(limits, 'networkMs')
  const timeout = AbortSignal.timeout(Math.ceil(ms))
  return follow(request, send, limits, AbortSignal.any([cancel, timeout])).catch((error) => {
    // This must refer to `timeout`: Node 20 collects one that only `any` holds, and then it never fires.
    if (timeout.aborted) throw new Error(`The request took too long: ${why}.`)
    throw error.cause ? new Error(`The request failed (${error.cause.code ?? error.cause.message}).`) : error
  })
}

/** Redirects are followed here and not by Node, so that each address is checked before it is reached. */
async function follow(request: HttpRequest, send: Send, limits: Limits, signal: AbortSignal): Promise<HttpResponse> {
  let url = parseUrl('http', request.url)
  let from: URL | undefined
  let { body } = request
  let method = request.method.toUpperCase()
  const headers = new Headers(request.headers)
  // A Host header could name another site behind the allowed address.
  headers.delete('host')

  for (let redirects = 0; ; redirects++) {
    const response = await send({ url, from, method, headers, body, signal })
    const { status, statusText } = response
    const location = REDIRECTS.includes(status) ? response.headers.get('location') : null
    if (location === null || request.redirect === 'manual') {
      const text = await readBody(response, limits.networkBytes)
      if (text === undefined) throw new Error(`The response is too large: ${limitMessage(limits, 'networkBytes')}.`)
      const redirected = redirects > 0
      return { url: url.href, redirected, status, statusText, headers: [...response.headers], body: text }
    }

    await response.body?.cancel()
    if (request.redirect === 'error') throw new Error(`${url.host} redirects, and the request forbids that.`)
    if (redirects >= limits.redirects)
      throw new Error(`There are too many redirects: ${limitMessage(limits, 'redirects')}.`)
    const next = parseUrl('http', location, url)
    for (const name of next.origin === url.origin ? [] : [...headers.keys()])
      if (CREDENTIALS.includes(name) || name.startsWith(IDENTITY_HEADERS)) headers.delete(name)
    if (status === 303 ? method !== 'HEAD' : status < 303 && method === 'POST') {
      method = 'GET'
      body = undefined
      for (const name of [...headers.keys()]) if (name.startsWith('content-')) headers.delete(name)
    }
    from = url
    url = next
  }
}
