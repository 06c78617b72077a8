import { decode, encode } from '../../crdt/codec.js'
import { APPEND, type MessageReader, type MessageWriter, PUT } from '../../crdt/framing.js'
import { ecs } from '../../scenes/components.js'
import type { Scene } from '../world/scene.js'

const { PointerEventsResult, RaycastResult } = ecs

const pointerClocks = new WeakMap<Scene, number>()

/**
 * Copies a renderer's message, with what only the kernel knows filled in: the scene's tick, and the number of a pointer
 * event. The SDK ignores an event unless that number is above all before it, whichever renderer sent those.
 */
export function writeStamped(scene: Scene, message: MessageReader, out: MessageWriter): void {
  const { type, entity, componentId, timestamp } = message
  if (type === APPEND && componentId === PointerEventsResult.componentId) {
    const clock = (pointerClocks.get(scene) ?? 0) + 1
    pointerClocks.set(scene, clock)
    const event = { ...decode(PointerEventsResult.schema, message.value()), timestamp: clock, tickNumber: scene.ticks }
    out.append(entity, componentId, encode(PointerEventsResult.schema, event))
  } else if (type === PUT && componentId === RaycastResult.componentId) {
    const result = { ...decode(RaycastResult.schema, message.value()), tickNumber: scene.ticks }
    out.write(entity, componentId, timestamp, encode(RaycastResult.schema, result))
  } else {
    out.framed(message.message())
  }
}
