import { MAX_PEERS } from '../../../protocol/limits.js'
import type { Board } from '../board.js'
import { IdSet } from './id-set.js'

/** Sorting tells this many distances apart, from nought to the radius: about 10 cm each, by default. */
const RANKS = 1024

/** The subjects that can be seen from one spot. It is filled again for each, so that none allocates. */
export class Sight {
  count = 0
  /** Filled by `sort`. */
  readonly present = new IdSet()
  private ids = new Uint16Array(MAX_PEERS)
  private spare = new Uint16Array(MAX_PEERS)
  /** These two are in the order of finding. */
  private readonly squaredDistances = new Float32Array(MAX_PEERS)
  private readonly ranks = new Uint16Array(MAX_PEERS)
  /** While sorting: where the next subject of each rank goes. */
  private readonly places = new Uint16Array(RANKS + 1)

  constructor(
    private readonly board: Board,
    private readonly radius: number,
  ) {}

  at(index: number): number {
    return this.ids[index] as number
  }

  /** Takes those of the candidates who are within the radius of a subject, itself included. */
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
      // Each is written and only some are kept, since a processor could not foresee a branch here.
      ids[count] = other
      squaredDistances[count] = squaredDistance
      count += Number(squaredDistance <= reach)
    }
    this.count = count
  }

  /** Puts the nearest first, by a counting sort. */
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
