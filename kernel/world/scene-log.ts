import { LRUCache } from 'lru-cache'
import type { LogLine } from '../events.js'
import { type Limits, limitMessage } from '../limits.js'

const WINDOW_MS = 1000
/** An exception or warning that keeps coming is shown once in this long, with a count. */
const REPEAT_MS = 10_000
const REMEMBERED_LINES = 64

/** Exceptions are alike if they differ only in the numbers of their message, such as an entity or a time. */
function kindOf(level: LogLine['level'], text: string): string {
  return level === 'exception' ? text.replace(/^.*/, (title) => title.replace(/\d\w*/g, '0')) : text
}

/** Keeps one scene's log from flooding: by rate, and by folding what repeats. */
export class SceneLog {
  private windowStart = Number.NEGATIVE_INFINITY
  private lines = 0
  private characters = 0
  private dropped = 0
  private exceeded: keyof Limits = 'logLinesPerSecond'
  private readonly repeats = new LRUCache<string, { shownAt: number; count: number }>({ max: REMEMBERED_LINES })

  constructor(
    private readonly limits: Limits,
    private readonly show: (line: LogLine) => void,
  ) {}

  add({ level, text }: LogLine, now: number): void {
    this.advance(now)
    const count = level === 'exception' || level === 'warning' ? this.fold(kindOf(level, text), now) : 1
    if (count === 0) return
    this.characters += text.length
    const isTooMany = ++this.lines > this.limits.logLinesPerSecond
    if (isTooMany || this.characters > this.limits.logBytesPerSecond) {
      this.dropped++
      this.exceeded = isTooMany ? 'logLinesPerSecond' : 'logBytesPerSecond'
    } else this.show({ level, text: count > 1 ? `(${count} times) ${text}` : text })
  }

  noteDropped(count: number): void {
    this.dropped += count
  }

  advance(now: number): void {
    if (now - this.windowStart < WINDOW_MS) return
    this.flush()
    this.windowStart = now
    this.lines = 0
    this.characters = 0
  }

  flush(): void {
    if (this.dropped === 0) return
    const text = `${this.dropped} log lines were dropped: ${limitMessage(this.limits, this.exceeded)}.`
    this.show({ level: 'warning', text })
    this.dropped = 0
    this.exceeded = 'logLinesPerSecond'
  }

  /** The count to show with a line of this kind, or 0 to hide the line because one like it was shown recently. */
  private fold(kind: string, now: number): number {
    const repeat = this.repeats.get(kind)
    if (repeat && now - repeat.shownAt < REPEAT_MS) {
      repeat.count++
      return 0
    }
    this.repeats.set(kind, { shownAt: now, count: 0 })
    return (repeat?.count ?? 0) + 1
  }
}
