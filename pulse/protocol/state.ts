import type { Vector } from '../../crdt/transform.js'
import { PlayerAnimationFlags as Flags, PlayerState } from '../../proto/generated/decentraland/pulse/pulse_shared.js'
import { type Place, placeOf, positionOf } from './parcels.js'
import { ANGLE, MOVEMENT_BLEND, POINT_AT_GROUND, POINT_AT_HEIGHT, SLIDE_BLEND, VELOCITY } from './quantize.js'

/** An avatar's continuous state, in world metres and degrees. */
export interface AvatarState {
  position: Vector
  velocity: Vector
  yaw: number
  /** From 0 (standing) to 3 (running). */
  movementBlend: number
  /** From 0 to 1. */
  slideBlend: number
  headYaw?: number
  headPitch?: number
  /** The bits of the protocol's `PlayerAnimationFlags`. */
  stateFlags: number
  /** A value of the protocol's `GlideState`. */
  glideState: number
  jumpCount: number
  pointAt?: Vector
}

/** A player's movement. Omitted fields default to rest: no velocity, on the ground, the head straight. */
export type Motion = Pick<AvatarState, 'position'> & Partial<AvatarState>

/** The fields of a state, in the order of their field numbers in a delta. */
export const STATE_FIELDS = [
  'parcelIndex',
  'positionX',
  'positionY',
  'positionZ',
  'velocityX',
  'velocityY',
  'velocityZ',
  'rotationY',
  'movementBlend',
  'slideBlend',
  'headYaw',
  'headPitch',
  'stateFlags',
  'glideState',
  'jumpCount',
  'pointAtX',
  'pointAtY',
  'pointAtZ',
] as const satisfies (keyof PlayerState)[]

export type StateField = (typeof STATE_FIELDS)[number]

/** A state's values in the order of `STATE_FIELDS`. Spelled out, since a loop over the names is many times slower. */
export function codesOf(state: Partial<PlayerState>): (number | undefined)[] {
  return [
    state.parcelIndex,
    state.positionX,
    state.positionY,
    state.positionZ,
    state.velocityX,
    state.velocityY,
    state.velocityZ,
    state.rotationY,
    state.movementBlend,
    state.slideBlend,
    state.headYaw,
    state.headPitch,
    state.stateFlags,
    state.glideState,
    state.jumpCount,
    state.pointAtX,
    state.pointAtY,
    state.pointAtZ,
  ]
}

const PRESENCE_FLAGS = Flags.HEAD_YAW | Flags.HEAD_PITCH | Flags.POINTING_AT

function encodeAngle(degrees: number): number {
  return ANGLE.encode(((degrees % 360) + 360) % 360)
}

export function encodeState(motion: Motion): PlayerState {
  const { velocity, headYaw, headPitch, pointAt, stateFlags = Flags.GROUNDED } = motion
  const presence =
    (headYaw === undefined ? 0 : Flags.HEAD_YAW) |
    (headPitch === undefined ? 0 : Flags.HEAD_PITCH) |
    (pointAt ? Flags.POINTING_AT : 0)
  // Destructured, since spreading the place into the result is several times slower.
  const { parcelIndex, positionX, positionY, positionZ } = placeOf(motion.position)
  return {
    parcelIndex,
    positionX,
    positionY,
    positionZ,
    velocityX: VELOCITY.encode(velocity?.x ?? 0),
    velocityY: VELOCITY.encode(velocity?.y ?? 0),
    velocityZ: VELOCITY.encode(velocity?.z ?? 0),
    rotationY: encodeAngle(motion.yaw ?? 0),
    movementBlend: MOVEMENT_BLEND.encode(motion.movementBlend ?? 0),
    slideBlend: SLIDE_BLEND.encode(motion.slideBlend ?? 0),
    headYaw: headYaw === undefined ? undefined : encodeAngle(headYaw),
    headPitch: headPitch === undefined ? undefined : encodeAngle(headPitch),
    stateFlags: (stateFlags & ~PRESENCE_FLAGS) | presence,
    glideState: motion.glideState ?? 0,
    jumpCount: motion.jumpCount ?? 0,
    pointAtX: pointAt && POINT_AT_GROUND.encode(pointAt.x),
    pointAtY: pointAt && POINT_AT_HEIGHT.encode(pointAt.y),
    pointAtZ: pointAt && POINT_AT_GROUND.encode(pointAt.z),
  }
}

/** A delta cannot remove a field, so `stateFlags` decides whether the head angles and `pointAt` are present. */
export function decodeState(codes: PlayerState): AvatarState {
  const { stateFlags, headYaw, headPitch, pointAtX, pointAtY, pointAtZ } = codes
  const state: AvatarState = {
    position: positionOf(codes),
    velocity: {
      x: VELOCITY.decode(codes.velocityX),
      y: VELOCITY.decode(codes.velocityY),
      z: VELOCITY.decode(codes.velocityZ),
    },
    yaw: ANGLE.decode(codes.rotationY),
    movementBlend: MOVEMENT_BLEND.decode(codes.movementBlend),
    slideBlend: SLIDE_BLEND.decode(codes.slideBlend),
    stateFlags,
    glideState: codes.glideState,
    jumpCount: codes.jumpCount,
  }
  if (stateFlags & Flags.HEAD_YAW && headYaw !== undefined) state.headYaw = ANGLE.decode(headYaw)
  if (stateFlags & Flags.HEAD_PITCH && headPitch !== undefined) state.headPitch = ANGLE.decode(headPitch)
  if (stateFlags & Flags.POINTING_AT && pointAtX !== undefined && pointAtY !== undefined && pointAtZ !== undefined) {
    state.pointAt = {
      x: POINT_AT_GROUND.decode(pointAtX),
      y: POINT_AT_HEIGHT.decode(pointAtY),
      z: POINT_AT_GROUND.decode(pointAtZ),
    }
  }
  return state
}

/** The state after a teleport: at rest at `place`, with the former yaw, head angles and `pointAt` values. */
export function afterTeleport(before: PlayerState | undefined, place: Place): PlayerState {
  const { rotationY, headYaw, headPitch, pointAtX, pointAtY, pointAtZ } = before ?? PlayerState.create()
  const kept = { rotationY, headYaw, headPitch, pointAtX, pointAtY, pointAtZ }
  return PlayerState.create({ ...place, ...kept, stateFlags: Flags.GROUNDED })
}
