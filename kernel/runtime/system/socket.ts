import { WebSocket } from 'ws'
import { type Limits, limitMessage } from '../../limits.js'

export type SocketEvent =
  | { type: 'open'; protocol: string }
  | { type: 'message'; data: string | Uint8Array }
  | { type: 'error'; message: string }
  | { type: 'close'; code: number; reason: string; wasClean: boolean }

const ABNORMAL_CLOSURE = 1006
/** The bytes that each queued message is charged on top of its data. */
const MESSAGE_OVERHEAD = 128

/** The host's end of a scene's WebSocket. It stops reading while the scene has much to catch up on. */
export class Socket {
  private readonly socket: WebSocket
  private readonly opening: NodeJS.Timeout
  private readonly events: SocketEvent[] = []
  private heldBytes = 0
  private hasFailed = false
  private wake: (() => void) | undefined

  constructor(
    url: URL,
    protocols: string[],
    private readonly limits: Limits,
  ) {
    const socket = new WebSocket(url, protocols, {
      maxPayload: limits.networkBytes,
      perMessageDeflate: false,
      followRedirects: false,
      // Answering pings would queue without bound for a server that never reads.
      autoPong: false,
    })
    this.socket = socket
    this.opening = setTimeout(
      () => this.fail(`It took too long to open: ${limitMessage(limits, 'networkMs')}.`),
      limits.networkMs,
    )

    socket.on('open', () => {
      clearTimeout(this.opening)
      this.add({ type: 'open', protocol: socket.protocol })
    })
    socket.on('ping', (data) => socket.bufferedAmount < limits.networkBytes && socket.pong(data))
    socket.on('message', (data: Buffer, isBinary) => {
      this.heldBytes += data.length + MESSAGE_OVERHEAD
      if (this.heldBytes > limits.networkBytes) socket.pause()
      this.add({ type: 'message', data: isBinary ? data : data.toString() })
    })
    socket.on('error', ({ code, message }: NodeJS.ErrnoException) => {
      if (code !== 'WS_ERR_UNSUPPORTED_MESSAGE_LENGTH') this.fail(message || String(code))
      else this.fail(`A message is too large: ${limitMessage(limits, 'networkBytes')}.`)
    })
    socket.on('close', (code, reason) => {
      clearTimeout(this.opening)
      this.add({ type: 'close', code, reason: reason.toString(), wasClean: code !== ABNORMAL_CLOSURE })
    })
  }

  async take(): Promise<SocketEvent[]> {
    if (this.wake) throw new Error('The socket is already being read.')
    if (this.events.length === 0) {
      await new Promise<void>((resolve) => {
        this.wake = resolve
      })
    }
    this.wake = undefined
    this.heldBytes = 0
    this.socket.resume()
    return this.events.splice(0)
  }

  send(data: string | Uint8Array): void {
    const { socket, limits } = this
    if (socket.readyState !== WebSocket.OPEN) return
    if (socket.bufferedAmount + Buffer.byteLength(data) <= limits.networkBytes) socket.send(data)
    else this.fail(`Too much is waiting to be sent: ${limitMessage(limits, 'networkBytes')}.`)
  }

  close(code: number | undefined, reason: string): void {
    try {
      this.socket.close(code, reason)
    } catch (error) {
      this.fail((error as Error).message)
    }
  }

  fail(message: string): void {
    if (this.hasFailed) return
    this.hasFailed = true
    this.add({ type: 'error', message })
    this.socket.terminate()
  }

  private add(event: SocketEvent): void {
    this.events.push(event)
    this.wake?.()
  }
}
