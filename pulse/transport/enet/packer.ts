import type { Clock } from '../../clock.js'
import type { Batch } from '../batch.js'
import { MAX_MTU } from './terms.js'
import { HAS_SENT_TIME, Kind, NO_PEER, SESSION_SHIFT, SIZES, WANTS_ACK } from './wire.js'

export type Transmit = (datagram: Buffer) => void

const LONG_HEADER = 4
const SHORT_HEADER = 2
/** An ACK and the head of an unreliable message are both four 16-bit words. */
const WORDS_BYTES = SIZES[Kind.Unreliable]

/** Fills datagrams with commands, and sends each as it becomes full. */
export class Packer {
  mtu = MAX_MTU
  private destination = NO_PEER
  private readonly buffer = Buffer.alloc(MAX_MTU)
  private readonly words = new DataView(this.buffer.buffer, this.buffer.byteOffset)
  /** Commands start after room for the long header, since only the flush knows which one is needed. */
  private end = LONG_HEADER
  private needsSentTime = false

  constructor(
    private readonly clock: Clock,
    private readonly transmit: Transmit,
  ) {}

  addressTo(peerId: number, session: number, mtu: number): void {
    this.flush()
    this.destination = peerId | ((session & 3) << SESSION_SHIFT)
    this.mtu = mtu
  }

  add(command: Buffer): void {
    this.buffer.set(command, this.reserve(command.length))
    if ((command[0] as number) & WANTS_ACK) this.needsSentTime = true
  }

  addAck(channel: number, sequence: number, sentTime: number): void {
    this.addWords(Kind.Ack, channel, sequence, sequence, sentTime, 0)
  }

  addUnreliable(channel: number, sequence: number, number: number, message: Uint8Array): void {
    this.buffer.set(message, this.addWords(Kind.Unreliable, channel, sequence, number, message.length, message.length))
  }

  /** The path of every delta. For so few bytes, a loop over words is faster than any call that copies. */
  addBatch(channel: number, sequence: number, firstNumber: number, { count, source, starts, lengths }: Batch): void {
    const { words } = this
    for (let index = 0; index < count; index++) {
      const from = starts[index] as number
      const length = lengths[index] as number
      const to = this.addWords(Kind.Unreliable, channel, sequence, firstNumber + index, length, length)
      let done = 0
      for (; done + 4 <= length; done += 4) words.setInt32(to + done, source.getInt32(from + done, true), true)
      for (; done < length; done++) words.setUint8(to + done, source.getUint8(from + done))
    }
  }

  flush(): void {
    const { buffer, needsSentTime, end } = this
    if (end === LONG_HEADER) return
    const start = needsSentTime ? 0 : LONG_HEADER - SHORT_HEADER
    buffer.writeUInt16BE(this.destination | (needsSentTime ? HAS_SENT_TIME : 0), start)
    if (needsSentTime) buffer.writeUInt16BE(this.clock.now() & 0xffff, SHORT_HEADER)
    this.end = LONG_HEADER
    this.needsSentTime = false
    // A copy, since a busy socket sends later.
    this.transmit(Buffer.from(buffer.subarray(start, end)))
  }

  /** Returns where the payload goes. */
  private addWords(
    kind: Kind,
    channel: number,
    sequence: number,
    third: number,
    fourth: number,
    payload: number,
  ): number {
    const start = this.reserve(WORDS_BYTES + payload)
    this.words.setInt32(start, (kind << 24) | (channel << 16) | sequence)
    this.words.setInt32(start + WORDS_BYTES / 2, (third << 16) | fourth)
    return start + WORDS_BYTES
  }

  private reserve(size: number): number {
    if (this.end + size > this.mtu) this.flush()
    this.end += size
    return this.end - size
  }
}
