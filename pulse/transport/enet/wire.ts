// ENet as Pulse speaks it, which is that of ENet-CSharp 2.4: stock ENet with another header bit for the sent time.
// A datagram is a header and commands, back to back. Integers are big-endian.

export enum Kind {
  Ack = 1,
  Connect = 2,
  VerifyConnect = 3,
  Disconnect = 4,
  Ping = 5,
  Reliable = 6,
  Unreliable = 7,
  Fragment = 8,
  Unsequenced = 9,
  BandwidthLimit = 10,
  ThrottleConfigure = 11,
  UnreliableFragment = 12,
}

/** Each command's size without its payload. All begin with type (1), channel (1) and reliable sequence (2). */
export const SIZES: Record<Kind, number> = {
  [Kind.Ack]: 8,
  [Kind.Connect]: 48,
  [Kind.VerifyConnect]: 44,
  [Kind.Disconnect]: 8,
  [Kind.Ping]: 4,
  [Kind.Reliable]: 6,
  [Kind.Unreliable]: 8,
  [Kind.Fragment]: 24,
  [Kind.Unsequenced]: 8,
  [Kind.BandwidthLimit]: 12,
  [Kind.ThrottleConfigure]: 16,
  [Kind.UnreliableFragment]: 24,
}

/** The byte offset of each field, in the commands that have that field. */
export const At = {
  sequence: 2,
  ackedSequence: 4,
  ackedTime: 6,
  reason: 4,
  reliableLength: 4,
  /** The unreliable sequence, the unsequenced group, or the sequence of a reliable message's first fragment. */
  number: 4,
  length: 6,
  fragmentCount: 8,
  fragmentIndex: 12,
  totalLength: 16,
  fragmentOffset: 20,
} as const

const LENGTH_AT: Partial<Record<Kind, number>> = {
  [Kind.Reliable]: At.reliableLength,
  [Kind.Unreliable]: At.length,
  [Kind.Fragment]: At.length,
  [Kind.Unsequenced]: At.length,
  [Kind.UnreliableFragment]: At.length,
}

export const WANTS_ACK = 0x80
export const UNSEQUENCED = 0x40
export const CONTROL_CHANNEL = 0xff
export const CHANNEL_COUNT = 3
export const NO_PEER = 0xfff
export const HAS_SENT_TIME = 0x4000
export const SESSION_SHIFT = 12
const RESERVED_BIT = 0x8000
const MAX_DATAGRAM_BYTES = 4096

export interface Header {
  /** The receiver's number for this connection. */
  peerId: number
  session: number
  sentTime?: number
  size: number
}

export function readHeader(datagram: Buffer): Header | undefined {
  if (datagram.length < 4 || datagram.length > MAX_DATAGRAM_BYTES) return undefined
  const word = datagram.readUInt16BE(0)
  if (word & RESERVED_BIT) return undefined
  const sentTime = word & HAS_SENT_TIME ? datagram.readUInt16BE(2) : undefined
  return {
    peerId: word & NO_PEER,
    session: (word >> SESSION_SHIFT) & 3,
    sentTime,
    size: sentTime === undefined ? 2 : 4,
  }
}

type Home = Pick<Uint8Array, 'buffer' | 'byteOffset'>

const homeOf = ({ buffer, byteOffset }: Uint8Array): Home => ({ buffer, byteOffset })

const u16At = (bytes: Uint8Array, at: number): number => ((bytes[at] as number) << 8) | (bytes[at + 1] as number)

/** One complete ENet command, read in place from its datagram. */
export class Command {
  readonly kind: Kind
  readonly wantsAck: boolean
  readonly channel: number
  readonly sequence: number

  private constructor(
    private readonly bytes: Buffer,
    private readonly start: number,
    readonly end: number,
    /** The buffer and offset of `bytes`. Reading them from an array is slow, so a datagram's commands share them. */
    private readonly home: Home,
  ) {
    this.kind = this.u8(0) & 0x0f
    this.wantsAck = (this.u8(0) & WANTS_ACK) !== 0
    this.channel = this.u8(1)
    this.sequence = this.u16(At.sequence)
  }

  /** Reads the command at `start`. Undefined if its type is unknown or it is truncated. */
  static read(bytes: Buffer, start: number, home = homeOf(bytes)): Command | undefined {
    const kind: Kind = (bytes[start] ?? 0) & 0x0f
    const size: number | undefined = SIZES[kind]
    if (size === undefined || start + size > bytes.length) return undefined
    const lengthAt = LENGTH_AT[kind]
    const end = start + size + (lengthAt === undefined ? 0 : u16At(bytes, start + lengthAt))
    return end <= bytes.length ? new Command(bytes, start, end, home) : undefined
  }

  next(): Command | undefined {
    return Command.read(this.bytes, this.end, this.home)
  }

  get size(): number {
    return this.end - this.start
  }

  get payload(): Uint8Array {
    const from = this.start + SIZES[this.kind]
    return new Uint8Array(this.home.buffer, this.home.byteOffset + from, this.end - from)
  }

  u8(offset: number): number {
    return this.bytes[this.start + offset] as number
  }

  u16(offset: number): number {
    return u16At(this.bytes, this.start + offset)
  }

  u32(offset: number): number {
    return this.bytes.readUInt32BE(this.start + offset)
  }

  /** A copy that is safe to keep, since it retains neither the datagram nor one of Node's pooled buffers. */
  detach(): Command {
    const copy = Buffer.alloc(this.size)
    this.bytes.copy(copy, 0, this.start, this.end)
    return new Command(copy, 0, copy.length, homeOf(copy))
  }
}

/** Allocates a command with its payload. The caller still has to write its sequence and type-specific fields. */
export function createCommand(kind: Kind, flags: number, channel: number, payload?: Uint8Array): Buffer {
  const command = Buffer.allocUnsafe(SIZES[kind] + (payload?.length ?? 0)).fill(0, 0, SIZES[kind])
  command[0] = kind | flags
  command[1] = channel
  if (payload) {
    command.writeUInt16BE(payload.length, LENGTH_AT[kind])
    command.set(payload, SIZES[kind])
  }
  return command
}
