import { type Entity, engine, type Transport } from '@dcl/ecs'
import { decode } from '../../../crdt/codec.js'
import { APPEND, DELETE_COMPONENT, DELETE_ENTITY, MessageReader, MessageWriter, PUT } from '../../../crdt/framing.js'
import { GROW_ONLY } from '../../../crdt/mirror/types.js'

export interface LocalEdits {
  onWrite(local: Entity, componentId: number, value: Uint8Array | undefined): void
  onRemove(local: Entity): void
}

/**
 * Writes mirrored values into the scene's own engine. It is an SDK transport, because the engine forwards a transport's
 * messages to the renderer, even for components that the scene does not define. All mappings share one port, since a
 * transport can never be removed.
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

  /** Queues a value for the engine's next update, and also applies it now, so that the scene can read it at once. */
  write(entity: Entity, componentId: number, value: Uint8Array | undefined): void {
    const component = engine.getComponentOrNull(componentId)
    if (component?.componentType === GROW_ONLY) {
      component.entityDeleted(entity, false)
      return
    }
    const message = { type: value ? PUT : DELETE_COMPONENT, entityId: entity, componentId, data: value }
    const apply = (): { timestamp: number } | null | undefined =>
      component?.updateFromCrdt({ ...message, timestamp: ++this.clock } as never)[0]
    // The engine may hold a higher timestamp from before this id was mapped. If so it returns it, and we retry.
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

  /** Also queues a delete, since writes still queued in the engine would revive the entity after `removeEntity`. */
  remove(entity: Entity): void {
    engine.removeEntity(entity)
    this.out.deleteEntity(entity)
  }

  flush(): void {
    const bytes = this.out.take()
    if (bytes.length > 0) this.transport.onmessage?.(bytes)
  }

  /** Whether the scene's code made this change. One with a `transportId` came from elsewhere, such as a renderer. */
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
    // Writes are reported last, so that the component deletes of a removed entity are not sent to the owner.
    for (const [local, componentId, value] of writes) this.watched.get(local)?.onWrite(local, componentId, value)
  }
}
