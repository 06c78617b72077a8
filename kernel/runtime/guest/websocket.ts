// The part of the WebSocket API that ADR-133 lists, with binary messages and listeners, which multiplayer clients use.
import { NETWORK } from '../bridge.js'
import type { SocketEvent } from '../system/socket.js'
import { guarded } from './console.js'
import { request } from './host.js'

type Listener = (event: object) => void

const STATES = { CONNECTING: 0, OPEN: 1, CLOSING: 2, CLOSED: 3 }
const LOST: SocketEvent = { type: 'close', code: 1006, reason: '', wasClean: false }
let lastId = 0

export class WebSocket {
  readonly url: string
  readonly bufferedAmount = 0
  readonly extensions = ''
  binaryType = 'arraybuffer'
  protocol = ''
  readyState = STATES.CONNECTING
  onopen: Listener | null = null
  onmessage: Listener | null = null
  onerror: Listener | null = null
  onclose: Listener | null = null
  readonly #id = ++lastId
  readonly #listeners = new Map<string, Set<Listener>>()

  constructor(url: string, protocols?: string | string[]) {
    this.url = String(url)
    void this.#listen([protocols ?? []].flat())
  }

  addEventListener(type: string, listener: Listener): void {
    this.#listeners.set(type, (this.#listeners.get(type) ?? new Set<Listener>()).add(listener))
  }

  removeEventListener(type: string, listener: Listener): void {
    this.#listeners.get(type)?.delete(listener)
  }

  send(message: unknown): void {
    if (this.readyState === STATES.CONNECTING) throw new Error('The WebSocket is not open yet. Send in onopen.')
    if (this.readyState !== STATES.OPEN) return
    const bytes = message instanceof ArrayBuffer ? new Uint8Array(message) : message
    const data = ArrayBuffer.isView(bytes) ? bytes : String(message)
    request(NETWORK, 'send', { id: this.#id, data }).catch((error) => this.#fail(error))
  }

  close(code?: number, reason = ''): void {
    if (this.readyState >= STATES.CLOSING) return
    this.readyState = STATES.CLOSING
    request(NETWORK, 'close', { id: this.#id, code, reason }).catch(() => {})
  }

  async #listen(protocols: string[]): Promise<void> {
    let reading = request<SocketEvent[]>(NETWORK, 'open', { id: this.#id, url: this.url, protocols })
    while (this.readyState !== STATES.CLOSED) {
      const events = await reading.catch((error) => {
        this.#fail(error)
        return [LOST]
      })
      // The next read starts before the listeners run, so that they cannot use up this socket's share of `connections`.
      if (!events.some(({ type }) => type === 'close')) reading = request(NETWORK, 'read', { id: this.#id })
      for (const event of events) this.#dispatch(event)
    }
  }

  /** A message that cannot be sent ends the socket, so that later messages do not arrive without it. */
  #fail({ message }: Error): void {
    if (this.readyState >= STATES.CLOSING) return
    this.close()
    this.#dispatch({ type: 'error', message })
  }

  #dispatch(event: SocketEvent): void {
    if (event.type === 'close') this.readyState = STATES.CLOSED
    if (event.type === 'open') {
      if (this.readyState !== STATES.CONNECTING) return
      this.readyState = STATES.OPEN
      this.protocol = event.protocol
    }
    // Copied, since in V8 the buffer is an object of the host.
    const binary = event.type === 'message' && typeof event.data !== 'string' && { data: event.data.slice().buffer }
    const given = { ...event, ...binary, target: this }
    for (const listener of [this[`on${event.type}`], ...(this.#listeners.get(event.type) ?? [])]) {
      guarded(() => listener?.call(this, given))
    }
  }
}

Object.assign(WebSocket, STATES)
Object.assign(WebSocket.prototype, STATES)
