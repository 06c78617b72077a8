// The work that every contender does: an owner moves and turns each entity, and each reader reads all that moved.

export interface Load {
  entities: number
  readers: number
}

interface Pose {
  position: { x: number; y: number; z: number }
  rotation: { y: number; w: number }
}

export function move({ position, rotation }: Pose, index: number, tick: number): void {
  const angle = index + tick / 30
  rotation.y = Math.sin(angle)
  rotation.w = Math.cos(angle)
  position.x = 8 + 4 * rotation.w
  position.y = tick + 0.25
  position.z = 8 + 4 * rotation.y
}

export function digestOf({ position, rotation }: Pose): number {
  return position.x + position.y + position.z + rotation.y + rotation.w
}

/** What one reader has read: the sum of each tick's digests, in order. */
export type Tally = number[]

/** Throws unless the reader saw each of the `ticks` ticks up to `last`, and every entity in each. */
export function checkTally(tally: Tally, entities: number, ticks: number, last: number): void {
  const pose = { position: { x: 0, y: 0, z: 0 }, rotation: { y: 0, w: 1 } }
  for (let back = 0; back < ticks; back++) {
    let expected = 0
    for (let index = 0; index < entities; index++) {
      move(pose, index, last - back)
      expected += digestOf(pose)
    }
    const got = tally.at(-1 - back) ?? Number.NaN
    // Values travel as float32, and a tick that is missed or a single entity that is stale is off by 1 or more.
    if (!(Math.abs(got - expected) < 0.1)) throw new Error(`Tick ${last - back} arrived as ${got}, not as ${expected}.`)
  }
}
