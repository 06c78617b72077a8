import type { Vector } from '../../../crdt/transform.js'
import { type Standing, standingAt } from './static-entities.js'

/** The guest's way to the place that `movePlayerTo` has named with a `duration`. */
export class Glide {
  private elapsed = 0

  constructor(
    private readonly from: Vector,
    private readonly to: Standing,
    private readonly seconds: number,
  ) {}

  get isOver(): boolean {
    return this.elapsed >= this.seconds
  }

  /** The Transforms of the guest and the camera after `dt` more seconds. */
  advance(dt: number): Uint8Array {
    const { from, to } = this
    // Thirty ticks of 1/30 s add up to slightly less than a second.
    this.elapsed += dt + 1e-9
    const part = Math.min(1, this.elapsed / this.seconds)
    const along = (axis: keyof Vector): number => from[axis] + (to.position[axis] - from[axis]) * part
    return standingAt({ ...to, position: { x: along('x'), y: along('y'), z: along('z') } })
  }
}
