import { Reassembly } from './reassembly.js'
import { At, type Command, Kind } from './wire.js'

const HOLD_BYTES = 64 * 1024
/** The approximate memory that a buffered command takes beside its own bytes. */
const UPKEEP_BYTES = 128

/**
 * Whether to buffer a reliable command that is `distance` sequences ahead. Others go unacknowledged and are resent. A
 * plain byte limit would let distant commands crowd out near ones. This rule buffers at most five times HOLD_BYTES.
 */
export function isWithinReach(distance: number, size: number): boolean {
  return distance * (size + UPKEEP_BYTES) <= HOLD_BYTES
}

// Sequences are compared in blocks of 4,096: seven blocks are the future, two are a gap, and the rest are the past.
const BLOCK_SHIFT = 12
const BLOCK_COUNT = 16
const FUTURE_BLOCKS = 7
const GAP_BLOCKS = 2

/** The receiving end of one ENet channel. It delivers messages in order. */
export class Channel {
  /** `sequence` is that of the last reliable command delivered, and `number` the last unreliable number since then. */
  private sequence = 0
  private number = 0
  private readonly earlyReliable = new Map<number, Command>()
  /** Unreliable commands that arrived early, by the reliable sequence that each must follow. */
  private readonly earlyUnreliable = new Map<number, Command[]>()
  private earlyUnreliableBytes = 0
  private readonly reliableFragments = new Reassembly()
  private readonly unreliableFragments = new Reassembly()

  constructor(private readonly deliver: (message: Uint8Array) => void) {}

  /** Whether to acknowledge a reliable command: it is in reach, or a duplicate. Call this before `receiveReliable`. */
  accepts(command: Command): boolean {
    const ahead = this.blocksAhead(command.sequence)
    if (ahead >= FUTURE_BLOCKS) return ahead >= FUTURE_BLOCKS + GAP_BLOCKS
    return isWithinReach((command.sequence - this.sequence) & 0xffff, command.size)
  }

  receiveReliable(command: Command): void {
    const { sequence } = command
    if (!this.isFuture(sequence) || this.earlyReliable.has(sequence)) return
    if (sequence !== this.next) {
      this.earlyReliable.set(sequence, command.detach())
      return
    }
    this.advance(command)
    for (let early = this.earlyReliable.get(this.next); early; early = this.earlyReliable.get(this.next)) {
      this.earlyReliable.delete(early.sequence)
      this.advance(early)
    }
  }

  receiveUnreliable(command: Command): void {
    const { sequence } = command
    if (sequence === this.sequence) {
      const number = command.u16(At.number)
      if (number <= this.number) return
      const message =
        command.kind === Kind.Unreliable ? command.payload : this.unreliableFragments.add(command, sequence)
      if (!message) return
      this.number = number
      this.deliver(message)
    } else if (this.isFuture(sequence) && this.earlyUnreliableBytes < HOLD_BYTES) {
      this.earlyUnreliableBytes += command.size + UPKEEP_BYTES
      const early = this.earlyUnreliable.get(sequence) ?? []
      early.push(command.detach())
      this.earlyUnreliable.set(sequence, early)
    }
  }

  private get next(): number {
    return (this.sequence + 1) & 0xffff
  }

  private advance(command: Command): void {
    this.sequence = command.sequence
    this.number = 0
    const message = command.kind === Kind.Reliable ? command.payload : this.reliableFragments.add(command)
    if (message) this.deliver(message)

    const waiting = this.earlyUnreliable.get(this.sequence)
    if (!waiting) return
    this.earlyUnreliable.delete(this.sequence)
    waiting.sort((a, b) => a.u16(At.number) - b.u16(At.number))
    for (const early of waiting) {
      this.earlyUnreliableBytes -= early.size + UPKEEP_BYTES
      this.receiveUnreliable(early)
    }
  }

  private blocksAhead(sequence: number): number {
    return (sequence >> BLOCK_SHIFT) - (this.sequence >> BLOCK_SHIFT) + (sequence < this.sequence ? BLOCK_COUNT : 0)
  }

  private isFuture(sequence: number): boolean {
    return sequence !== this.sequence && this.blocksAhead(sequence) < FUTURE_BLOCKS
  }
}
