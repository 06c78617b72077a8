import type { Clock } from '../../../platform/clock.js'
import type { Batch } from '../batch.js'
import { isWithinReach } from './channel.js'
import type { Packer } from './packer.js'
import { At, CHANNEL_COUNT, CONTROL_CHANNEL, createCommand, Kind, WANTS_ACK } from './wire.js'

interface Outgoing {
  command: Buffer
  /** The command's position in the order of sending, over all channels. */
  ordinal: number
  firstSentAt: number
  resendAt: number
  resends: number
  isAcknowledged: boolean
  /** The command that was first sent after this one. */
  next: Outgoing | undefined
}

/** The bytes that the ENet library keeps free in a datagram, for headers and a checksum. */
const FRAGMENT_OVERHEAD = 36
const MAX_SEQUENCE = 0xffff
const FIRST_RESEND_MS = 200
const MIN_RESEND_MS = 50
/** Back-off stops here, unless the round trip itself is longer. */
const MAX_BACK_OFF_MS = 1000

const keyOf = (channel: number, sequence: number): number => (channel << 16) | sequence

/** Assigns sequence numbers to outgoing commands, and resends the reliable ones until they are acknowledged. */
export class Sender {
  windowBytes = Number.POSITIVE_INFINITY
  /** Reliable bytes that are waiting or in flight. */
  backlog = 0
  /** No resend is due before this time. */
  nextResendAt = Number.POSITIVE_INFINITY
  /** Goes up whenever `backlog` or `nextResendAt` may have changed, except in `resendDue`. */
  revision = 0

  private readonly sequences = new Uint16Array(CONTROL_CHANNEL + 1)
  private readonly unreliableNumbers = new Uint16Array(CHANNEL_COUNT)
  private readonly waiting: Buffer[] = []
  /** The unacknowledged commands by channel and sequence, oldest first. */
  private readonly inFlight = new Map<number, Outgoing>()
  /** The ends of a linked list of commands in flight. A `Map` with frequent deletes is slow to find its first entry. */
  private oldest: Outgoing | undefined = undefined
  private newest: Outgoing | undefined = undefined
  private bytesInFlight = 0
  private sentCount = 0
  private roundTrip?: { mean: number; variation: number }

  constructor(
    private readonly clock: Clock,
    private readonly packer: Packer,
  ) {}

  get waitingSince(): number | undefined {
    return this.oldest?.firstSentAt
  }

  sendMessage(channel: number, message: Uint8Array, reliable: boolean): void {
    const number = (this.unreliableNumbers[channel] as number) + 1
    const pieceBytes = this.packer.mtu - FRAGMENT_OVERHEAD
    // The unreliable number must not wrap, so at its maximum the message is sent reliably, which resets the number.
    if (!reliable && number <= MAX_SEQUENCE && message.length <= pieceBytes) {
      this.unreliableNumbers[channel] = number
      this.packer.addUnreliable(channel, this.sequences[channel] as number, number, message)
      return
    }
    this.unreliableNumbers[channel] = 0
    if (message.length > pieceBytes) this.sendFragments(channel, message, pieceBytes)
    else this.sendReliably(createCommand(Kind.Reliable, WANTS_ACK, channel, message))
  }

  sendBatch(channel: number, batch: Batch): void {
    const last = this.unreliableNumbers[channel] as number
    if (last + batch.count <= MAX_SEQUENCE) {
      this.unreliableNumbers[channel] = last + batch.count
      this.packer.addBatch(channel, this.sequences[channel] as number, last + 1, batch)
    } else {
      for (let index = 0; index < batch.count; index++) this.sendMessage(channel, batch.copyAt(index), false)
    }
  }

  number(command: Buffer): Buffer {
    const channel = command[1] as number
    this.sequences[channel] = (this.sequences[channel] as number) + 1
    command.writeUInt16BE(this.sequences[channel], At.sequence)
    return command
  }

  sendReliably(command: Buffer): void {
    this.waiting.push(this.number(command))
    this.backlog += command.length
    this.fillWindow()
  }

