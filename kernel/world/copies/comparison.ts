// Compares the copies of a scene. Their entity ids differ, so a synced entity goes by the name that the SDK gives it.
import { decode } from '../../../crdt/codec.js'
import { FIRST_SCENE_NUMBER, formatEntity, numberOf } from '../../../crdt/entity.js'
import type { Component } from '../../../crdt/mirror/types.js'
import type { Store } from '../../../crdt/store/store.js'
import { builtInComponent, componentIdOf, describedComponent, ecs } from '../../../scenes/components.js'
import type { Definition } from '../../loading/definition.js'
import type { Scene } from '../scene.js'

const { NetworkEntity, NetworkParent, SyncComponents, Transform } = ecs
/** Short text in quotes, which may be the name of a component. */
const LITERAL = /(?<=["'`])[^"'`\\\s]{1,100}(?=["'`])/g

/** One component of one entity, in every copy. */
export interface Row {
  readonly entity: string
  readonly componentId: number
  /** In the order of the copies. Absent where a copy lacks the entity or the component. */
  readonly values: (Uint8Array | undefined)[]
  readonly differs: boolean
}

/** A store's entities by what they are called in every copy, each with the components that should agree. */
function comparablesOf(store: Store, unsynced: readonly number[]): Map<string, { entity: number; ids: number[] }> {
  const found = new Map<string, { entity: number; ids: number[] }>()
  for (const entity of store.entitiesWith(NetworkEntity.componentId)) {
    const name = store.tryRead(entity, NetworkEntity)
    // The SDK sends no change of a reserved entity.
    if (!name || (name.networkId !== 0 && numberOf(name.entityId) < FIRST_SCENE_NUMBER)) continue
    const label =
      name.networkId === 0 ? `sync id ${name.entityId}` : `${formatEntity(name.entityId)} of peer ${name.networkId}`
    const synced = store.tryRead(entity, SyncComponents)?.componentIds ?? []
    found.set(label, { entity, ids: [NetworkEntity.componentId, NetworkParent.componentId, ...synced, ...unsynced] })
  }
  for (const componentId of unsynced) {
    for (const entity of store.entitiesWith(componentId)) {
      if (numberOf(entity) >= FIRST_SCENE_NUMBER && !store.has(entity, NetworkEntity.componentId))
        found.set(formatEntity(entity), { entity, ids: [...unsynced] })
    }
  }
  return found
}

/** A Transform's last four bytes are its parent, an id of one copy's own. `NetworkParent` stands for it. */
function comparableValue(store: Store, entity: number, componentId: number): Uint8Array | undefined {
  const value = store.value(entity, componentId)
  const hasOwnParent = componentId === Transform.componentId && store.has(entity, NetworkEntity.componentId)
  return value && hasOwnParent ? new Uint8Array(value).fill(0, -4) : value
}

/** Every synced value, and the components `unsynced` of all entities. An entity that a copy lacks makes one row. */
export function compare(copies: readonly Scene[], unsynced: readonly number[] = []): Row[] {
  const all = copies.map(({ store }) => ({ store, entities: comparablesOf(store, unsynced) }))
  const rows: Row[] = []
  for (const entity of new Set(all.flatMap(({ entities }) => [...entities.keys()]))) {
    const held = all.map(({ entities }) => entities.get(entity))
    const ids = new Set(held.flatMap((it) => it?.ids ?? []))
    const isMissing = ids.has(NetworkEntity.componentId) && held.includes(undefined)
    if (!isMissing) ids.delete(NetworkEntity.componentId)
    for (const componentId of isMissing ? [NetworkEntity.componentId] : ids) {
      const values = all.map(({ store }, at) => held[at] && comparableValue(store, held[at].entity, componentId))
      const [first] = values
      const differs = values.some((value) => (value && first ? Buffer.compare(value, first) !== 0 : value !== first))
      if (values.some(Boolean)) rows.push({ entity, componentId, values, differs })
    }
  }
  return rows
}

const literalsByDefinition = new WeakMap<Definition, Map<number, string>>()

/** The definition of a component, if it is built in or the scene has declared it through the library. */
export function definitionIn(copies: readonly Scene[], componentId: number): Component | undefined {
  const declared = copies.map(({ owner }) => owner.shares.schemas.get(componentId)).find(Boolean)
  return builtInComponent(componentId) ?? (declared && describedComponent(declared))
}

/** A custom component's id is a hash of its name, which is found again among the texts of the bundle. */
export function componentNameIn(definition: Definition, componentId: number): string {
  const builtIn = builtInComponent(componentId)
  if (builtIn) return builtIn.componentName
  const literals =
    literalsByDefinition.get(definition) ??
    new Map([...new Set(definition.code?.match(LITERAL))].map((text) => [componentIdOf(text), text]))
  literalsByDefinition.set(definition, literals)
  return literals.get(componentId) ?? `component ${componentId}`
}

/** A value as JSON, or as hexadecimal bytes if its schema is not known. */
export function textOfValue(value: Uint8Array | undefined, component: Component | undefined): string {
  if (!value) return 'absent'
  try {
    if (component) return JSON.stringify(decode(component.schema, value))
  } catch {
    // A value that does not fit its schema is shown as bytes too.
  }
  return `bytes ${Buffer.from(value).toString('hex')}`
}
