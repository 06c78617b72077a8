import { decode, encode } from '../../crdt/codec.js'
import { ecs } from '../../scenes/components.js'
import type { Scene } from '../world/scene.js'
import type { Write } from '../writes.js'

const { PointerEventsResult, RaycastResult } = ecs

export function isPointerEvent({ componentId }: Write): boolean {
  return componentId === PointerEventsResult.componentId
}

/**
 * A renderer's write, with what only the kernel knows filled in: the scene's tick, and the number of a pointer event.
 * The SDK ignores an event unless that number is above all before it, whichever renderer sent those.
 */
export function stamped(scene: Scene, write: Write): Write {
  const { componentId, value } = write
  if (value && isPointerEvent(write)) {
    const timestamp = ++scene.pointerClock
    const event = { ...decode(PointerEventsResult.schema, value), timestamp, tickNumber: scene.ticks }
    return { ...write, value: encode(PointerEventsResult.schema, event) }
  }
  if (!value || componentId !== RaycastResult.componentId) return write
  const result = { ...decode(RaycastResult.schema, value), tickNumber: scene.ticks }
  return { ...write, value: encode(RaycastResult.schema, result) }
}
