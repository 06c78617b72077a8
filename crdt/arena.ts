import { copy, type Memory, memoryOf, NO_MEMORY } from './bytes.js'

/** The length of a span that holds no value. */
export const ABSENT = -1

/** Where a value lies in an arena. */
export interface Span {
  offset: number
  length: number
}

/**
 * Many small values in one block, since a typed array for each would cost several times its content.
 * A value is overwritten in place when it fits. When the block is full, the live values move to a new one.
 */
export class Arena {
  memory = NO_MEMORY
  liveBytes = 0
  private end = 0

  constructor(private readonly spans: () => Iterable<Span>) {}

  write(span: Span, source: Memory, start: number, length: number): void {
    if (length !== span.length) this.resize(span, length)
    copy(source, start, length, this.memory, span.offset)
  }

  release(span: Span): void {
    if (span.length > 0) this.liveBytes -= span.length
    span.length = ABSENT
  }

  /** The value in place: the next write may change it. */
  peek({ offset, length }: Span): Uint8Array | undefined {
    return length === ABSENT ? undefined : this.memory.bytes.subarray(offset, offset + length)
  }

  private resize(span: Span, length: number): void {
    const fits = length < span.length
    this.release(span)
    if (!fits) {
      if (this.end + length > this.memory.bytes.length) this.compact(length)
      span.offset = this.end
      this.end += length
    }
    span.length = length
    this.liveBytes += length
  }

  private compact(extra: number): void {
    const old = this.memory
    const spans = [...this.spans()]
    // A byte for each span keeps the cost of this walk in proportion where most spans are empty.
    this.memory = memoryOf(new Uint8Array(Math.ceil((this.liveBytes + extra + spans.length) * 1.5)))
    this.end = 0
    for (const span of spans) {
      if (span.length === ABSENT) continue
      copy(old, span.offset, span.length, this.memory, this.end)
      span.offset = this.end
      this.end += span.length
    }
  }
}
