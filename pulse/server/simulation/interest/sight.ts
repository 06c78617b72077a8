import { MAX_PEERS } from '../../../protocol/limits.js'
import type { Board } from '../board.js'
import { IdSet } from './id-set.js'

/** The sort's number of distance buckets, from zero to the radius: about 10 cm each, by default. */
const RANKS = 1024

/** The subjects within range of one position. One instance is refilled for each search, so searches do not allocate. */
export class Sight {
  count = 0
  /** The ids in sight, as a set. Filled by `sort`. */
  readonly present = new IdSet()
  private ids = new Uint16Array(MAX_PEERS)
  private spare = new Uint16Array(MAX_PEERS)
  /** `squaredDistances` and `ranks` stay in the order in which `lookFrom` found the subjects. */
  private readonly squaredDistances = new Float32Array(MAX_PEERS)
  private readonly ranks = new Uint16Array(MAX_PEERS)
  /** During `sort`: the index at which the next subject of each rank (distance bucket) goes. */
  private readonly places = new Uint16Array(RANKS + 1)

  constructor(
    private readonly board: Board,
    private readonly radius: number,
  ) {}

  at(index: number): number {
    return this.ids[index] as number
  }

  /** Keeps the candidates that are within the radius of the subject `id`, including that subject. */
  lookFrom(id: number, candidates: Uint16Array): void {
    const { ids, squaredDistances } = this
    const { x, z } = this.board
    const hereX = x[id] as number
    const hereZ = z[id] as number
    const reach = this.radius ** 2
    let count = 0
    for (let index = 0; index < candidates.length; index++) {
      const other = candidates[index] as number
      const east = (x[other] as number) - hereX
      const north = (z[other] as number) - hereZ
      const squaredDistance = east * east + north * north
      // Every candidate is written, and `count` advances only for those in range: a branch would often be mispredicted.
      ids[count] = other
      squaredDistances[count] = squaredDistance
      count += Number(squaredDistance <= reach)
    }
    this.count = count
  }

  /** Orders the subjects nearest first, by a counting sort. */
  sort(): void {
    const { count, ids, spare, squaredDistances, ranks, places, present } = this
    const ranksPerMetre = (RANKS - 1) / this.radius
    places.fill(0)
    present.clear()
    for (let index = 0; index < count; index++) {
      const rank = (Math.sqrt(squaredDistances[index] as number) * ranksPerMetre) | 0
      ranks[index] = rank
      places[rank + 1] = (places[rank + 1] as number) + 1
    }
    for (let rank = 1, sum = 0; sum < count; rank++) {
      sum += places[rank] as number
      places[rank] = sum
    }
    for (let index = 0; index < count; index++) {
      const rank = ranks[index] as number
      const place = places[rank] as number
      places[rank] = place + 1
      spare[place] = ids[index] as number
      present.add(ids[index] as number)
    }
    this.ids = spare
    this.spare = ids
  }
}
