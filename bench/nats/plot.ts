import { engine, Transform } from '@dcl/ecs'
import { requestEntities, shareEntities } from 'scenelink/scene'

/** A scene that moves its entities on every tick, and reads all those of its neighbours. */
export function plot(entityCount: number, neighbours: string[]): void {
  const entities = Array.from({ length: entityCount }, () => engine.addEntity())
  for (const entity of entities) Transform.create(entity)
  shareEntities({ components: [Transform] })
  let tick = 0
  engine.addSystem(() => {
    tick++
    for (const entity of entities) Transform.getMutable(entity).position.x = tick
  })

  for (const scene of neighbours) {
    void requestEntities({ scene }).then((mirror) =>
      engine.addSystem(() => {
        let current = 0
        for (const [, { position }] of mirror.getEntitiesWith(Transform)) if (position.x === tick - 1) current++
        if (current !== entityCount) throw new Error(`${current} entities of "${scene}" show its last tick.`)
      }),
    )
  }
}
