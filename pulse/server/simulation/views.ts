import { NONE } from './subject.js'

/** The columns of a view: what one observer has been told of one subject. */
export const View = {
  Subject: 0,
  /** The baseline of the next delta, or NONE before the join. */
  Sequence: 1,
  /** The subject's revision when its events were last looked at, or NONE to look again. */
  Revision: 2,
  /** The sequence at which the emote that the observer plays started, or NONE. */
  Emote: 3,
  Profile: 4,
  /** The sequence that a pending resync request knows, or NONE. */
  Resync: 5,
  /** The fields that a far tier left out since the last full state, and the bit UNCONFIRMED. */
  Owed: 6,
  /** The last tick with the subject in sight, and the last with something sent. */
  SeenAt: 7,
  ServedAt: 8,
} as const

/** A delta, which may have been lost, was sent since the last full state. */
export const UNCONFIRMED = 1 << 30

const COLUMNS = Object.keys(View).length
const FIRST_CAPACITY = 16

type Column = (typeof View)[keyof typeof View]

/** An observer's views, as the rows of one array with no gaps. A row's number holds until a view is removed. */
export class Views {
  count = 0
  private cells = new Int32Array(FIRST_CAPACITY * COLUMNS)
  private readonly rows: Int16Array

  constructor(maxSubjects: number) {
    this.rows = new Int16Array(maxSubjects).fill(NONE)
  }

  rowOf(subjectId: number): number {
    return this.rows[subjectId] ?? NONE
  }

  get(row: number, column: Column): number {
    return this.cells[row * COLUMNS + column] as number
  }

  set(row: number, column: Column, value: number): void {
    this.cells[row * COLUMNS + column] = value
  }

  add(subjectId: number, tick: number): number {
    const row = this.count++
    if (this.count * COLUMNS > this.cells.length) {
      const larger = new Int32Array(this.cells.length * 2)
      larger.set(this.cells)
      this.cells = larger
    }
    this.cells.fill(NONE, row * COLUMNS, this.count * COLUMNS)
    this.set(row, View.Subject, subjectId)
    this.set(row, View.ServedAt, tick)
    this.rows[subjectId] = row
    return row
  }

  /** The last row takes its place. */
  remove(row: number): void {
    const last = --this.count
    this.rows[this.get(last, View.Subject)] = row
    this.rows[this.get(row, View.Subject)] = NONE
    this.cells.copyWithin(row * COLUMNS, last * COLUMNS, (last + 1) * COLUMNS)
  }
}
