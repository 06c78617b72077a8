import type { Clock } from '../../../platform/clock.js'
import type { Batch } from '../batch.js'
import { MAX_MTU } from './connect-params.js'
import { HAS_SENT_TIME, Kind, NO_PEER, SESSION_SHIFT, SIZES, WANTS_ACK } from './wire.js'

/** Sends a datagram. Returns true if the datagram has already left, so that its buffer can be reused. */
export type Transmit = (datagram: Buffer) => boolean | undefined

const LONG_HEADER = 4
const SHORT_HEADER = 2
/** An ACK and the header of an unreliable command are both four 16-bit words. */
const WORDS_BYTES = SIZES[Kind.Unreliable]

interface Datagram {
  buffer: ArrayBuffer
  bytes: Uint8Array
  words: DataView
}

/** A pool shared by all packers, so that one buffer, which stays in the processor's cache, serves most peers. */
const spareDatagrams: Datagram[] = []

function createDatagram(): Datagram {
  const buffer = new ArrayBuffer(MAX_MTU)
  return { buffer, bytes: new Uint8Array(buffer), words: new DataView(buffer) }
}

/** Packs ENet commands into datagrams, and sends each datagram when it is full. */
export class Packer {
  mtu = MAX_MTU
  private destination = NO_PEER
  private datagram: Datagram | undefined = undefined
  /** Commands start after room for the long header, since only `flush` knows which header is needed. */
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
    this.makeRoom(command.length).bytes.set(command, this.end)
    this.end += command.length
    if ((command[0] as number) & WANTS_ACK) this.needsSentTime = true
  }

  addAck(channel: number, sequence: number, sentTime: number): void {
    this.addWords(this.makeRoom(WORDS_BYTES).words, Kind.Ack, channel, sequence, sequence, sentTime)
  }

  addUnreliable(channel: number, sequence: number, number: number, message: Uint8Array): void {
    const { bytes, words } = this.makeRoom(WORDS_BYTES + message.length)
    this.addWords(words, Kind.Unreliable, channel, sequence, number, message.length)
    bytes.set(message, this.end)
    this.end += message.length
  }

  /** The hot path of every delta. For so few bytes, a loop over words is faster than any call that copies. */
  addBatch(channel: number, sequence: number, firstNumber: number, { count, source, starts, lengths }: Batch): void {
    for (let index = 0; index < count; index++) {
      const from = starts[index] as number
      const length = lengths[index] as number
      const { words } = this.makeRoom(WORDS_BYTES + length)
      this.addWords(words, Kind.Unreliable, channel, sequence, firstNumber + index, length)
      const to = this.end
      let done = 0
      for (; done + 4 <= length; done += 4) words.setInt32(to + done, source.getInt32(from + done, true), true)
      for (; done < length; done++) words.setUint8(to + done, source.getUint8(from + done))
      this.end = to + length
    }
  }

  flush(): void {
    const { datagram, needsSentTime, end } = this
    if (!datagram) return
    const start = needsSentTime ? 0 : LONG_HEADER - SHORT_HEADER
    datagram.words.setUint16(start, this.destination | (needsSentTime ? HAS_SENT_TIME : 0))
    if (needsSentTime) datagram.words.setUint16(SHORT_HEADER, this.clock.now() & 0xffff)
    this.datagram = undefined
    this.end = LONG_HEADER
    this.needsSentTime = false
    if (this.transmit(Buffer.from(datagram.buffer, start, end - start)) === true) spareDatagrams.push(datagram)
  }

  private addWords(
    words: DataView,
    kind: Kind,
    channel: number,
    sequence: number,
    third: number,
    fourth: number,
  ): void {
    words.setInt32(this.end, (kind << 24) | (channel << 16) | sequence)
    words.setInt32(this.end + WORDS_BYTES / 2, (third << 16) | fourth)
    this.end += WORDS_BYTES
  }

  private makeRoom(size: number): Datagram {
    if (this.end + size > this.mtu) this.flush()
    this.datagram ??= spareDatagrams.pop() ?? createDatagram()
    return this.datagram
  }
}
