import { viewOf } from '../../../crdt/bytes.js'
import {
  parentIn,
  ROTATION_OFFSET,
  SCALE_OFFSET,
  type Vector,
  positionAt as vectorAt,
} from '../../../crdt/transform.js'

/** An entity's position in its scene. The walk through its parents ends at one with no Transform, or at a loop. */
export function scenePosition(entity: number, transformOf: (entity: number) => Uint8Array | undefined): Vector {
  let point = { x: 0, y: 0, z: 0 }
  const visited = new Set<number>()
  for (let current = entity; !visited.has(current); ) {
    const transform = transformOf(current)
    if (!transform) break
    visited.add(current)
    point = intoParent(point, transform)
    current = parentIn(transform)
  }
  return point
}

/** Converts a point from an entity's space to its parent's: scales, rotates, then translates. */
function intoParent(point: Vector, transform: Uint8Array): Vector {
  const view = viewOf(transform)
  const scale = vectorAt(view, SCALE_OFFSET)
  const axis = vectorAt(view, ROTATION_OFFSET)
  const w = view.getFloat32(ROTATION_OFFSET + 12, true)
  const position = vectorAt(view, 0)

  const scaled = { x: point.x * scale.x, y: point.y * scale.y, z: point.z * scale.z }
  const once = cross(axis, scaled)
  const twice = cross(axis, once)
  const along = (key: keyof Vector): number => position[key] + scaled[key] + 2 * (w * once[key] + twice[key])
  return { x: along('x'), y: along('y'), z: along('z') }
}

function cross(a: Vector, b: Vector): Vector {
  return { x: a.y * b.z - a.z * b.y, y: a.z * b.x - a.x * b.z, z: a.x * b.y - a.y * b.x }
}
