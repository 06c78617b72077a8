import { MAX_PEERS } from '../../protocol/limits.js'

/** More than there are cells across the world, so that each cell has a key of its own. */
const ROW_LENGTH = 1 << 14

/** What a search found. It is filled again by each search, so that none allocates. */
export class Sight {
  count = 0
  readonly ids = new Uint16Array(MAX_PEERS)
  readonly squaredDistances = new Float32Array(MAX_PEERS)

  add(id: number, squaredDistance: number): void {
    this.ids[this.count] = id
    this.squaredDistances[this.count++] = squaredDistance
  }
}

/** Where each subject stands, by id. All realms share it. */
export class Positions {
  readonly x = new Float32Array(MAX_PEERS)
  readonly z = new Float32Array(MAX_PEERS)
  readonly parcel = new Int32Array(MAX_PEERS)
}

/** The subjects of one realm, in square cells as wide as anyone can see. So nine cells hold all who are in sight. */
export class SpatialHash {
  private readonly cells = new Map<number, number[]>()
  private readonly keys = new Map<number, number>()

  constructor(
    private readonly positions: Positions,
    private readonly radius: number,
  ) {}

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

  /** Adds the others within the radius of this subject, height aside. */
  findAround(id: number, sight: Sight): void {
    const centre = this.keyOf(id)
    for (let row = centre - ROW_LENGTH; row <= centre + ROW_LENGTH; row += ROW_LENGTH) {
      for (let key = row - 1; key <= row + 1; key++) {
        const cell = this.cells.get(key)
        if (cell) this.findInCell(cell, id, sight)
      }
    }
  }

  /** Adds those in the parcels that are marked, by index, as if they were at hand. */
  findInParcels(marked: Uint8Array, sight: Sight): void {
    for (const id of this.keys.keys()) {
      if (marked[this.positions.parcel[id] as number]) sight.add(id, 0)
    }
  }

  private findInCell(cell: number[], id: number, sight: Sight): void {
    const { x, z } = this.positions
    const hereX = x[id] as number
    const hereZ = z[id] as number
    const reach = this.radius ** 2
    for (const other of cell) {
      const east = (x[other] as number) - hereX
      const north = (z[other] as number) - hereZ
      const squaredDistance = east * east + north * north
      if (squaredDistance <= reach && other !== id) sight.add(other, squaredDistance)
    }
  }

  private keyOf(id: number): number {
    const { x, z } = this.positions
    return Math.floor((x[id] as number) / this.radius) + Math.floor((z[id] as number) / this.radius) * ROW_LENGTH
  }
}
