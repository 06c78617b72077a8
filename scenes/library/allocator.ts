import { type Entity, engine } from '@dcl/ecs'

/** The engine's entity allocator, which the SDK's typings leave out. */
interface Allocator {
  updateUsedEntity(entity: Entity): boolean
  getExistingEntities(): Set<Entity>
}

export function entityAllocator(): Allocator {
  return (engine as unknown as { entityContainer: Allocator }).entityContainer
}
