import { LAST_NUMBER } from '../entity.js'
import type { NumberMap } from '../number-map.js'
import type { Cell } from '../state.js'
import { type ComponentView, NOTHING } from './component-view.js'

const DONE = { done: true, value: undefined } as const

/** A plain iterator and not a generator, so that a JIT can inline it and skip allocating the result objects. */
export class Query implements IterableIterator<unknown[]> {
  private nextNumber = 0

  /** `pendingEntities` yields the entities that have the first component only through an unconfirmed write. */
  constructor(
    private readonly cells: NumberMap<Cell> | undefined,
    private readonly pendingEntities: Iterator<number>,
    private readonly first: ComponentView,
    private readonly others: readonly ComponentView[],
  ) {}

  [Symbol.iterator](): this {
    return this
  }

  next(): IteratorResult<unknown[]> {
    const { cells, first } = this
    for (;;) {
      const cell = cells?.get(this.nextNumber) ?? cells?.firstFrom(this.nextNumber)
      if (!cell) return this.nextPending()
      const { entity } = cell
      this.nextNumber = (entity & LAST_NUMBER) + 1
      const value = first.readCell(cell)
      if (value === NOTHING) continue
      const row = this.others.length > 0 ? this.joined(entity, value) : [entity, value]
      if (row) return { done: false, value: row }
    }
  }

  private nextPending(): IteratorResult<unknown[]> {
    for (let entity = this.pendingEntities.next(); !entity.done; entity = this.pendingEntities.next()) {
      const value = this.first.read(entity.value)
      const row = value !== NOTHING && this.joined(entity.value, value)
      if (row) return { done: false, value: row }
    }
    return DONE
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
