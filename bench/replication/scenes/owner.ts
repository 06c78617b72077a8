import { engine, Transform } from '@dcl/ecs'
import { shareEntities } from 'scenelink/scene'
import { move } from '../workload.js'

export function own(count: number): void {
  const entities = Array.from({ length: count }, () => engine.addEntity())
  for (const entity of entities) Transform.create(entity)
  shareEntities({ components: [Transform] })

  let tick = 0
  engine.addSystem(() => {
    tick++
    for (const [index, entity] of entities.entries()) move(Transform.getMutable(entity), index, tick)
  })
}
