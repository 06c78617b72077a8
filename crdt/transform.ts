// Transform is the one component whose layout the runtime knows: ten little-endian float32 (position, rotation,
// scale), then the parent's id as uint32.
import { type Block, blockOf } from './arena.js'
import { copy, memoryOf } from './bytes.js'

export const TRANSFORM_ID = 1
export const TRANSFORM_BYTES = 44
export const ROTATION_OFFSET = 12
export const SCALE_OFFSET = 28
const PARENT_OFFSET = 40

export interface Vector {
  x: number
  y: number
  z: number
}

interface TransformValue {
  position: Vector
  rotation: Vector & { w: number }
  scale: Vector
  parent?: number
}

const scratch = blockOf(memoryOf(new Uint8Array(TRANSFORM_BYTES)))

/** Copies a Transform to `scratch`, valid until the next call. That is several times faster than a new `DataView`. */
function borrow(transform: Uint8Array): DataView {
  scratch.bytes.set(transform)
  return scratch.view
}

/**
 * Decodes a Transform to the same object as the SDK's schema, but faster. An interpreter reads a `Float32Array` three
 * times as fast as a `DataView`, so a value that is not 4-byte aligned is first copied to `scratch`.
 */
export function decodeTransform({ bytes, view, floats }: Block, at: number): object {
  if (!floats || at & 3) {
    copy({ bytes, view }, at, TRANSFORM_BYTES, scratch, 0)
    return decodeTransform(scratch, 0)
  }
  const index = at >>> 2
  return {
    position: { x: floats[index], y: floats[index + 1], z: floats[index + 2] },
    rotation: { x: floats[index + 3], y: floats[index + 4], z: floats[index + 5], w: floats[index + 6] },
    scale: { x: floats[index + 7], y: floats[index + 8], z: floats[index + 9] },
    parent: view.getUint32(at + PARENT_OFFSET, true),
  }
}

/** Encodes a Transform to the same bytes as the SDK's schema, but faster. They are valid until the next call of this module. */
export function encodeTransform({ position, rotation, scale, parent }: TransformValue): Uint8Array {
  const floats = scratch.floats as Float32Array
  floats[0] = position.x
  floats[1] = position.y
  floats[2] = position.z
  floats[3] = rotation.x
  floats[4] = rotation.y
  floats[5] = rotation.z
  floats[6] = rotation.w
  floats[7] = scale.x
  floats[8] = scale.y
  floats[9] = scale.z
  scratch.view.setUint32(PARENT_OFFSET, parent || 0, true)
  return scratch.bytes
}

export function positionAt(view: DataView, at: number): Vector {
  return { x: view.getFloat32(at, true), y: view.getFloat32(at + 4, true), z: view.getFloat32(at + 8, true) }
}

export function positionIn(transform: Uint8Array): Vector {
  return positionAt(borrow(transform), 0)
}

export function isFiniteTransform(transform: Uint8Array): boolean {
  const view = borrow(transform)
  for (let at = 0; at < PARENT_OFFSET; at += 4) if (!Number.isFinite(view.getFloat32(at, true))) return false
  return true
}

export function parentIn(transform: Uint8Array): number {
  return borrow(transform).getUint32(PARENT_OFFSET, true)
}

/** Copies a Transform with a new parent. With `frames`, converts its position from the origin `from` to `to`. */
export function reframed(transform: Uint8Array, parent: number, frames?: { from: Vector; to: Vector }): Uint8Array {
  const view = borrow(transform)
  view.setUint32(PARENT_OFFSET, parent, true)
  if (frames) {
    const { x, y, z } = positionAt(view, 0)
    view.setFloat32(0, x + frames.from.x - frames.to.x, true)
    view.setFloat32(4, y + frames.from.y - frames.to.y, true)
    view.setFloat32(8, z + frames.from.z - frames.to.z, true)
  }
  return scratch.bytes.slice()
}
