import { numberOf } from '../entity.js'
import type { NumberMap } from '../number-map.js'
import type { Cell } from '../state.js'
import { type ComponentView, NOTHING } from './component-view.js'

const DONE = { done: true, value: undefined } as const

/**
 * Each entity that has all of some components, with their values. It is written out as an iterator because a compiler
 * can fold that into the reader's loop, and leave out the objects that nobody keeps, which it cannot do with a generator.
 */
export class Query implements IterableIterator<unknown[]> {
  private nextNumber = 0

  /** `drafted` gives the entities that have the first component by a draft alone. */
  constructor(
    private readonly cells: NumberMap<Cell> | undefined,
    private readonly drafted: Iterator<number>,
    private readonly first: ComponentView,
    private readonly others: readonly ComponentView[],
  ) {}

  [Symbol.iterator](): this {
    return this
  }

  next(): IteratorResult<unknown[]> {
    for (let cell = this.nextCell(); cell !== undefined; cell = this.nextCell()) {
      const row = this.rowOf(cell.entity, this.first.readCell(cell))
      if (row) return { done: false, value: row }
    }
    for (let entity = this.drafted.next(); !entity.done; entity = this.drafted.next()) {
      const row = this.rowOf(entity.value, this.first.read(entity.value))
      if (row) return { done: false, value: row }
    }
    return DONE
  }

  private nextCell(): Cell | undefined {
    const cell = this.cells?.firstFrom(this.nextNumber)
    if (cell !== undefined) this.nextNumber = numberOf(cell.entity) + 1
    return cell
  }

  private rowOf(entity: number, first: unknown): unknown[] | undefined {
    if (first === NOTHING) return undefined
    return this.others.length === 0 ? [entity, first] : this.joined(entity, first)
  }

  private joined(entity: number, first: unknown): unknown[] | undefined {
    const row = [entity, first]
    for (const view of this.others) {
      const value = view.read(entity)
      if (value === NOTHING) return undefined
      row.push(value)
    }
    return row
  }
}
