import { MAX_PEERS } from '../../../protocol/limits.js'
import type { Board } from '../board.js'

/** Exceeds the number of cells across the world, so that each cell has a unique key. */
const ROW_LENGTH = 1 << 14

const found = new Uint16Array(MAX_PEERS)

/** The subjects of one realm, in square cells as wide as the search radius, so that a search reads only nine cells. */
export class SpatialHash {
  /** The subject ids in each occupied cell, by cell key. */
  readonly cells = new Map<number, number[]>()
  private readonly keys = new Map<number, number>()

  constructor(
    private readonly board: Board,
    private readonly radius: number,
  ) {}

  get ids(): Iterable<number> {
    return this.keys.keys()
  }

  get isEmpty(): boolean {
    return this.keys.size === 0
  }

  update(id: number): void {
    const key = this.keyOf(id)
    if (this.keys.get(id) === key) return
    this.remove(id)
    this.keys.set(id, key)
    const cell = this.cells.get(key)
    if (cell) cell.push(id)
    else this.cells.set(key, [id])
  }

  remove(id: number): void {
    const key = this.keys.get(id)
    if (key === undefined) return
    const cell = this.cells.get(key) as number[]
    cell.splice(cell.indexOf(id), 1)
    if (cell.length === 0) this.cells.delete(key)
    this.keys.delete(id)
  }

  /** The subjects in a cell and its eight neighbours. The next call overwrites the returned array. */
  around(centre: number): Uint16Array {
    let count = 0
    for (let row = centre - ROW_LENGTH; row <= centre + ROW_LENGTH; row += ROW_LENGTH) {
      for (let key = row - 1; key <= row + 1; key++) {
        const cell = this.cells.get(key)
        if (cell) for (const id of cell) found[count++] = id
      }
    }
    return found.subarray(0, count)
  }

  private keyOf(id: number): number {
    const { x, z } = this.board
    return Math.floor((x[id] as number) / this.radius) + Math.floor((z[id] as number) / this.radius) * ROW_LENGTH
  }
}
