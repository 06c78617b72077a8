import { type Entity, EntityState, engine } from '@dcl/ecs'
import { entityId, formatEntity, LAST_NUMBER, LAST_VERSION, numberOf, versionOf } from '../../../crdt/entity.js'
import { ScenelinkError } from '../../contract/errors.js'
import { FIRST_KEPT_NUMBER } from '../../contract/storage.js'
import { entityAllocator } from '../allocator.js'

/** A key's number lies from here up. Entities without a key count down from here, and go above only when that is full. */
const FIRST_KEYED_NUMBER = 49_152
const KEYED_COUNT = LAST_NUMBER - FIRST_KEYED_NUMBER
const ALL_COUNT = LAST_NUMBER - FIRST_KEPT_NUMBER
/** `addEntity` recurses over used numbers, and a long row of them would overflow the stack. So these are left to it. */
const GAP_EVERY = 64

/** FNV-1a over the key's UTF-16 code units. It decides ids, and so is part of the stored format. */
function hashOf(key: string): number {
  let hash = 0x811c9dc5
  for (let index = 0; index < key.length; index++) hash = Math.imul(hash ^ key.charCodeAt(index), 0x01000193)
  return hash >>> 0
}

/** Chooses the ids of kept entities. They stay the same from run to run, so every reference to one stays good. */
export class KeptIds {
  /** By number, the latest id that a kept entity has had, in this run or an earlier one. */
  private readonly latest = new Map<number, number>()
  /** Where the search for a number without a key goes on. */
  private cursor = 0

  /** Throws, and has then reserved nothing, if the scene has used the number of one of these for an entity of its own. */
  restore(live: readonly Entity[], deleted: readonly number[]): void {
    const used = new Set([...entityAllocator().getExistingEntities()].map(numberOf))
    const taken = live.find(
      (entity) => used.has(numberOf(entity)) || engine.getEntityState(entity) === EntityState.Removed,
    )
    if (taken !== undefined) {
      const fix = 'Call keepEntities() before making so many.'
      throw new ScenelinkError(
        'limit',
        `The scene has used the number of the kept entity ${formatEntity(taken)} itself. ${fix}`,
      )
    }
    for (const entity of deleted) this.latest.set(numberOf(entity), entity)
    for (const entity of live) this.reserve(entity)
  }

  /** If a key's number is taken, it gets the next that is free. */
  forKey(key: string): Entity {
    const first = hashOf(key)
    for (let step = 0; step < KEYED_COUNT; step++) {
      const entity = this.take(FIRST_KEYED_NUMBER + ((first + step) % KEYED_COUNT))
      if (entity !== undefined) return entity
    }
    throw full()
  }

  withoutKey(): Entity {
    const unkeyedCount = ALL_COUNT - KEYED_COUNT
    for (let step = 0; step < ALL_COUNT; step++) {
      const index = this.cursor++ % ALL_COUNT
      // Numbers that have been given back are tried before those of keys.
      if (index === unkeyedCount && this.hasRoomBelow()) this.cursor = 0
      else {
        const entity = this.take(index < unkeyedCount ? FIRST_KEYED_NUMBER - 1 - index : FIRST_KEPT_NUMBER + index)
        if (entity !== undefined) return entity
      }
    }
    throw full()
  }

  private hasRoomBelow(): boolean {
    for (let number = FIRST_KEPT_NUMBER; number < FIRST_KEYED_NUMBER; number++) if (this.freeId(number)) return true
    return false
  }

  private take(number: number): Entity | undefined {
    const entity = this.freeId(number)
    if (entity !== undefined) this.reserve(entity)
    return entity
  }

  /** The next id of this number that no entity has had, unless the number is in use. */
  private freeId(number: number): Entity | undefined {
    if (number % GAP_EVERY === 0) return undefined
    const latest = this.latest.get(number)
    const stateOf = (version: number): EntityState => engine.getEntityState(entityId(number, version) as Entity)
    if (latest === undefined && stateOf(0) === EntityState.Unknown) return number as Entity
    // `addEntity` reuses removed numbers, so the number may since have had entities of the scene's own.
    let version = 0
    while (version < LAST_VERSION && stateOf(version) === EntityState.Removed) version++
    if (stateOf(version) === EntityState.UsedEntity) return undefined
    // An entity that was removed in this very tick still reads as unknown, so that version is passed over.
    version = Math.max(version, versionOf(latest ?? 0)) + 1
    return version < LAST_VERSION ? (entityId(number, version) as Entity) : undefined
  }

  private reserve(entity: Entity): void {
    entityAllocator().updateUsedEntity(entity)
    this.latest.set(numberOf(entity), entity)
  }
}

function full(): ScenelinkError {
  return new ScenelinkError('limit', 'There is no entity number left for one more kept entity. Remove some.')
}
