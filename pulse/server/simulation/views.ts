import type { SendList } from './interest/send-list.js'
import { NONE } from './subject.js'

/** The columns of a view: what one observer has been told of one subject. */
export const View = {
  /** The baseline of the next delta, or NONE before the join. */
  Sequence: 0,
  /** A bit mask of the fields that a distant tier has omitted since the last full state, plus the bit UNCONFIRMED. */
  Owed: 1,
  /** The last tick in which the observer was updated on the subject, or NONE. Later events are still to be sent. */
  ServedAt: 2,
  Subject: 3,
  /** The start sequence of the emote that the observer believes to be running, or NONE. */
  Emote: 4,
  Profile: 5,
  /** The sequence that the client reported in a pending resync request, or NONE. */
  Resync: 6,
  /** The tick at which a sweep first found the subject out of sight, or NONE. */
  LostAt: 7,
} as const

/** A bit of `View.Owed`: a delta, which may have been lost, was sent since the last full state. */
export const UNCONFIRMED = 1 << 30

/** Sending a delta touches only the first `HOT` columns. They have their own array, so more rows fit in the cache. */
const HOT = 3
const COLD = 5
const FIRST_CAPACITY = 16
const MOST_SEARCHED = 16
/** `prefetch` stores its result here, so that the compiler does not optimise its reads away. */
const kept = new Int32Array(1)

type Column = (typeof View)[keyof typeof View]

function doubled(cells: Int32Array): Int32Array {
  const larger = new Int32Array(cells.length * 2)
  larger.set(cells)
  return larger
}

/** An observer's views, as a dense table with one row for each subject. Row numbers hold until a view is removed. */
export class Views {
  count = 0
  private hot: Int32Array = new Int32Array(FIRST_CAPACITY * HOT)
  private cold: Int32Array = new Int32Array(FIRST_CAPACITY * COLD)
  /** By subject id. It takes 8 KB, so a table with few rows does without, and is searched. */
  private rows: Int16Array | undefined

  constructor(private readonly maxSubjects: number) {}

  rowOf(subjectId: number): number {
    if (this.rows) return this.rows[subjectId] ?? NONE
    for (let row = 0; row < this.count; row++) if (this.cold[row * COLD + View.Subject - HOT] === subjectId) return row
    return NONE
  }

  get(row: number, column: Column): number {
    return (column < HOT ? this.hot[row * HOT + column] : this.cold[row * COLD + column - HOT]) as number
  }

  set(row: number, column: Column, value: number): void {
    if (column < HOT) this.hot[row * HOT + column] = value
    else this.cold[row * COLD + column - HOT] = value
  }

  /** Loads the rows of a send list into the processor's cache. In a loop this short, the cache misses overlap. */
  prefetch(sendList: SendList): void {
    const { rows, hot } = this
    if (!rows) return
    let bits = 0
    for (let index = 0; index < sendList.count; index++) {
      const row = rows[sendList.subjectAt(index)] as number
      bits |= hot[(row === NONE ? 0 : row) * HOT] as number
    }
    kept[0] = bits
  }

  add(subjectId: number): number {
    const row = this.count++
    if (this.count * HOT > this.hot.length) {
      this.hot = doubled(this.hot)
      this.cold = doubled(this.cold)
    }
    this.hot.fill(NONE, row * HOT, this.count * HOT)
    this.cold.fill(NONE, row * COLD, this.count * COLD)
    this.set(row, View.Subject, subjectId)
    if (this.rows) this.rows[subjectId] = row
    else if (this.count > MOST_SEARCHED) this.buildIndex()
    return row
  }

  remove(row: number): void {
    const last = --this.count
    if (this.rows) {
      this.rows[this.get(last, View.Subject)] = row
      this.rows[this.get(row, View.Subject)] = NONE
    }
    this.hot.copyWithin(row * HOT, last * HOT, (last + 1) * HOT)
    this.cold.copyWithin(row * COLD, last * COLD, (last + 1) * COLD)
  }

  private buildIndex(): void {
    this.rows = new Int16Array(this.maxSubjects).fill(NONE)
    for (let row = 0; row < this.count; row++) this.rows[this.get(row, View.Subject)] = row
  }
}
