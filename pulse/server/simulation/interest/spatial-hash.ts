import { MAX_PEERS } from '../../../protocol/limits.js'
import type { Board } from '../board.js'

/** More than there are cells across the world, so that each cell has a key of its own. */
const ROW_LENGTH = 1 << 14

const found = new Uint16Array(MAX_PEERS)

/** The subjects of one realm, in square cells as wide as a search reaches. So nine cells hold all that it finds. */
export class SpatialHash {
  /** The ids in each cell that has any. */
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

  /** Files a subject under its present position. */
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

  /** All in this cell and the eight around it. The array is only lent, until the next call. */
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
