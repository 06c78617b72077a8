import { type Entity, engine, type Transport } from '@dcl/ecs'
import { decode } from '../../../crdt/codec.js'
import { APPEND, DELETE_COMPONENT, DELETE_ENTITY, MessageReader, MessageWriter, PUT } from '../../../crdt/framing.js'
import { GROW_ONLY } from '../../../crdt/mirror/types.js'

/** What the scene itself did to a mapped entity. */
export interface LocalEdits {
  onWrite(local: Entity, componentId: number, value: Uint8Array | undefined): void
  onRemove(local: Entity): void
}

/**
 * The way into the scene's own engine, for all mappings, since a transport can never be removed. It is a transport
 * because the engine passes on what arrives there: the renderer then gets even the components that the scene's bundle
 * does not define.
 */
export class EnginePort {
  readonly watched = new Map<Entity, LocalEdits>()
  /** A Lamport clock that is ahead of every timestamp on a mapped entity, so that what is written here wins. */
  private clock = 0
  private readonly out = new MessageWriter()
  private readonly transport: Transport = {
    filter: (message) => this.isLocalEdit(message as Parameters<EnginePort['isLocalEdit']>[0]),
    send: async (bytes) => this.report(bytes as Uint8Array),
  }

  constructor() {
    engine.addTransport(this.transport)
  }

  /** The engine takes it in at its next update. It is also applied now, so that it can be read at once. */
  write(entity: Entity, componentId: number, value: Uint8Array | undefined): void {
    const component = engine.getComponentOrNull(componentId)
    if (component?.componentType === GROW_ONLY) {
      component.entityDeleted(entity, false)
      return
    }
    const message = { type: value ? PUT : DELETE_COMPONENT, entityId: entity, componentId, data: value }
    const apply = (): { timestamp: number } | null | undefined =>
      component?.updateFromCrdt({ ...message, timestamp: ++this.clock } as never)[0]
    // The engine keeps the timestamps of what the scene wrote to this id before it was mapped, and answers with one.
    const conflict = apply()
    if (conflict) {
      this.clock = conflict.timestamp
      apply()
    }
    this.out.write(entity, componentId, this.clock, value)
  }

  append(entity: Entity, componentId: number, value: Uint8Array): void {
    // The engine would throw on a value that does not decode, and lose the rest of its input.
    const component = engine.getComponentOrNull(componentId)
    if (component) decode(component.schema, value)
    this.out.append(entity, componentId, value)
  }

  /** Messages for an entity that are still waiting in the engine would bring it back after a plain `removeEntity`. */
  remove(entity: Entity): void {
    engine.removeEntity(entity)
    this.out.deleteEntity(entity)
  }

  flush(): void {
    const bytes = this.out.take()
    if (bytes.length > 0) this.transport.onmessage?.(bytes)
  }

  /** Messages with a `transportId` came from elsewhere, such as a renderer, and are only passing through. */
  private isLocalEdit(message: { entityId: Entity; type: number; timestamp?: number; transportId?: number }): boolean {
    if (!this.watched.has(message.entityId)) return false
    this.clock = Math.max(this.clock, message.timestamp ?? 0)
    return message.transportId === undefined && message.type < APPEND
  }

  private report(bytes: Uint8Array): void {
    const message = new MessageReader(bytes, () => {})
    const writes: [Entity, number, Uint8Array | undefined][] = []
    while (message.next()) {
      const local = message.entity as Entity
      if (message.type === DELETE_ENTITY) this.watched.get(local)?.onRemove(local)
      else writes.push([local, message.componentId, message.type === PUT ? message.value() : undefined])
    }
    // Removing an entity deletes its components first, and those are no writes.
    for (const [local, componentId, value] of writes) this.watched.get(local)?.onWrite(local, componentId, value)
  }
}
