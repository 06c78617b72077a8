import { decode, encode } from '../../crdt/codec.js'
import type { Component } from '../../crdt/mirror/types.js'
import { ecs } from '../../scenes/components.js'
import type { Scene } from '../world/scene.js'
import type { Write } from '../writes.js'

const { AudioEvent, PointerEventsResult, RaycastResult, VideoEvent } = ecs

const NUMBERED = new Map<number, Component<object>>(
  [PointerEventsResult, AudioEvent, VideoEvent].map((it) => [it.componentId, it as Component<object>]),
)

export function isPointerEvent({ componentId }: Write): boolean {
  return componentId === PointerEventsResult.componentId
}

/**
 * A renderer's write, with what only the kernel knows filled in: the scene's tick, and the number of an event.
 * The SDK ignores an event unless that number is above all before it, whichever renderer sent those.
 */
export function stamped(scene: Scene, write: Write): Write {
  const { componentId, value } = write
  const schema = NUMBERED.get(componentId)?.schema
  if (value && schema) {
    const event = { ...decode(schema, value), timestamp: ++scene.pointerClock, tickNumber: scene.ticks }
    return { ...write, value: encode(schema, event) }
  }
  if (!value || componentId !== RaycastResult.componentId) return write
  const result = { ...decode(RaycastResult.schema, value), tickNumber: scene.ticks }
  return { ...write, value: encode(RaycastResult.schema, result) }
}