  acknowledge(channel: number, sequence: number, echoedTime?: number): void {
    const outgoing = this.inFlight.get(keyOf(channel, sequence))
    if (!outgoing) return
    this.inFlight.delete(keyOf(channel, sequence))
    outgoing.isAcknowledged = true
    while (this.oldest?.isAcknowledged) this.oldest = this.oldest.next
    this.bytesInFlight -= outgoing.command.length
    this.backlog -= outgoing.command.length
    if (this.inFlight.size === 0) this.nextResendAt = Number.POSITIVE_INFINITY
    if (echoedTime !== undefined) this.measure(((this.clock.now() & 0xffff) - echoedTime) & 0xffff)
    this.fillWindow()
  }

  resendDue(): void {
    const now = this.clock.now()
    this.nextResendAt = Number.POSITIVE_INFINITY
    for (const outgoing of this.inFlight.values()) {
      if (outgoing.resendAt <= now) {
        outgoing.resendAt = now + this.retransmitTimeout(++outgoing.resends)
        this.packer.add(outgoing.command)
      }
      this.nextResendAt = Math.min(this.nextResendAt, outgoing.resendAt)
    }
  }

  private sendFragments(channel: number, message: Uint8Array, pieceBytes: number): void {
    const first = ((this.sequences[channel] as number) + 1) & MAX_SEQUENCE
    const count = Math.ceil(message.length / pieceBytes)
    for (let index = 0; index < count; index++) {
      const offset = index * pieceBytes
      const command = createCommand(Kind.Fragment, WANTS_ACK, channel, message.subarray(offset, offset + pieceBytes))
      command.writeUInt16BE(first, At.number)
      command.writeUInt32BE(count, At.fragmentCount)
      command.writeUInt32BE(index, At.fragmentIndex)
      command.writeUInt32BE(message.length, At.totalLength)
      command.writeUInt32BE(offset, At.fragmentOffset)
      this.sendReliably(command)
    }
  }

  private fillWindow(): void {
    this.revision++
    for (let command = this.waiting[0]; command && this.hasRoomFor(command); command = this.waiting[0]) {
      this.waiting.shift()
      const now = this.clock.now()
      const outgoing = {
        command,
        ordinal: this.sentCount++,
        firstSentAt: now,
        resendAt: now + this.retransmitTimeout(0),
        resends: 0,
        isAcknowledged: false,
        next: undefined,
      }
      if (this.oldest && this.newest) this.newest.next = outgoing
      else this.oldest = outgoing
      this.newest = outgoing
      this.inFlight.set(keyOf(command[1] as number, command.readUInt16BE(At.sequence)), outgoing)
      this.bytesInFlight += command.length
      this.nextResendAt = Math.min(this.nextResendAt, outgoing.resendAt)
      this.packer.add(command)
    }
  }

  private hasRoomFor(command: Buffer): boolean {
    if (this.bytesInFlight + command.length > this.windowBytes) return false
    // This limit also keeps the sender well within the 4,096 sequences that the ENet library's receivers accept.
    return isWithinReach(this.sentCount - (this.oldest?.ordinal ?? this.sentCount) + 1, command.length)
  }

  private retransmitTimeout(resends: number): number {
    const { roundTrip } = this
    const first = roundTrip ? Math.max(MIN_RESEND_MS, roundTrip.mean + 4 * roundTrip.variation) : FIRST_RESEND_MS
    return Math.max(first, Math.min(first * 2 ** resends, MAX_BACK_OFF_MS))
  }

  /** Smooths the round trip as TCP does (RFC 6298). Resends give samples too, since an ACK echoes the send time. */
  private measure(sample: number): void {
    const isFromTheFuture = sample > MAX_SEQUENCE / 2
    if (isFromTheFuture) return
    this.roundTrip ??= { mean: sample, variation: sample / 2 }
    this.roundTrip.variation += (Math.abs(sample - this.roundTrip.mean) - this.roundTrip.variation) / 4
    this.roundTrip.mean += (sample - this.roundTrip.mean) / 8
  }
}
