import { FIRST_SCENE_NUMBER, LAST_NUMBER, numberOf } from '../../crdt/entity.js'
import type { ComponentValue, EntityDetail, SceneDetail } from '../../proto/generated/scenelink/inspector.js'
import type { LocalOwner } from '../sharing/owner/local-owner.js'
import { clauseRow, nameIn } from './clauses.js'

const MOST_ENTITIES = 200
const MOST_APPENDED = 5
const LARGEST_VALUE = 64 * 1024

function componentsOf({ store }: LocalOwner, entity: number): number[] {
  return [...store.columns.keys()].filter((id) => store.has(entity, id)).sort((a, b) => a - b)
}

/** The sort key of an entity. The reserved numbers go last, since an author looks for those that the scene made. */
function rank(entity: number): number {
  return (numberOf(entity) - FIRST_SCENE_NUMBER) & LAST_NUMBER
}

export function sceneDetail(owner: LocalOwner, search: string): Omit<SceneDetail, 'players' | 'playerCount'> {
  const wanted = search.trim().toLowerCase()
  const found = new Set<number>()
  for (const componentId of owner.store.columns.keys()) {
    const isNamed = nameIn(owner, componentId).toLowerCase().includes(wanted)
    for (const entity of owner.store.entitiesWith(componentId)) {
      if (isNamed || String(numberOf(entity)).startsWith(wanted)) found.add(entity)
    }
  }
  const shown = [...found].sort((a, b) => rank(a) - rank(b)).slice(0, MOST_ENTITIES)
  return {
    shares: owner.shares.open.map(({ offer, scenes }) => ({
      offer: clauseRow(owner, offer),
      restricted: scenes !== undefined,
      scenes: [...(scenes ?? [])],
    })),
    entities: shown.map((entity) => ({
      entity,
      components: componentsOf(owner, entity).map((id) => nameIn(owner, id)),
    })),
    entityCount: found.size,
  }
}

export function entityDetail(owner: LocalOwner, entity: number): Omit<EntityDetail, 'hiddenFrom'> {
  const { store, shares, inbound } = owner
  const components = componentsOf(owner, entity).map((componentId): ComponentValue => {
    const value = store.value(entity, componentId)
    const values = value ? [value] : store.setOf(entity, componentId).slice(-MOST_APPENDED)
    const size = values.reduce((sum, { length }) => sum + length, 0)
    return {
      ...{ componentId, size, growOnly: !value },
      name: nameIn(owner, componentId),
      schema: shares.schemas.get(componentId),
      values: size > LARGEST_VALUE ? [] : values,
    }
  })
  return { components, holder: inbound.authority.holderOf(entity)?.pairing.requester.name ?? '' }
}
