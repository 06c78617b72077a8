// The stock engine as an oracle, and short ways to write and read messages with its own code.
import * as ecs from '@dcl/ecs'
import { ReadWriteByteBuffer } from '@dcl/ecs/dist/serialization/ByteBuffer'
import { readMessage } from '@dcl/ecs/dist/serialization/crdt/message'
import { MirrorEngine } from '../../crdt/mirror/engine.js'
import { Store } from '../../crdt/store/store.js'
import { limitsWith } from '../../kernel/limits.js'

export const id = (number, version = 0) => ((version << 16) | number) >>> 0

function written(write) {
  const buffer = new ReadWriteByteBuffer(new Uint8Array(64), 0, 0)
  write(buffer)
  return buffer.toCopiedBinary()
}

export const put = (entity, component, timestamp, value) =>
  written((out) => ecs.PutComponentOperation.write(entity, timestamp, component, Uint8Array.from(value), out))
export const append = (entity, component, value) =>
  written((out) => ecs.AppendValueOperation.write(entity, 0, component, Uint8Array.from(value), out))
export const unset = (entity, component, timestamp) =>
  written((out) => ecs.DeleteComponent.write(entity, component, timestamp, out))
export const remove = (entity) => written((out) => ecs.DeleteEntity.write(entity, out))
export const serialized = (schema, value) => written((out) => schema.serialize(value, out))
export const joined = (...parts) => Uint8Array.from(Buffer.concat(parts))

/** Each message in a buffer as a short line, read by the SDK. */
export function lines(bytes = new Uint8Array()) {
  const buffer = new ReadWriteByteBuffer(bytes)
  const found = []
  for (let message = readMessage(buffer); message; message = readMessage(buffer)) {
    const { type, entityId, componentId, data } = message
    const name = ['', 'put', 'unset', 'remove', 'append'][type]
    found.push(
      [name, `${entityId & 0xffff}:${entityId >>> 16}`, componentId, data?.join()]
        .filter((part) => part !== undefined)
        .join(' '),
    )
  }
  return found
}

export function createStore(limits = {}) {
  const store = new Store(limitsWith(limits))
  const faults = []
  const commit = (...messages) =>
    store.commit([joined(...messages)], { writer: 1, onMessageError: (reason) => faults.push(reason) })
  return { store, faults, commit }
}

export function createMirror(faults = []) {
  const onError = (error) => {
    throw error
  }
  return new MirrorEngine({ name: () => 'owner', onError, onMessageError: (reason) => faults.push(reason) })
}

/** A stock engine with a few components. `sent` collects what it pushes. */
export function createStock() {
  const engine = ecs.Engine()
  const { Schemas } = ecs
  const components = {
    Transform: ecs.components.Transform(engine),
    TextShape: ecs.components.TextShape(engine),
    Note: engine.defineComponent('test::Note', { text: Schemas.String, marks: Schemas.Array(Schemas.Int) }),
  }
  const sent = []
  const transport = { filter: () => true, send: async (bytes) => void sent.push(bytes.slice()) }
  engine.addTransport(transport)

  async function feed(bytes) {
    if (bytes) transport.onmessage(bytes.slice())
    await engine.update(0)
  }
  return { engine, components, sent, feed }
}

/** What an engine or a mirror holds, as plain data in which a Transform has been through float32. */
export function contents(source, components) {
  const entries = Object.entries(components).map(([name, component]) => {
    const rows = [...source.getEntitiesWith(component)].map(([entity, value]) => [
      entity,
      [...serialized(component.schema, value)],
    ])
    return [name, Object.fromEntries(rows)]
  })
  return Object.fromEntries(entries)
}
