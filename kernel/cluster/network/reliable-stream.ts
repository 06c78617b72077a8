import { NO_BYTES } from '../../../crdt/bytes.js'
import type { Packet } from '../../../proto/generated/scenelink/cluster.js'

/** The most that is on its way to one kernel, and so the most that a stalled kernel costs the server for each sender. */
export const WINDOW_BYTES = 2 * 1024 * 1024
/** The receiver confirms this often, so that the window never closes on one that keeps up. */
const CONFIRM_BYTES = WINDOW_BYTES / 8

/** The part of a packet that a link fills in and reads. */
export type Segment = Pick<Packet, 'received' | 'resend' | 'position' | 'data' | 'endsFrame'>

type QueuedFrame = { start: number; bytes: Uint8Array }

export interface Wire {
  /** The most data in one segment. */
  room(): number
  send(segment: Segment): void
}

/**
 * Whole frames, once each and in order, over messages that are small and can be lost. Since those never overtake each
 * other, one that starts past what has been received proves a loss, and no timer is needed but the heartbeat.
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
  /** The position from which a resend was asked for since the last heartbeat. */
  private askedFrom: number | undefined

  constructor(private readonly wire: Wire) {}

  /** While it is, whoever can wait with a frame should. */
  get isCongested(): boolean {
    return this.queued - this.confirmed >= WINDOW_BYTES
  }

  send(frame: Uint8Array): void {
    this.frames.push({ start: this.queued, bytes: frame })
    this.queued += frame.length
    this.transmit()
  }

  /** Tells the other side how far both streams are, which shows up a loss at the end of either. */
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
