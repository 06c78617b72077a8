import type { PlayerRow } from '../../proto/generated/scenelink/inspector.js'
import type { Logins } from '../players/port/logins.js'
import type { Scene } from '../world/scene.js'
import { shortened } from './journal.js'

const MOST_PLAYERS = 50
/** Each player's view is counted entity by entity, so only in the first this many of a scene. */
const MOST_COUNTED = 5000

/** The players of the players' port who have a scene, with how much of it each is shown. */
export function playerRows({ visitors, store, room }: Scene, logins: Logins): PlayerRow[] {
  const all = new Set<number>()
  for (const componentId of visitors.present.size > 0 && !room ? store.columns.keys() : [])
    for (const entity of store.entitiesWith(componentId)) if (all.size < MOST_COUNTED) all.add(entity)

  return [...visitors.present.values()].slice(0, MOST_PLAYERS).map(({ address, name = '' }) => {
    const shown = visitors.audiences.shownTo(address)
    const hidden = [...all].filter((entity) => !shown.includes(entity)).length
    return { address, name: shortened(name), shown: all.size - hidden, hidden, ...logins.trafficOf(address) }
  })
}

/** The players who have a scene and are not shown this entity. */
export function hiddenFrom({ visitors }: Scene, entity: number): string[] {
  const blind = [...visitors.present.keys()].filter((player) => !visitors.audiences.shownTo(player).includes(entity))
  return blind.slice(0, MOST_PLAYERS)
}
