// A script in an explorer has no timers that all explorers share, and the plainest of WebSockets. docs/explorers.md
// lists what each one lacks.
import { PLAY_PATH, proofPath } from '../../pulse/protocol/auth-chain.js'
import {
  encodeFields,
  FIELD,
  type FieldWriter,
  REPLY,
  REQUEST,
  type Reply,
  readMessage,
  readReply,
  writeMessage,
} from './frames.js'

declare const require: (name: '~system/SignedFetch') => {
  getHeaders(request: { url: string; init: object }): Promise<{ headers: Record<string, string> }>
}

/** This many updates may be on their way, so that a long round trip does not slow their rate. */
const WINDOW = 4
/** The kernel answers a wait every 10 s, also without news. */
const SILENCE_SECONDS = 25
const FIRST_RETRY_SECONDS = 0.5
const LONGEST_RETRY_SECONDS = 15
/** A longer frame means that the explorer stood still, which says nothing about the kernel. */
const LONGEST_FRAME_SECONDS = 1
/** What a piece's own envelope takes of a frame. */
const PIECE_OVERHEAD = 8

/** Why there is no connection: a `Goodbye` of the kernel, `lost`, or `unsupported` if the runtime lacks what it takes. */
export interface Loss {
  code: string
  reason: string
}

export interface Welcome {
  player: string
  session: string
  frameBytes: number
  messageBytes: number
  pendingMessages: number
  textBytes: number
}

export interface LineUser {
  /** Writes the fields of `Login` beside the proof and the session. */
  writeLogin: FieldWriter
  /** A login has succeeded. Nothing of an earlier connection holds any more. */
  onWelcome(welcome: Welcome): void
  onReply(reply: Reply): void
  /** Called for each connection that ends, and for each attempt that fails. */
  onLoss(loss: Loss): void
}

export interface KernelAddress {
  scheme: string
  /** The host and path, as a proof names them. */
  name: string
}

