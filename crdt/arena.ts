import { copy, type Memory, memoryOf, NO_MEMORY } from './bytes.js'

/** The length of a span that holds no value. */
export const ABSENT = -1

/** About what a block's objects take beside its bytes. */
const BLOCK_OVERHEAD = 512
// What the blocks may take beyond twice the values: for each span, which leaves room for a message's header, and in all.
const SLACK_PER_SPAN = 48
const SLACK = 4096

/** A buffer in which values lie. Nobody may change it. */
export interface Block extends Memory {
  /** The same bytes, if they start on a multiple of four. It takes a little-endian machine. */
  readonly floats: Float32Array | undefined
  /** The memory that it keeps alive. */
  readonly cost: number
  /** How many values lie in it. */
  values: number
}

/** Where a value lies. */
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
 * Values stay in the buffers that they came in, so taking one copies nothing, and the readers of one batch can share it.
 * A buffer goes with its last value. When the buffers have become mostly waste, the values move to a single new one.
 */
export class Arena {
  liveBytes = 0
  /** The cost of the blocks that have values. */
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

  /** Spans without a value count too, so that walking them all is paid for by the waste that it frees. */
  isWasteful(spanCount: number): boolean {
    return this.heldBytes > 2 * this.liveBytes + SLACK_PER_SPAN * spanCount + SLACK
  }

  /** Each value starts on a multiple of four, so that its floats can be read as such. */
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
