import { copy, type Memory, memoryOf, NO_MEMORY } from './bytes.js'

/** The length of a span that holds no value. */
export const ABSENT = -1

/** The approximate memory, in bytes, that a block's JavaScript objects take beside its data. */
const BLOCK_OVERHEAD = 512
// Waste that the arena tolerates before compacting: per span (room for a message header), and a fixed amount.
const SLACK_PER_SPAN = 48
const SLACK = 4096

/** An immutable buffer that holds component values. */
export interface Block extends Memory {
  /** The same bytes as floats, if the buffer is 4-byte aligned. Assumes a little-endian machine. */
  readonly floats: Float32Array | undefined
  /** The bytes of memory that this block keeps alive. */
  readonly cost: number
  /** How many live values point into this block. */
  values: number
}

export interface Span {
  block: Block
  offset: number
  length: number
}

export function blockOf({ bytes, view }: Memory): Block {
  const { buffer, byteOffset, length } = bytes
  const floats = byteOffset % 4 === 0 ? new Float32Array(buffer, byteOffset, length >>> 2) : undefined
  return { bytes, view, floats, cost: buffer.byteLength + BLOCK_OVERHEAD, values: 0 }
}

export const NO_BLOCK = blockOf(NO_MEMORY)

/**
 * Stores component values in the buffers that they arrived in, so a write copies nothing and readers share a batch. A
 * buffer is freed with its last value. Once the buffers are mostly waste, `compact` moves the values to one new buffer.
 */
export class Arena {
  liveBytes = 0
  /** The total `cost` of the blocks that still hold a live value. */
  heldBytes = 0

  write(span: Span, block: Block, offset: number, length: number): void {
    if (span.length !== ABSENT && --span.block.values === 0) this.heldBytes -= span.block.cost
    if (block.values++ === 0) this.heldBytes += block.cost
    if (length !== span.length) this.resize(span, length)
    span.block = block
    span.offset = offset
  }

  release(span: Span): void {
    if (span.length !== ABSENT && --span.block.values === 0) this.heldBytes -= span.block.cost
    this.resize(span, ABSENT)
    span.block = NO_BLOCK
  }

  /** Whether to compact. The threshold grows with `spanCount`, since compacting walks empty spans too. */
  isWasteful(spanCount: number): boolean {
    return this.heldBytes > 2 * this.liveBytes + SLACK_PER_SPAN * spanCount + SLACK
  }

  /** Moves all values into one new block, each 4-byte aligned so that it can be read through `Block.floats`. */
  compact(spans: Iterable<Span>, spanCount: number): void {
    const block = blockOf(memoryOf(new Uint8Array(this.liveBytes + 3 * spanCount)))
    let end = 0
    for (const span of spans) {
      if (span.length === ABSENT) continue
      copy(span.block, span.offset, span.length, block, end)
      this.write(span, block, end, span.length)
      end += (span.length + 3) & ~3
    }
  }

  private resize(span: Span, length: number): void {
    this.liveBytes += Math.max(length, 0) - Math.max(span.length, 0)
    span.length = length
  }
}
