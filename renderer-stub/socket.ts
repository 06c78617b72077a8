import type { Transport } from '@dcl/rpc'
import { transportOver } from '../platform/rpc-transport.js'

const OPEN_MS = 10_000
/** By the HTTP status of a refused upgrade, which only Node can read. */
const REFUSALS: Record<string, string | undefined> = {
  401: 'answers 401: the token is missing or wrong',
  503: 'answers 503, as a kernel does when its limit "renderers" is reached',
}

/** Uses the browser's WebSocket in a page, and the `ws` package in Node, since Node 20 has no WebSocket. */
async function createSocket(url: string): Promise<WebSocket> {
  if (globalThis.process?.versions?.node === undefined) return new WebSocket(url)
  const { WebSocket: NodeSocket } = await import('ws')
  // The first pull holds the whole world, which can exceed the default `maxPayload`. 0 means no limit.
  return new NodeSocket(url, { maxPayload: 0 }) as unknown as WebSocket
}

export async function openSocket(url: string): Promise<Transport> {
  if (!/^(ws|http)s?:\/\//.test(url))
    throw new Error(`"${url}" is no address of a kernel. Use one such as ws://127.0.0.1:7800.`)
  const socket = await createSocket(url.replace(/^http/, 'ws'))
  socket.binaryType = 'arraybuffer'
  const transport = transportOver(
    (bytes) => socket.send(bytes as Uint8Array<ArrayBuffer>),
    () => socket.close(),
  )
  socket.onmessage = ({ data }) => transport.emit('message', new Uint8Array(data))
  socket.onclose = transport.close

  const deadline = setTimeout(() => socket.close(), OPEN_MS)
  await new Promise((resolve, reject) => {
    socket.onopen = resolve
    socket.onerror = (event) => {
      const cause = (event as Partial<ErrorEvent>).message || 'the connection failed'
      const shown = url.replace(/\?.*/, '')
      const known = REFUSALS[/response: (\d+)$/.exec(cause)?.[1] ?? '']
      reject(new Error(known ? `${shown} ${known}.` : `There is no kernel at ${shown}: ${cause}.`))
    }
  }).finally(() => clearTimeout(deadline))
  return transport
}
