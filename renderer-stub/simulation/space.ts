// Positions and rotations in a scene's own frame. gl-matrix is given plain arrays, since its own hold only float32.

import { mat4, quat, vec3 } from 'gl-matrix'
import { ROOT_ENTITY } from '../../crdt/entity.js'
import type { Vector } from '../../crdt/transform.js'
import { ecs } from '../../scenes/components.js'
import type { StubScene } from '../stub-scene.js'

export interface Rotation extends Vector {
  w: number
}

const ZERO: Vector = { x: 0, y: 0, z: 0 }
const NO_TURN: Rotation = { x: 0, y: 0, z: 0, w: 1 }
export const FORWARD: Readonly<vec3> = [0, 0, 1]

export const toVec = ({ x, y, z }: Vector = ZERO): vec3 => [x, y, z]
export const toQuat = ({ x, y, z, w }: Rotation = NO_TURN): quat => [x, y, z, w]
export const fromVec = ([x = 0, y = 0, z = 0]: vec3): Vector => ({ x, y, z })
export const fromQuat = ([x = 0, y = 0, z = 0, w = 1]: quat): Rotation => ({ x, y, z, w })

export function unit(vector: vec3): vec3 | undefined {
  const length = vec3.length(vector)
  return length > 0 && Number.isFinite(length) ? vec3.scale([], vector, 1 / length) : undefined
}

export function directionTo(from: vec3, to: vec3): vec3 | undefined {
  return unit(vec3.subtract([], to, from))
}

/** The rotation without roll that turns +Z to the given unit vector. */
export function facing([x = 0, y = 0, z = 0]: vec3): quat {
  const yaw = quat.setAxisAngle([], [0, 1, 0], Math.atan2(x, z))
  return quat.rotateX([], yaw, -Math.atan2(y, Math.hypot(x, z)))
}

export type Placement = ReturnType<typeof ecs.Transform.schema.create>

export interface Pose {
  readonly matrix: mat4
  readonly position: vec3
  readonly rotation: quat
}

const ROOT_POSE: Pose = { matrix: mat4.identity([]), position: toVec(), rotation: toQuat() }

/** Each entity's pose with its parents' Transforms applied, computed on demand and cached until something moves. */
export class Space {
  private readonly poses = new Map<number, Pose>()
  private layout = -1

  constructor(private readonly scene: StubScene) {}

  /** An entity without a Transform is at the scene's origin. A cycle of parents is cut where it closes. */
  poseOf(entity: number): Pose {
    if (this.layout !== this.scene.layout) this.poses.clear()
    this.layout = this.scene.layout

    const chain = new Map<number, Placement>()
    let link = entity
    while (link !== ROOT_ENTITY && !this.poses.has(link) && !chain.has(link)) {
      const transform = this.scene.read(link, ecs.Transform)
      if (!transform) break
      chain.set(link, transform)
      link = transform.parent ?? ROOT_ENTITY
    }

    let pose = this.poses.get(link) ?? ROOT_POSE
    for (const [child, { position, rotation, scale }] of [...chain].reverse()) {
      const turn = quat.normalize([], toQuat(rotation))
      const local = mat4.fromRotationTranslationScale([], turn, toVec(position), toVec(scale))
      const matrix = mat4.multiply([], pose.matrix, local)
      pose = { matrix, position: mat4.getTranslation([], matrix), rotation: quat.multiply([], pose.rotation, turn) }
      this.poses.set(child, pose)
    }
    return pose
  }
}

/** Writes a Transform only if it is finite. The kernel would drop any other, leaving the stub's copy out of step. */
export function putTransform(scene: StubScene, entity: number, placement: Placement): void {
  const { position, rotation, scale } = placement
  const numbers = [...toVec(position), ...toQuat(rotation), ...toVec(scale)]
  if (numbers.every((it) => Number.isFinite(Math.fround(it)))) scene.put(entity, ecs.Transform, placement)
}
