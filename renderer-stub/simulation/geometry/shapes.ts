// Ray intersection with the SDK's primitives. Each shape is one metre across and centred on its entity, so the ray is
// transformed into the entity's frame. Its direction is not renormalised there, so distances along it stay in metres.
import { mat3, mat4, vec3 } from 'gl-matrix'
import type { ecs } from '../../../scenes/components.js'
import { fromVec, type Pose, unit } from './space.js'

export type Mesh = NonNullable<ecs.PBMeshCollider['mesh']>

export interface Ray {
  origin: vec3
  /** A unit vector. */
  direction: vec3
}

export type Triple = [x: number, y: number, z: number]
export type Contact = { at: number; normal: Triple }

const HALF = 0.5
/** Replaces a scale of zero, as flat floors and planes often have, which would leave the matrix without an inverse. */
const THINNEST = 1e-6
const AXES = [0, 1, 2] as const

/** The transformation from the scene's frame into that of a pose. */
export function inverseOf({ matrix, rotation }: Pose): mat4 | undefined {
  const thick = Array.from(matrix)
  const flat = AXES.filter((axis) => Math.hypot(...thick.slice(axis * 4, axis * 4 + 3)) === 0)
  // Scenes hide an entity by scaling it to zero, so a shape that is flat on two axes has no surface to hit.
  if (flat.length > 1) return undefined
  for (const axis of flat) thick.splice(axis * 4, 3, ...vec3.transformQuat([], along(axis, THINNEST), rotation))
  return mat4.invert([], thick) ?? undefined
}

export function rayIn(inverse: mat4, { origin, direction }: Ray): [from: Triple, step: Triple] {
  const step = vec3.transformMat3([], direction, mat3.fromMat4([], inverse))
  return [vec3.transformMat4([], origin, inverse) as Triple, step as Triple]
}

/** Takes a normal back into the scene's frame. */
export function normalIn(inverse: mat4, normal: vec3): vec3 | undefined {
  return unit(vec3.transformMat3([], normal, mat3.transpose([], mat3.fromMat4([], inverse))))
}

/** Where a ray enters a primitive. One that starts inside hits nothing. */
export function entryOf(mesh: Mesh, from: Triple, step: Triple): Contact | undefined {
  return contactsOf(mesh, from, step)
    .filter(({ at, normal }) => at >= 0 && vec3.dot(normal, step) < 0)
    .sort((a, b) => a.at - b.at)[0]
}

/** The protocol's record of a hit, `length` metres along a ray. */
export function hitAt(
  entityId: number | undefined,
  { origin, direction }: Ray,
  length: number,
  normal: vec3,
): ecs.RaycastHit {
  return {
    entityId,
    length,
    position: fromVec(vec3.scaleAndAdd([], origin, direction, length)),
    normalHit: fromVec(normal),
    globalOrigin: fromVec(origin),
    direction: fromVec(direction),
  }
}

/** The points at which an infinite line crosses the surface of a mesh, with the outward normal at each. */
function contactsOf(mesh: Mesh, from: Triple, step: Triple): Contact[] {
  const pointAt = (at: number): Triple => vec3.scaleAndAdd([], from, step, at) as Triple
  const face = (axis: 0 | 1 | 2, side: number, offset: number, covers: (point: Triple) => boolean): Contact[] => {
    const at = (offset - from[axis]) / step[axis]
    return Number.isFinite(at) && covers(pointAt(at).with(axis, 0) as Triple) ? [{ at, normal: along(axis, side) }] : []
  }

  switch (mesh.$case) {
    case 'box':
      return AXES.flatMap((axis) => [-1, 1].flatMap((side) => face(axis, side, side * HALF, isInSquare)))
    case 'plane':
      return [-1, 1].flatMap((side) => face(2, side, 0, isInSquare))
    case 'sphere':
      return rootsOf(vec3.dot(step, step), vec3.dot(from, step), vec3.dot(from, from) - HALF ** 2).map((at) => ({
        at,
        normal: pointAt(at),
      }))
    case 'cylinder': {
      const { radiusTop: top = HALF, radiusBottom: bottom = HALF } = mesh.cylinder
      const slope = top - bottom
      const radiusAt = (y: number): number => bottom + (y + HALF) * slope
      const [x, y, z] = from
      const [dx, dy, dz] = step
      const roots = rootsOf(
        dx * dx + dz * dz - (slope * dy) ** 2,
        x * dx + z * dz - radiusAt(y) * slope * dy,
        x * x + z * z - radiusAt(y) ** 2,
      )
      const wall = roots.flatMap((at): Contact[] => {
        const [px, py, pz] = pointAt(at)
        return Math.abs(py) <= HALF ? [{ at, normal: [px, -radiusAt(py) * slope, pz] }] : []
      })
      const cap = (side: number, radius: number): Contact[] =>
        face(1, side, side * HALF, (point) => vec3.length(point) <= radius)
      return [...wall, ...cap(1, top), ...cap(-1, bottom)]
    }
  }
}

function along(axis: number, length: number): Triple {
  return [0, 0, 0].with(axis, length) as Triple
}

/** Whether a point is on a unit face, with a margin so that no ray slips between two faces at their edge. */
function isInSquare(point: Triple): boolean {
  return point.every((coordinate) => Math.abs(coordinate) <= HALF + 1e-9)
}

/** Solves a·t² + 2b·t + c = 0, in the form that stays exact as `a` goes to zero. */
function rootsOf(a: number, b: number, c: number): number[] {
  const q = -(b + (b < 0 ? -1 : 1) * Math.sqrt(b * b - a * c))
  return [q / a, c / q].filter(Number.isFinite)
}
