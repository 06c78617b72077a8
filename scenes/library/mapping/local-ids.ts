import { type Entity, EntityState, engine } from '@dcl/ecs'
import { FIRST_SCENE_NUMBER, LAST_NUMBER, numberOf } from '../../../crdt/entity.js'
import { invalid } from '../../contract/errors.js'
import { MAPPED_NAME } from '../../contract/link.js'
import { entityAllocator } from '../allocator.js'
import type { Grant } from '../requester/types.js'

const Mapped = /* @__PURE__ */ engine.defineComponent(MAPPED_NAME, {})

/** Allocates the entities of this scene's engine onto which a mapping copies a mirror's entities. */
export interface LocalIds {
  take(foreign: number): Entity
  /** Whether a local entity only loses its components, and keeps its id, when its foreign entity leaves the mirror. */
  readonly areKept: boolean
  close(): void
}

export function allocatedIds(): LocalIds {
  return {
    take() {
      const local = engine.addEntity()
      Mapped.create(local)
      return local
    },
    areKept: false,
    close() {},
  }
}

const openRanges = new Set<{ first: number; last: number; scene: string }>()

/**
 * Maps entity number `grant.from + n` to `at + n`. The engine reuses any number that it saw deleted, so these entities
 * are reserved and only ever emptied. They keep the `Mapped` component, which tells them from the scene's own.
 */
export function fixedIds(at: number, { from, to }: Grant, scene: string): LocalIds {
  if (!Number.isInteger(at) || at < FIRST_SCENE_NUMBER || at > LAST_NUMBER) {
    throw invalid(
      `mapEntities(): "at" is ${at}, but must be an entity number from ${FIRST_SCENE_NUMBER} to ${LAST_NUMBER}.`,
    )
  }
  const range = { first: at, last: Math.min(at + to - from, LAST_NUMBER), scene }
  const overlap = (what: string): Error => {
    const fix = 'Choose another "at", or request a narrower range.'
    return invalid(
      `mapEntities(): "${scene}" would take the numbers ${range.first} to ${range.last}, but ${what}. ${fix}`,
    )
  }
  const allocator = entityAllocator()

  for (const other of openRanges) {
    if (other.first <= range.last && range.first <= other.last) {
      throw overlap(`"${other.scene}" is mapped to ${other.first} to ${other.last}`)
    }
  }
  for (const entity of allocator.getExistingEntities()) {
    const number = numberOf(entity)
    if (number >= range.first && number <= range.last && !isSpare(entity)) throw overlap(`this scene uses ${number}`)
  }
  openRanges.add(range)

  return {
    take(foreign) {
      const local = (at + numberOf(foreign) - from) as Entity
      if (local < range.first || local > range.last) throw overlap(`its entity ${numberOf(foreign)} does not fit there`)
      if (!isSpare(local)) {
        const isFree = engine.getEntityState(local) === EntityState.Unknown && componentsOf(local).length === 0
        if (!isFree) throw overlap(`this scene has used ${local}`)
        allocator.updateUsedEntity(local)
        Mapped.create(local)
        reserved.add(local)
      }
      return local
    },
    areKept: true,
    close: () => openRanges.delete(range),
  }
}

const reserved = new Set<Entity>()

function isSpare(entity: Entity): boolean {
  return reserved.has(entity) && Mapped.has(entity)
}

export function componentsOf(entity: Entity): number[] {
  const held = [...engine.componentsIter()].filter((component) => component !== Mapped && component.has(entity))
  return held.map(({ componentId }) => componentId)
}
