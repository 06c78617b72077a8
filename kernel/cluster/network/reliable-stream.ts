import { NO_BYTES } from '../../../crdt/bytes.js'
import type { Packet } from '../../../proto/generated/scenelink/cluster.js'

/** The most unconfirmed bytes in flight to one kernel. It bounds what NATS buffers for a stalled receiver. */
export const WINDOW_BYTES = 2 * 1024 * 1024
/** The receiver confirms after this many bytes, so the window never fills while it keeps up. */
const CONFIRM_BYTES = WINDOW_BYTES / 8

export type Segment = Pick<Packet, 'received' | 'resend' | 'position' | 'data' | 'endsFrame'>

type QueuedFrame = { start: number; bytes: Uint8Array }

export interface Wire {
  room(): number
  send(segment: Segment): void
}

/**
 * Delivers whole frames, once each and in order, over small messages that can be lost. Messages are never reordered, so
 * one that starts past the received position proves a loss, and the heartbeat is the only timer needed.
 */
export class ReliableStream {
  /** The frames that the other side has yet to confirm in full. */
  private readonly frames: QueuedFrame[] = []
  private queued = 0
  private sent = 0
  private confirmed = 0

  private parts: Uint8Array[] = []
  private received = 0
  private reported = 0
  /** The position of the last resend request. It keeps one gap from being reported more than once per heartbeat. */
  private askedFrom: number | undefined

  constructor(private readonly wire: Wire) {}

  /** Whether the window is full. `send` still queues a frame then, but callers should wait. */
  get isCongested(): boolean {
    return this.queued - this.confirmed >= WINDOW_BYTES
  }

  send(frame: Uint8Array): void {
    this.frames.push({ start: this.queued, bytes: frame })
    this.queued += frame.length
    this.transmit()
  }

  /** Sends the positions of both directions, so that the other side notices even a loss of the last segment. */
  beat(): void {
    this.askedFrom = undefined
    this.emit(NO_BYTES)
  }

  /** Returns the frame that this segment completes, if it does. */
  receive({ received, resend, position, data, endsFrame }: Segment): Uint8Array | undefined {
    this.confirm(Math.min(received, this.queued), resend)
    if (position > this.received) {
      if (this.askedFrom !== this.received) this.emit(NO_BYTES, { resend: true })
      this.askedFrom = this.received
      return undefined
    }

    const fresh = data.subarray(this.received - position)
    if (fresh.length === 0) return undefined
    this.parts.push(fresh)
    this.received += fresh.length
    if (this.received - this.reported >= CONFIRM_BYTES) this.emit(NO_BYTES)
    if (!endsFrame) return undefined
    const { parts } = this
    this.parts = []
    return parts.length === 1 ? fresh : Buffer.concat(parts)
  }

  private confirm(received: number, resend: boolean): void {
    this.confirmed = Math.max(this.confirmed, received)
    this.sent = resend ? this.confirmed : Math.max(this.sent, this.confirmed)
    const open = this.frames.findIndex(({ start, bytes }) => start + bytes.length > this.confirmed)
    this.frames.splice(0, open < 0 ? this.frames.length : open)
    this.transmit()
  }

  private transmit(): void {
    while (this.sent < Math.min(this.queued, this.confirmed + WINDOW_BYTES)) {
      const { start, bytes } = this.frames.findLast((frame) => frame.start <= this.sent) as QueuedFrame
      const from = this.sent - start
      const to = Math.min(bytes.length, from + this.wire.room(), from + CONFIRM_BYTES)
      this.emit(bytes.subarray(from, to), { endsFrame: to === bytes.length })
    }
  }

  private emit(data: Uint8Array, { resend = false, endsFrame = false } = {}): void {
    const position = this.sent
    this.sent += data.length
    this.reported = this.received
    this.wire.send({ received: this.received, resend, position, data, endsFrame })
  }
}
