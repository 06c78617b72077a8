import { glMatrix, quat, vec3 } from 'gl-matrix'
import type { Vector } from '../../../crdt/transform.js'
import type { ecs } from '../../../scenes/components.js'
import {
  directionTo,
  facing,
  fromQuat,
  fromVec,
  type Placement,
  type Rotation,
  toQuat,
  toVec,
  unit,
} from '../geometry/space.js'

export type Mode = ecs.PBTween['mode']

/** Continuous tweens move at a given speed, and never end unless they have a duration. */
export function isContinuous(mode: Mode): boolean {
  return mode?.$case.endsWith('Continuous') ?? false
}

/**
 * The Transform fields that a tween sets at an eased `progress`. Continuous modes advance `current` by `seconds`.
 * `first` is the Transform at the tween's start, which stands in for an end that `moveRotateScale` leaves out.
 * Undefined for the texture modes, which change only what is drawn.
 */
export function tweened(
  mode: Mode,
  first: Placement,
  current: Placement,
  progress: number,
  seconds: number,
): Partial<Placement> | undefined {
  const lerp = (start?: Vector, end?: Vector): Vector => fromVec(vec3.lerp([], toVec(start), toVec(end), progress))
  const slerp = (start?: Rotation, end?: Rotation): Rotation =>
    fromQuat(quat.slerp([], toQuat(start), toQuat(end), progress))

  switch (mode?.$case) {
    case 'move': {
      const { start, end, faceDirection } = mode.move
      const heading = faceDirection && directionTo(toVec(start), toVec(end))
      return { position: lerp(start, end), ...(heading && { rotation: fromQuat(facing(heading)) }) }
    }
    case 'rotate':
      return { rotation: slerp(mode.rotate.start, mode.rotate.end) }
    case 'scale':
      return { scale: lerp(mode.scale.start, mode.scale.end) }
    case 'moveRotateScale': {
      const { positionStart, positionEnd, rotationStart, rotationEnd, scaleStart, scaleEnd } = mode.moveRotateScale
      return {
        ...((positionStart || positionEnd) && {
          position: lerp(positionStart ?? first.position, positionEnd ?? first.position),
        }),
        ...((rotationStart || rotationEnd) && {
          rotation: slerp(rotationStart ?? first.rotation, rotationEnd ?? first.rotation),
        }),
        ...((scaleStart || scaleEnd) && { scale: lerp(scaleStart ?? first.scale, scaleEnd ?? first.scale) }),
      }
    }
    case 'moveContinuous': {
      const { direction, speed } = mode.moveContinuous
      const heading = unit(toVec(direction))
      return heading && { position: fromVec(vec3.scaleAndAdd([], toVec(current.position), heading, speed * seconds)) }
    }
    case 'rotateContinuous': {
      // The quaternion gives only the axis, which for the identity is up. The speed is in degrees a second.
      const { direction, speed } = mode.rotateContinuous
      const axis = unit(toVec(direction)) ?? [0, 1, 0]
      if (speed * seconds === 0) return undefined
      const turn = quat.setAxisAngle([], axis, glMatrix.toRadian(speed * seconds))
      return { rotation: fromQuat(quat.normalize([], quat.multiply([], turn, toQuat(current.rotation)))) }
    }
    default:
      return undefined
  }
}
