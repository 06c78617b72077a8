import { once } from 'node:events'
import * as z from 'zod'
import type { StandInRequest, StandInResponse } from '../../../proto/generated/scenelink/testing.js'
import { limitMessage } from '../../limits.js'
import type { SystemFunction, SystemModules } from '../calls.js'
import type { RunSpec } from '../runner.js'
import { allowedUrl, parseHosts, parseUrl } from './hosts.js'
import { fetchWithLimits, type Hop, type HttpRequest, type HttpResponse, httpRequest } from './http.js'
import { signerFor } from './signing.js'
import { Socket, type SocketEvent } from './socket.js'

type StandIn = (request: StandInRequest) => Promise<StandInResponse>

const signing = z.object({ url: z.string(), init: httpRequest.omit({ url: true }).nullish() })
const socketId = z.object({ id: z.number() })
const opening = socketId.extend({ url: z.string(), protocols: z.array(z.string()) })
const sending = socketId.extend({ data: z.union([z.string(), z.instanceof(Uint8Array)]) })
const closing = socketId.extend({ code: z.number().optional(), reason: z.string() })

function parse<T>(schema: z.ZodType<T>, args: unknown): T {
  const { data, error } = schema.safeParse(args)
  const [issue] = error?.issues ?? []
  if (issue) throw new Error(`"${issue.path.join('.')}" is wrong: ${issue.message}.`)
  return data as T
}

function slow(call: (args: unknown) => Promise<unknown>): SystemFunction {
  return Object.assign(call, { isSlow: true })
}

function fetching(call: (args: unknown) => Promise<unknown>): SystemFunction {
  return Object.assign(slow(call), { isFetch: true })
}

/** A test's answer to a request, if it has one. */
async function askStandIn(
  standIn: StandIn,
  { url, method, headers, body, signal }: Hop,
): Promise<Response | undefined> {
  const sent = [...headers].map(([name, value]) => ({ name, value }))
  const asking = standIn({ url: url.href, method, headers: sent, body: body ? Buffer.from(body) : undefined })
  const answer = await Promise.race([asking, once(signal, 'abort').then(() => Promise.reject(signal.reason))])
  if (answer.status === 0) return undefined
  const { status, statusText } = answer
  const received = answer.headers.map(({ name, value }): [string, string] => [name, value])
  return new Response(answer.body as Uint8Array<ArrayBuffer> | undefined, { status, statusText, headers: received })
}

/**
 * `network` is what `fetch` and `WebSocket` call. The guest keeps one slow call waiting on each socket: `open`, then
 * `read`. `signedFetch` is `~system/SignedFetch`.
 */
export function networkModules(
  spec: RunSpec,
  ending: AbortSignal,
  standIn: StandIn | undefined,
): Record<'network' | 'signedFetch', SystemModules[string]> {
  const { allowedHosts, limits } = spec
  const sign = signerFor(spec)
  const hosts = parseHosts(allowedHosts)
  const sockets = new Map<number, Socket>()
  // Each fetch has its own controller, since Node 20 keeps a trace in `ending` of every `AbortSignal.any` made from it.
  const fetches = new Set<AbortController>()
  ending.addEventListener('abort', () => {
    for (const socket of sockets.values()) socket.fail('The scene has ended.')
    for (const attempt of fetches) attempt.abort()
  })

  async function sendHop(hop: Hop): Promise<Response> {
    const { url, from, ...init } = hop
    const answer = standIn && (await askStandIn(standIn, hop))
    return answer ?? fetch(allowedUrl(hosts, 'http', url.href, from), { ...init, redirect: 'manual' })
  }

  async function request(given: HttpRequest): Promise<HttpResponse> {
    ending.throwIfAborted()
    const attempt = new AbortController()
    fetches.add(attempt)
    return fetchWithLimits(given, sendHop, limits, attempt.signal).finally(() => fetches.delete(attempt))
  }

  /** A test may answer for any host. `getHeaders` also signs for a WebSocket. */
  function signed(args: unknown): HttpRequest {
    const { url, init } = parse(signing, args)
    const unsigned = parse(httpRequest, { ...init, url })
    const scheme = /^wss?:/i.test(url) ? 'ws' : 'http'
    return { ...unsigned, headers: sign(standIn ? parseUrl(scheme, url) : allowedUrl(hosts, scheme, url), unsigned) }
  }

  async function signedFetch(args: unknown): Promise<object> {
    const { status, statusText, headers, body } = await request(signed(args))
    return { ok: status >= 200 && status < 300, status, statusText, headers: Object.fromEntries(headers), body }
  }

  async function open(args: unknown): Promise<SocketEvent[]> {
    ending.throwIfAborted()
    const { id, url, protocols } = parse(opening, args)
    if (sockets.has(id) || sockets.size >= limits.connections)
      throw new Error(`Too many connections are open: ${limitMessage(limits, 'connections')}.`)
    sockets.set(id, new Socket(allowedUrl(hosts, 'ws', url), protocols, limits))
    return read(args)
  }

  async function read(args: unknown): Promise<SocketEvent[]> {
    const { id } = parse(socketId, args)
    const events = await sockets.get(id)?.take()
    if (!events) throw new Error('The socket is closed.')
    if (events.some(({ type }) => type === 'close')) sockets.delete(id)
    return events
  }

  function send(args: unknown): void {
    const { id, data } = parse(sending, args)
    sockets.get(id)?.send(data)
  }

  function close(args: unknown): void {
    const { id, code, reason } = parse(closing, args)
    sockets.get(id)?.close(code, reason)
  }

  return {
    network: {
      fetch: fetching(async (args) => request(parse(httpRequest, args))),
      open: slow(open),
      read: slow(read),
      send,
      close,
    },
    signedFetch: {
      signedFetch: fetching(signedFetch),
      // Slow, so that the limit `connections` bounds the signatures of a tick.
      getHeaders: fetching(async (args) => ({ headers: signed(args).headers })),
    },
  }
}
