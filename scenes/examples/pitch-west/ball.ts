// The rules of the ball, which both halves of the pitch import. Positions are in the frame of the west half.
import { engine, Schemas, Transform } from '@dcl/sdk/ecs'
import { Vector3 } from '@dcl/sdk/math'
import type { Mirror } from 'scenelink/scene'

/** Metres a second along the pitch, positive to the east. */
export const Ball = engine.defineComponent('demo::Ball', { speed: Schemas.Float })

export const HALFWAY = 16
export const KICK_SPEED = 9

const WEST_END = 1
const EAST_END = 31
const WEST_ORIGIN = Vector3.create(160, 0, -64)
const FRICTION = 2
const KICK_REACH = 3

/** Moves the ball on by `dt` seconds. It slows down, and bounces off the ends. */
export function roll(position: Vector3.MutableVector3, ball: { speed: number }, dt: number): void {
  position.x = Math.max(WEST_END, Math.min(EAST_END, position.x + ball.speed * dt))
  const pace = Math.max(0, Math.abs(ball.speed) - FRICTION * dt)
  const direction = position.x === WEST_END ? 1 : position.x === EAST_END ? -1 : Math.sign(ball.speed)
  ball.speed = pace * direction
}

export function isWithinReach(position: Vector3, players: Mirror): boolean {
  const inWorld = Vector3.add(WEST_ORIGIN, position)
  return [...players.getEntitiesWith(Transform)].some(
    ([, player]) => Vector3.distance(player.position, inWorld) < KICK_REACH,
  )
}
