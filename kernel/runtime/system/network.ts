import { z } from 'zod'
import { limitMessage } from '../../limits.js'
import type { SystemFunction } from '../calls.js'
import type { RunSpec } from '../runner.js'
import { allowedUrl, parseHosts } from './hosts.js'
import { fetchWithLimits, type HttpResponse, httpRequest } from './http.js'
import { Socket, type SocketEvent } from './socket.js'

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

/** What `fetch` and `WebSocket` call. The guest keeps one slow call waiting on each socket: `open`, then `read`. */
export function networkModule({ allowedHosts, limits }: RunSpec, ending: AbortSignal): Record<string, SystemFunction> {
  const hosts = parseHosts(allowedHosts)
  const sockets = new Map<number, Socket>()
  // Each fetch has its own controller, since Node 20 keeps a trace in `ending` of every `AbortSignal.any` made from it.
  const fetches = new Set<AbortController>()
  ending.addEventListener('abort', () => {
    for (const socket of sockets.values()) socket.fail('The scene has ended.')
    for (const attempt of fetches) attempt.abort()
  })

  async function fetch(args: unknown): Promise<HttpResponse> {
    ending.throwIfAborted()
    const request = parse(httpRequest, args)
    const attempt = new AbortController()
    fetches.add(attempt)
    return fetchWithLimits(request, hosts, limits, attempt.signal).finally(() => fetches.delete(attempt))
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

  return { fetch: slow(fetch), open: slow(open), read: slow(read), send, close }
}
