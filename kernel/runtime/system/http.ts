import { z } from 'zod'
import { type Limits, limitMessage } from '../../limits.js'
import { type AllowedHost, allowedUrl } from './hosts.js'

export const httpRequest = z.object({
  url: z.string(),
  method: z.string().default('GET'),
  headers: z.record(z.string(), z.coerce.string()).default({}),
  body: z.union([z.string(), z.instanceof(Uint8Array<ArrayBuffer>)], 'must be text or bytes').nullish(),
  redirect: z.enum(['follow', 'error', 'manual']).default('follow'),
  /** Milliseconds. It is Decentraland's own option, and can only shorten the limit. */
  timeout: z.number().nonnegative().optional(),
})

type HttpRequest = z.output<typeof httpRequest>

export interface HttpResponse {
  url: string
  redirected: boolean
  status: number
  statusText: string
  headers: [string, string][]
  body: string
}

const REDIRECTS = [301, 302, 303, 307, 308]
const CREDENTIALS = ['authorization', 'cookie', 'proxy-authorization']

/** One `fetch`, bounded in time and size. */
export async function fetchWithLimits(
  request: HttpRequest,
  hosts: AllowedHost[],
  limits: Limits,
  ending: AbortSignal,
): Promise<HttpResponse> {
  const isOwnTimeout = !!request.timeout && request.timeout < limits.networkMs
  const why = isOwnTimeout ? `its timeout is ${request.timeout} ms` : limitMessage(limits, 'networkMs')
  const attempt = new AbortController()
  const abort = (): void => attempt.abort(new Error(`The request took too long: ${why}.`))
  const timer = setTimeout(abort, isOwnTimeout ? request.timeout : limits.networkMs)
  ending.addEventListener('abort', abort)
  try {
    return await follow(request, hosts, limits, attempt.signal)
  } catch (error) {
    const cause = (error as { cause?: NodeJS.ErrnoException }).cause
    throw cause ? new Error(`The request failed (${cause.code ?? cause.message}).`) : error
  } finally {
    clearTimeout(timer)
    ending.removeEventListener('abort', abort)
    // Lets go of any body that was not read to its end.
    attempt.abort()
  }
}

/** Redirects are followed here and not by Node, so that each address is checked before it is reached. */
async function follow(
  request: HttpRequest,
  hosts: AllowedHost[],
  limits: Limits,
  signal: AbortSignal,
): Promise<HttpResponse> {
  let url = allowedUrl(hosts, 'http', request.url)
  let { body } = request
  let method = request.method.toUpperCase()
  const headers = new Headers(request.headers)
  // It would name another site behind the same address.
  headers.delete('host')

  for (let redirects = 0; ; redirects++) {
    const response = await fetch(url, { method, headers, body, signal, redirect: 'manual' })
    const { status, statusText } = response
    const location = REDIRECTS.includes(status) ? response.headers.get('location') : null
    if (location === null || request.redirect === 'manual') {
      const text = await readBody(response, limits)
      return {
        url: url.href,
        redirected: redirects > 0,
        status,
        statusText,
        headers: [...response.headers],
        body: text,
      }
    }

    await response.body?.cancel()
    if (request.redirect === 'error') throw new Error(`${url.host} redirects, and the request forbids that.`)
    if (redirects >= limits.redirects)
      throw new Error(`There are too many redirects: ${limitMessage(limits, 'redirects')}.`)
    const next = allowedUrl(hosts, 'http', location, url)
    if (next.origin !== url.origin) for (const name of CREDENTIALS) headers.delete(name)
    if (status === 303 ? method !== 'HEAD' : status < 303 && method === 'POST') {
      method = 'GET'
      body = undefined
      for (const name of [...headers.keys()]) if (name.startsWith('content-')) headers.delete(name)
    }
    url = next
  }
}

/** The bytes are counted as they are unpacked, whatever length the server announced. */
async function readBody(response: Response, limits: Limits): Promise<string> {
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of response.body ?? []) {
    size += chunk.length
    if (size > limits.networkBytes)
      throw new Error(`The response is too large: ${limitMessage(limits, 'networkBytes')}.`)
    chunks.push(chunk)
  }
  return new TextDecoder().decode(Buffer.concat(chunks))
}
