import { type Entity, engine, Transform, UiText, UiTransform } from '@dcl/ecs'
import { showTo } from 'scenelink/scene'
import { move } from '../replication/workload.js'
import { ENTITIES, hudOf, isHudDue } from './workload.js'

const entities = Array.from({ length: ENTITIES }, () => engine.addEntity())
for (const entity of entities) Transform.create(entity)
const huds: { player: string; entity: Entity }[] = []

export function addPlayers(players: string[]): void {
  for (const player of players) {
    const entity = engine.addEntity()
    showTo(entity, [player])
    UiTransform.create(entity)
    huds.push({ player, entity })
  }
}

let tick = 0
engine.addSystem(() => {
  tick++
  for (const [index, entity] of entities.entries()) move(Transform.getMutable(entity), index, tick)
  for (const [index, { player, entity }] of huds.entries())
    if (isHudDue(index, tick)) UiText.createOrReplace(entity, { value: hudOf(player, tick) })
})
