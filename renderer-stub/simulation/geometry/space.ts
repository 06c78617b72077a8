// Positions and rotations in a scene's own frame. gl-matrix is given plain arrays, since its own hold only float32.

import { mat4, quat, vec3 } from 'gl-matrix'
import { CAMERA_ENTITY, PLAYER_ENTITY, ROOT_ENTITY } from '../../../crdt/entity.js'
import type { Vector } from '../../../crdt/transform.js'
import { ecs } from '../../../scenes/components.js'
import type { StubScene } from '../../stub-scene.js'
import type { Crowd, Stance } from '../crowd.js'
import { anchorOffset } from './anchor-points.js'

const { AvatarAttach, Billboard, PlayerIdentityData, Transform } = ecs

export interface Rotation extends Vector {
  w: number
}

const ZERO: Vector = { x: 0, y: 0, z: 0 }
const NO_TURN: Rotation = { x: 0, y: 0, z: 0, w: 1 }
export const FORWARD: Readonly<vec3> = [0, 0, 1]

export const toVec = ({ x, y, z }: Vector = ZERO): vec3 => [x, y, z]
/** A quaternion of zeros is no rotation at all. */
export const toQuat = ({ x, y, z, w }: Rotation = NO_TURN): quat => [x, y, z, x || y || z ? w : w || 1]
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

export type Placement = ReturnType<typeof Transform.schema.create>

export interface Pose {
  readonly matrix: mat4
  readonly position: vec3
  readonly rotation: quat
}

const ROOT_POSE: Pose = { matrix: mat4.identity([]), position: toVec(), rotation: toQuat() }

/** The pose of what is attached to an avatar that is not there. It has no size, so nothing meets it. */
const NOWHERE: Pose = { ...ROOT_POSE, matrix: mat4.fromScaling([], [0, 0, 0]) }
/** The bits of `BillboardMode`. */
const BILLBOARD = { x: 1, y: 2, z: 4, all: 7 }

function compose(parent: Pose, position: vec3, rotation: quat, scale: vec3): Pose {
  const matrix = mat4.multiply([], parent.matrix, mat4.fromRotationTranslationScale([], rotation, position, scale))
  return { matrix, position: mat4.getTranslation([], matrix), rotation: quat.multiply([], parent.rotation, rotation) }
}

/** Turns a billboard about the axes that its mode allows. It is read from its -Z side, so +Z points away. */
function turnedTo(target: Pose, pose: Pose, mode: number): Pose {
  const [x = 0, y = 0, z = 0] = vec3.subtract([], pose.position, target.position)
  const away = unit([mode & BILLBOARD.y ? x : 0, mode & BILLBOARD.x ? y : 0, z])
  const rotation = facing(
    (mode & (BILLBOARD.x | BILLBOARD.y) && away) || vec3.transformQuat([], FORWARD, pose.rotation),
  )
  if (mode & BILLBOARD.z) {
    const upright = facing(vec3.transformQuat([], FORWARD, target.rotation))
    const roll = quat.multiply([], quat.conjugate([], upright), target.rotation)
    quat.multiply(rotation, rotation, roll)
  }
  return compose(ROOT_POSE, pose.position, rotation, mat4.getScaling([], pose.matrix))
}

/** Each entity's pose, with its parents, its avatar and its billboard applied. Cached until something moves. */
export class Space {
  private readonly poses = new Map<number, Pose>()
  /** The same without billboards, for the entities that billboards face: those may face each other. */
  private readonly unturned = new Map<number, Pose>()
  private cachedAt = -1

  constructor(
    private readonly scene: StubScene,
    private readonly crowd: Crowd,
  ) {}

  /** Rises whenever a pose may have changed. */
  get revision(): number {
    return this.scene.layout + (this.scene.uses(AvatarAttach) ? this.crowd.revision : 0)
  }

  /** An entity without a Transform is at the scene's origin. A cycle of parents is cut where it closes. */
  poseOf(entity: number): Pose {
    const { revision } = this
    if (this.cachedAt !== revision) for (const cache of [this.poses, this.unturned]) cache.clear()
    this.cachedAt = revision
    return this.resolve(entity, this.poses)
  }

  /** The pose of a player in this scene's frame. */
  poseAt({ position, rotation }: Stance): Pose {
    return compose(ROOT_POSE, vec3.subtract([], position, toVec(this.scene.info.origin)), rotation, [1, 1, 1])
  }

  private resolve(entity: number, poses: Map<number, Pose>): Pose {
    const { scene } = this
    const chain = new Map<number, Placement>()
    let link = entity
    let avatar: Pose | undefined
    while (link !== ROOT_ENTITY && !avatar && !poses.has(link) && !chain.has(link)) {
      const transform = scene.read(link, Transform)
      const attachment = link > CAMERA_ENTITY ? scene.read(link, AvatarAttach) : undefined
      if (attachment) {
        const position = fromVec([...anchorOffset(attachment.anchorPointId)])
        chain.set(link, { ...(transform ?? Transform.schema.create()), position, rotation: NO_TURN })
        avatar = this.avatarOf(attachment.avatarId?.toLowerCase())
      } else if (transform) {
        chain.set(link, transform)
        link = transform.parent ?? ROOT_ENTITY
      } else break
    }

    let pose = avatar ?? poses.get(link) ?? ROOT_POSE
    for (const [child, { position, rotation, scale }] of [...chain].reverse()) {
      pose = compose(pose, toVec(position), quat.normalize([], toQuat(rotation)), toVec(scale))
      if (poses === this.poses) pose = this.withBillboard(child, pose)
      poses.set(child, pose)
    }
    return pose
  }

  /** An attachment that names no avatar is on `PlayerEntity`'s, which has no parent. */
  private avatarOf(id: string | undefined): Pose {
    const { scene } = this
    if (id && id !== scene.read(PLAYER_ENTITY, PlayerIdentityData)?.address) {
      const stance = this.crowd.players.get(id)
      return stance ? this.poseAt(stance) : NOWHERE
    }
    const { position, rotation } = scene.read(PLAYER_ENTITY, Transform) ?? {}
    return compose(ROOT_POSE, toVec(position), toQuat(rotation), [1, 1, 1])
  }

  private withBillboard(entity: number, pose: Pose): Pose {
    const billboard = this.scene.read(entity, Billboard)
    if (!billboard) return pose
    const { billboardMode: mode = BILLBOARD.all, targetEntity: target = CAMERA_ENTITY } = billboard
    const isThere = target !== entity && (target === ROOT_ENTITY || this.scene.engine.replica.contains(target))
    return mode !== 0 && isThere ? turnedTo(this.resolve(target, this.unturned), pose, mode) : pose
  }
}

const fits = (value: number): boolean => Number.isFinite(Math.fround(value))
const isFinite32 = ({ x, y, z }: Vector): boolean => fits(x) && fits(y) && fits(z)

/** Writes a Transform only if it is finite. The kernel would drop any other, leaving the stub's copy out of step. */
export function putTransform(scene: StubScene, entity: number, placement: Placement): void {
  const { position, rotation, scale } = placement
  if (isFinite32(position) && isFinite32(scale) && isFinite32(rotation) && fits(rotation.w))
    scene.put(entity, Transform, placement)
}
