// Where the players of a benchmark are. Each walks a circle at 3 m/s, and sends 20 inputs a second.
import { type Motion, seededRandom } from 'scenelink/pulse'

export interface Crowd {
  players: number
  /** The side of the square, around the world's origin, over which the circles' centres are scattered. */
  metres: number
}

export interface Circle {
  x: number
  z: number
  phase: number
}

export const INPUT_MS = 50
export const STEPS_PER_LAP = 64
const SPEED = 3
export const RADIUS = (SPEED * STEPS_PER_LAP * INPUT_MS) / 1000 / (2 * Math.PI)
/** A square this wide keeps any two walkers within 20 m of each other. */
export const ONE_SPOT_METRES = 11.8
/** Pulse rounds each coordinate to 16/255 m. */
export const TOLERANCE_METRES = 0.05

export function circlesOf({ players, metres }: Crowd): Circle[] {
  const random = seededRandom(1)
  const coordinate = (): number => (random() - 0.5) * metres
  return Array.from({ length: players }, () => ({ x: coordinate(), z: coordinate(), phase: random() * 2 * Math.PI }))
}

export function motionAt({ x, z, phase }: Circle, step: number): Motion {
  const angle = phase + (step * 2 * Math.PI) / STEPS_PER_LAP
  return {
    position: { x: x + RADIUS * Math.cos(angle), y: 0, z: z + RADIUS * Math.sin(angle) },
    velocity: { x: -SPEED * Math.sin(angle), y: 0, z: SPEED * Math.cos(angle) },
    yaw: (-angle * 180) / Math.PI,
    movementBlend: 2,
  }
}

/** Which step of its lap a walker is at, if this position is one of them. */
export function stepAt(circle: Circle, position: { x: number; z: number }): number | undefined {
  const laps = (Math.atan2(position.z - circle.z, position.x - circle.x) - circle.phase) / (2 * Math.PI)
  const step = (Math.round(laps * STEPS_PER_LAP) + 2 * STEPS_PER_LAP) % STEPS_PER_LAP
  return distance(motionAt(circle, step).position, position) <= TOLERANCE_METRES ? step : undefined
}

export function distance(one: { x: number; z: number }, other: { x: number; z: number }): number {
  return Math.hypot(one.x - other.x, one.z - other.z)
}
