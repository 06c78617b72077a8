import { FIRST_SCENE_NUMBER, LAST_NUMBER } from '../../crdt/entity.js'
import { Filter } from '../../crdt/store/filter.js'
import { type Clause, EntityAccessMode } from '../../proto/generated/scenelink/scene_communication.js'
import { componentIdOf } from '../../scenes/components.js'
import { MAPPED_NAME } from '../../scenes/contract/link.js'
import { allowsWriting, readOnly } from '../../scenes/contract/texts.js'

const MAPPED_ID = componentIdOf(MAPPED_NAME)

/** Limits on a clause, which is a range of entities with lists of components. An absent list sets no limit. */
export interface Bounds {
  entityFrom: number
  entityTo: number
  componentIds?: readonly number[]
  writableIds?: readonly number[]
  /** Takes away all writing, that of texts too. */
  isReadOnly?: boolean
}

/** The part of a share's offer within the bounds, if any. Lists are sorted, so that equal grants have equal filters. */
export function intersect(offer: Clause, bounds: Bounds): Clause | undefined {
  const entityFrom = Math.max(offer.entityFrom, bounds.entityFrom, FIRST_SCENE_NUMBER)
  const entityTo = Math.min(offer.entityTo, bounds.entityTo, LAST_NUMBER)
  const componentIds = within(offer.componentIds, bounds.componentIds)
  const isForMessagesOnly = offer.componentIds.length === 0 && offer.channels.length > 0
  if (entityFrom > entityTo || (componentIds.length === 0 && !isForMessagesOnly)) return undefined
  const writableIds = within(within(offer.writableIds, bounds.writableIds), componentIds)
  const clause = { ...offer, entityFrom, entityTo, componentIds, writableIds }
  return bounds.isReadOnly ? readOnly(clause) : clause
}

function within(ids: readonly number[], allowed: readonly number[] | undefined): number[] {
  const wanted = new Set(allowed ?? ids)
  return [...new Set(ids)].filter((id) => wanted.has(id)).sort((a, b) => a - b)
}

/** The smallest single grant that encloses all the clauses. */
export function boundsOf(
  clauses: readonly Clause[],
): Required<Omit<Bounds, 'writableIds' | 'isReadOnly'>> & { mode: EntityAccessMode } {
  const isWritable = clauses.some(allowsWriting)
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

/** The store filter for a grant, with one selection for each clause, in order. It excludes mapped entities. */
export function filterOf(clauses: readonly Clause[]): Filter {
  const selections = clauses.map(({ entityFrom, entityTo, componentIds, havingIds }) => ({
    from: entityFrom,
    to: entityTo,
    componentIds,
    having: havingIds,
  }))
  return new Filter(selections, MAPPED_ID)
}
