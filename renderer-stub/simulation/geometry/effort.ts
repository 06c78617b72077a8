/** How much more work the rays or the areas of a scene may do, counted in tests of a ray and a triangle. */
export interface Effort {
  left: number
}

/** What the other tests take. */
export const COSTS = { bounds: 1, rayAndPrimitive: 10, overlap: 50 } as const

/** After this much in a frame, a scene's other rays or areas wait for the next one. */
const PER_FRAME = 200_000
/** A model can be built so that no hierarchy helps, so a single ray or area is given up after this much. */
const PER_QUERY = 1_000_000

/** Takes queries off a queue, oldest first, until the frame's effort is spent. `onGivenUp` hears of one that ran out. */
export function workOff<T>(
  queue: Map<number, T>,
  run: (entity: number, effort: Effort, value: T) => void,
  onGivenUp: () => void,
): void {
  let spent = 0
  for (const [entity, value] of queue) {
    if (spent >= PER_FRAME) return
    const effort = { left: PER_QUERY - COSTS.rayAndPrimitive }
    queue.delete(entity)
    run(entity, effort, value)
    if (effort.left < 0) onGivenUp()
    spent += PER_QUERY - effort.left
  }
}
