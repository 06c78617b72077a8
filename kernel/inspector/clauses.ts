import { FIRST_SCENE_NUMBER } from '../../crdt/entity.js'
import type { Filter } from '../../crdt/store/filter.js'
import type { ClauseRow } from '../../proto/generated/scenelink/inspector.js'
import type { Clause } from '../../proto/generated/scenelink/scene_communication.js'
import { filterOf } from '../sharing/clause.js'
import { LocalOwner } from '../sharing/owner/local-owner.js'
import type { Owner } from '../sharing/pairing.js'
import { shortened } from './journal.js'

const MOST_COUNTED = 1000

export function nameIn(owner: Owner, componentId: number): string {
  return shortened(owner.nameOf(componentId))
}

function countIn(owner: LocalOwner, filter: Filter, componentId: number): number {
  let count = 0
  for (const entity of owner.store.entitiesWith(componentId)) {
    if (filter.ofEntity(owner.store, entity) && ++count === MOST_COUNTED) break
  }
  return count
}

export function clauseRow(owner: Owner, clause: Clause): ClauseRow {
  // A share's range may include the reserved entity numbers, which are never granted.
  const entityFrom = Math.max(clause.entityFrom, FIRST_SCENE_NUMBER)
  const filter = filterOf([{ ...clause, entityFrom }])
  const components = clause.componentIds.map((componentId) => {
    const entities = owner instanceof LocalOwner ? countIn(owner, filter, componentId) : undefined
    return { name: nameIn(owner, componentId), writable: clause.writableIds.includes(componentId), entities }
  })
  const { entityTo, havingIds, channels } = clause
  return { entityFrom, entityTo, components, having: havingIds.map((id) => nameIn(owner, id)), channels }
}
