import { compare, componentNameIn, definitionIn, textOfValue } from '../kernel/world/copies/comparison.js'
import type { World } from '../kernel/world/world.js'
import type { ComponentRef } from '../renderer-stub/scene-view.js'
import { componentIdOf } from '../scenes/components.js'
import { checkKeys } from '../scenes/contract/options.js'

export interface DifferenceOptions {
  /** Components to compare on every entity, synced or not, as for a scene that keeps in step by `MessageBus`. */
  components?: readonly ComponentRef[]
}

export interface Difference {
  /** `sync id 1` for an entity that `syncEntity` was given an id for, `512:0 of peer 77` for another, or else its id. */
  entity: string
  /** `core-schema::Network-Entity` if some copies lack the entity. */
  component: string
  /** Each value as text, with the wallets of those who have it. The server is `authoritative-server`. */
  values: { value: string; players: string[] }[]
}

/** Throws where there is nothing to compare, so that no test passes for that reason. */
export function differencesOf(world: World, name: string, options: DifferenceOptions): Difference[] {
  checkKeys('differences()', options, ['components'])
  const { components = [] } = options
  const { room, hosted } = world.sceneNamed(name)
  if (!room || !hosted)
    throw new Error(`"${name}" runs once, and has no copies. Give createTestWorld() perPlayer: true.`)
  const copies = world.seatedIn(name).filter(({ stopped }) => stopped === undefined)
  if (copies.length < 2) throw new Error(`"${name}" has fewer than two running copies. Let players join near it.`)

  const ids = components.map((it) => (typeof it === 'string' ? componentIdOf(it) : it.componentId))
  const rows = compare(copies, ids)
  const compared = new Set(rows.map(({ componentId }) => componentId))
  const wanted = components.find((_, at) => !compared.has(ids[at] as number))
  if (wanted)
    throw new Error(`No copy of "${name}" has "${typeof wanted === 'string' ? wanted : wanted.componentName}".`)
  if (rows.length === 0)
    throw new Error(`No copy of "${name}" syncs an entity. Step first, or name what to compare in "components".`)

  return rows
    .filter(({ differs }) => differs)
    .map(({ entity, componentId, values }) => {
      const given = components.find((it) => typeof it !== 'string' && it.componentId === componentId)
      const definition = typeof given === 'object' ? given : definitionIn(copies, componentId)
      const texts = values.map((value) => textOfValue(value, definition))
      const playersWith = (text: string): string[] =>
        copies.flatMap(({ seat }, at) => (texts[at] === text && seat?.name) || [])
      const component = componentNameIn(hosted.definition, componentId)
      return { entity, component, values: [...new Set(texts)].map((value) => ({ value, players: playersWith(value) })) }
    })
}
