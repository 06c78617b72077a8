// Whether two convex shapes meet, by the method of Gilbert, Johnson and Keerthi: they do if the set of all differences
// between their points holds the origin.
import { mat3, type mat4, vec3 } from 'gl-matrix'
import type { Mesh } from './shapes.js'

/** A convex shape, as the function that gives its farthest point in a direction. */
export type Support = (direction: vec3) => vec3

/** Shapes that are nearer than this many metres touch. */
const TOUCHING = 1e-6
/** Only round shapes that all but touch need more steps. */
const MOST_STEPS = 48

const half = (toward = 0): number => (toward < 0 ? -0.5 : 0.5)

export function hullOf(points: readonly vec3[]): Support {
  return (direction) => points.reduce((best, it) => (vec3.dot(it, direction) > vec3.dot(best, direction) ? it : best))
}

export function boxBetween(least: vec3, most: vec3): Support {
  return (direction) => [0, 1, 2].map((axis) => ((direction[axis] as number) < 0 ? least : most)[axis] as number)
}

/** One of the SDK's primitives, in its entity's frame. */
export function supportOf(mesh: Mesh): Support {
  if (mesh.$case === 'box') return ([x, y, z]) => [half(x), half(y), half(z)]
  if (mesh.$case === 'plane') return ([x, y]) => [half(x), half(y), 0]
  if (mesh.$case === 'sphere') return (direction) => vec3.scale([], vec3.normalize([], direction), 0.5)
  const { radiusTop = 0.5, radiusBottom = 0.5 } = mesh.cylinder
  return (direction) => {
    const outward = vec3.normalize([], [direction[0] as number, 0, direction[2] as number])
    const rim = (y: number, radius: number): vec3 => vec3.scaleAndAdd([], [0, y, 0], outward, radius)
    return hullOf([rim(0.5, radiusTop), rim(-0.5, radiusBottom)])(direction)
  }
}

export function transformed(shape: Support, matrix: mat4): Support {
  const backwards = mat3.transpose([], mat3.fromMat4([], matrix))
  return (direction) => vec3.transformMat4([], shape(vec3.transformMat3([], direction, backwards)), matrix)
}

export function overlaps(a: Support, b: Support): boolean {
  const farthest = (direction: vec3): vec3 => vec3.subtract([], a(direction), b(vec3.negate([], direction)))
  let nearest = nearestOn([farthest([1, 0, 0])])
  for (let step = 0; step < MOST_STEPS && nearest.gap > TOUCHING; step++) {
    const corner = farthest(vec3.negate([], nearest.point))
    if (vec3.dot(corner, nearest.point) > TOUCHING * nearest.gap) return false
    nearest = nearestOn([corner, ...nearest.corners.slice(0, 3)])
  }
  return !Number.isNaN(nearest.gap)
}

/** The point of a simplex that is nearest to the origin, with the corners of its face. The first is always one. */
function nearestOn(corners: vec3[]): { point: vec3; gap: number; corners: vec3[] } {
  const [first, ...rest] = corners as [vec3, ...vec3[]]
  const edges = rest.map((corner) => vec3.subtract([], corner, first))
  const gram = mat3.identity([])
  for (const [row, a] of edges.entries())
    for (const [column, b] of edges.entries()) gram[3 * row + column] = vec3.dot(a, b)
  const inverse = mat3.invert([], gram)
  const toOrigin = [0, 1, 2].map((index) => -vec3.dot(first, edges[index] ?? [0, 0, 0]))
  const weights = inverse ? [...vec3.transformMat3([], toOrigin, inverse)] : [-1]

  const isOnFace = weights.every((weight) => weight >= 0) && weights.reduce((sum, weight) => sum + weight) <= 1
  if (isOnFace || rest.length === 0) {
    const point = edges.reduce((sum, edge, index) => vec3.scaleAndAdd([], sum, edge, weights[index] as number), first)
    return { point, gap: vec3.length(point), corners }
  }
  return rest
    .map((_, index) => nearestOn([first, ...rest.toSpliced(index, 1)]))
    .reduce((best, face) => (face.gap < best.gap ? face : best))
}
