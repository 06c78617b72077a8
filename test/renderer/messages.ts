import { components } from 'scenelink/renderer'
import { encode, withDefaults } from '../../crdt/codec.js'
import { MessageWriter } from '../../crdt/framing.js'

export function put(entity: number, component, timestamp: number, value: object): Uint8Array {
  const bytes = encode(component.schema, withDefaults(component.schema, value))
  return new MessageWriter().write(entity, component.componentId, timestamp, bytes).take()
}

export function moveTo(entity: number, timestamp: number, x: number): Uint8Array {
  return put(entity, components.Transform, timestamp, { position: { x, y: 0, z: 0 } })
}
