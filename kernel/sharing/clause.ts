import { FIRST_SCENE_NUMBER, LAST_NUMBER } from '../../crdt/entity.js'
import { Filter } from '../../crdt/store/filter.js'
import { type Clause, EntityAccessMode } from '../../proto/generated/scenelink/scene_communication.js'
import { componentIdOf } from '../../scenes/components.js'
import { MAPPED_NAME } from '../../scenes/contract/link.js'

const MAPPED_ID = componentIdOf(MAPPED_NAME)

/** The most that a clause may keep of an offer. What is absent sets no bound. */
export interface Bounds {
  entityFrom: number
  entityTo: number
  componentIds?: readonly number[]
  writableIds?: readonly number[]
}

/** The part of an offer within some bounds, or nothing if no part is. Lists are sorted, so equal grants are equal. */
export function intersect(offer: Clause, bounds: Bounds): Clause | undefined {
  const entityFrom = Math.max(offer.entityFrom, bounds.entityFrom, FIRST_SCENE_NUMBER)
  const entityTo = Math.min(offer.entityTo, bounds.entityTo, LAST_NUMBER)
  const componentIds = within(offer.componentIds, bounds.componentIds)
  const isForMessagesOnly = offer.componentIds.length === 0 && offer.channels.length > 0
  if (entityFrom > entityTo || (componentIds.length === 0 && !isForMessagesOnly)) return undefined
  const writableIds = within(within(offer.writableIds, bounds.writableIds), componentIds)
  return { ...offer, entityFrom, entityTo, componentIds, writableIds }
}

function within(ids: readonly number[], allowed: readonly number[] | undefined): number[] {
  return [...new Set(ids)].filter((id) => allowed?.includes(id) ?? true).sort((a, b) => a - b)
}

/** The smallest single grant that encloses all the clauses. */
export function boundsOf(
  clauses: readonly Clause[],
): Required<Omit<Bounds, 'writableIds'>> & { mode: EntityAccessMode } {
  const isWritable = clauses.some(({ writableIds }) => writableIds.length > 0)
  return {
    entityFrom: Math.min(...clauses.map(({ entityFrom }) => entityFrom)),
    entityTo: Math.max(...clauses.map(({ entityTo }) => entityTo)),
    componentIds: within(
      clauses.flatMap(({ componentIds }) => componentIds),
      undefined,
    ),
    mode: isWritable ? EntityAccessMode.ACCESS_WRITE : EntityAccessMode.ACCESS_READ_ONLY,
  }
}

/** Its selections are in the order of the clauses. */
export function filterOf(clauses: readonly Clause[]): Filter {
  const selections = clauses.map(({ entityFrom, entityTo, componentIds, havingIds }) => ({
    from: entityFrom,
    to: entityTo,
    componentIds,
    having: havingIds,
  }))
  return new Filter(selections, MAPPED_ID)
}
