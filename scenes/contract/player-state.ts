// Checks of what a player says of themselves. The client runs them to fail early, and the kernel because it has to.
import type { Pose } from '../../proto/generated/scenelink/player.js'

/** Past the last parcel that a `scene.json` can name. */
const FARTHEST_METRES = 2e7
const FASTEST = 1000

export function poseError({ position, velocity, yaw, movementBlend }: Pose): string | undefined {
  const isWithin = (most: number, ...numbers: unknown[]): boolean =>
    numbers.every((it) => typeof it === 'number' && Math.abs(it) <= most)
  if (!isWithin(FARTHEST_METRES, position?.x, position?.y, position?.z))
    return `A position is { x, y, z } in metres, each up to ${FARTHEST_METRES}.`
  if (velocity && !isWithin(FASTEST, velocity.x, velocity.y, velocity.z))
    return `A velocity is { x, y, z } in metres a second, each up to ${FASTEST}.`
  return isWithin(1e9, yaw, movementBlend) ? undefined : 'The yaw and the movement blend must be finite numbers.'
}

export function presenceError(json: string, limit: number): string | undefined {
  const { length } = new TextEncoder().encode(json)
  if (length > limit) return `The presence has ${length} bytes as JSON, and the limit "presenceBytes" is ${limit}.`
  try {
    const value = JSON.parse(json)
    if (typeof value === 'object' && value !== null && !Array.isArray(value)) return undefined
  } catch {}
  return 'A presence is a JSON object, such as { "name": "Ada" }.'
}