/** Absent if this is no address of a players' port. */
export function parseKernelAddress(address: string): KernelAddress | undefined {
  const [, secure, host, path = ''] = /^(?:ws|http)(s?):\/\/([^\s/?#@]+)((?:\/[^\s/?#]+)*)\/*$/i.exec(address) ?? []
  if (!host) return undefined
  const defaultPort = secure ? /:443$/ : /:80$/
  return { scheme: secure ? 'wss' : 'ws', name: host.toLowerCase().replace(defaultPort, '') + path }
}

/** A connection to a players' port as the explorer's player, which logs in again by itself. `tick` drives it. */
export class ExplorerLine {
  /** Set while the player is logged in. */
  welcome: Welcome | undefined
  private socket: WebSocket | undefined
  /** What has happened on the socket since the last tick, so that the user is called only inside `tick`. */
  private arrived: (Reply | Loss)[] = []
  private pieces: Uint8Array[] = []
  private session = ''
  private silentSeconds = 0
  private retrySeconds = 0
  private failures = 0

  constructor(
    private readonly address: KernelAddress,
    private readonly user: LineUser,
  ) {}

  tick(dt: number): void {
    const seconds = Math.min(dt, LONGEST_FRAME_SECONDS)
    this.silentSeconds += seconds
    this.retrySeconds -= seconds
    for (let event = this.arrived.shift(); event; event = this.arrived.shift()) this.take(event)
    if (!this.socket && this.retrySeconds <= 0) this.dial()
    else if (this.socket && this.silentSeconds > SILENCE_SECONDS) this.lose(lost('The kernel does not answer.'))
  }

  /** Sends a request, unless nobody is logged in. With `wantsReply` the kernel answers it. */
  send(field: number, write: FieldWriter, wantsReply = false): void {
    if (!this.welcome) return
    const bytes = encodeRequest(field, write, wantsReply)
    const size = this.welcome.frameBytes - PIECE_OVERHEAD
    if (bytes.length <= size) this.transmit(bytes)
    else
      for (let at = 0; at < bytes.length; at += size) {
        const kind = at + size < bytes.length ? REQUEST.piece : REQUEST.lastPiece
        this.transmit(encodeFields((pbf) => pbf.writeBytesField(kind, bytes.subarray(at, at + size))))
      }
  }

  /** Ends the connection. The next `tick` would open another. */
  close(): void {
    const { socket } = this
    this.socket = undefined
    this.welcome = undefined
    this.arrived = []
    this.pieces = []
    try {
      socket?.close()
    } catch {
      // Some explorers throw for a socket that never opened.
    }
  }

  private dial(): void {
    const { scheme, name } = this.address
    this.silentSeconds = 0
    try {
      this.socket = new WebSocket(`${scheme}://${name}${PLAY_PATH}`)
    } catch (error) {
      this.lose({ code: 'unsupported', reason: `This runtime opens no WebSocket to ${name}: ${textOf(error)}` })
      return
    }
    const { socket } = this
    socket.binaryType = 'arraybuffer'
    socket.onopen = () => socket === this.socket && this.transmit(encodeRequest(REQUEST.hello, () => {}, true))
    socket.onmessage = ({ data }) => socket === this.socket && this.receive(data)
    // The desktop explorer reports a failed connection by `onerror` alone.
    socket.onclose = socket.onerror = () =>
      socket === this.socket && this.arrived.push(lost(`${name} is out of reach.`))
  }

  /** An explorer gives a frame as an ArrayBuffer, a Uint8Array or an array of numbers. */
  private receive(data: ArrayBuffer): void {
    this.silentSeconds = 0
    try {
      const reply = readReply(new Uint8Array(data))
      if (reply.field === REPLY.piece || reply.field === REPLY.lastPiece) this.pieces.push(reply.bytes)
      if (reply.field === REPLY.lastPiece) this.arrived.push(readReply(concatenate(this.pieces.splice(0))))
      else if (reply.field === REPLY.challenge) void this.logIn(reply.bytes)
      else if (reply.field !== REPLY.piece) this.arrived.push(reply)
    } catch {
      this.arrived.push(NO_KERNEL)
    }
  }

  private async logIn(challenge: Uint8Array): Promise<void> {
    const { socket, address } = this
    try {
      const { nonce } = readMessage(challenge, { nonce: [1, FIELD.string, ''] })
      // The nonce becomes part of what the wallet signs, so the kernel must not be free to choose any text.
      if (!/^[0-9a-f]{32}$/.test(nonce)) throw new Error('the challenge is not one')
      const url = `https://${address.name.split('/')[0]}/${proofPath(address.name, nonce)}`
      const { headers } = await require('~system/SignedFetch').getHeaders({ url, init: { method: 'GET', headers: {} } })
      const write: FieldWriter = (pbf) => {
        pbf.writeStringField(1, address.name)
        pbf.writeStringField(2, JSON.stringify(headers))
        pbf.writeStringField(4, this.session)
        this.user.writeLogin(pbf)
      }
      if (socket === this.socket) this.transmit(encodeRequest(REQUEST.login, write, true))
    } catch (error) {
      const reason = `The player's wallet cannot be proven: ${textOf(error)}`
      if (socket === this.socket) this.arrived.push({ code: 'unsupported', reason })
    }
  }

  private take(event: Reply | Loss): void {
    if ('code' in event) {
      this.lose(event)
    } else if (event.field === REPLY.goodbye) {
      this.lose(readMessage<Loss>(event.bytes, { code: [1, FIELD.string, ''], reason: [2, FIELD.string, ''] }))
    } else if (event.field === REPLY.welcome) {
      this.welcome = readWelcome(event.bytes)
      this.session = this.welcome.session
      for (let waits = 0; waits < WINDOW; waits++) this.wait()
      this.user.onWelcome(this.welcome)
    } else {
      if (event.field === REPLY.pull || event.field === REPLY.mirrorNews) {
        this.failures = 0
        this.wait()
      }
      this.user.onReply(event)
    }
  }

  private wait(): void {
    this.transmit(encodeFields((pbf) => pbf.writeBooleanField(REQUEST.wait, true)))
  }

  private transmit(bytes: Uint8Array): void {
    try {
      this.socket?.send(bytes as Uint8Array<ArrayBuffer>)
    } catch (error) {
      this.arrived.push(lost(textOf(error)))
    }
  }

  /** The pause is drawn at random, so that a crowd does not return to a restarted kernel all at once. */
  private lose(loss: Loss): void {
    this.close()
    const longest = Math.min(FIRST_RETRY_SECONDS * 2 ** this.failures++, LONGEST_RETRY_SECONDS)
    // Two explorers of one wallet would otherwise put each other out for ever.
    this.retrySeconds = loss.code === 'replaced' ? Number.POSITIVE_INFINITY : (longest * (1 + Math.random())) / 2
    this.user.onLoss(loss)
  }
}

const NO_KERNEL: Loss = { code: 'protocol', reason: "That address does not answer as a players' port does." }

const lost = (reason: string): Loss => ({ code: 'lost', reason })
const textOf = (error: unknown): string => String((error as Error)?.message ?? error)

function encodeRequest(field: number, write: FieldWriter, wantsReply: boolean): Uint8Array {
  return encodeFields((pbf) => {
    if (wantsReply) pbf.writeVarintField(REQUEST.id, 1)
    writeMessage(pbf, field, write)
  })
}

function readWelcome(bytes: Uint8Array): Welcome {
  return readMessage<Welcome>(bytes, {
    player: [1, FIELD.string, ''],
    session: [2, FIELD.string, ''],
    frameBytes: [4, FIELD.uint, 0],
    messageBytes: [5, FIELD.uint, 0],
    pendingMessages: [6, FIELD.uint, 0],
    textBytes: [7, FIELD.uint, 0],
  })
}

function concatenate(pieces: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(pieces.reduce((sum, { length }) => sum + length, 0))
  let at = 0
  for (const piece of pieces) {
    whole.set(piece, at)
    at += piece.length
  }
  return whole
}
