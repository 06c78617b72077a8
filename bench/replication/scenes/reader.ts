import { engine, Transform } from '@dcl/ecs'
import { requestEntities } from 'scenelink/scene'
import { digestOf } from '../workload.js'
import { createTally } from './report.js'

/** Reads every Transform on every tick. */
export async function read(to: number): Promise<void> {
  const mirror = await requestEntities({ scene: 'owner', components: [Transform], to })
  const tally = createTally()
  engine.addSystem(() => {
    let sum = 0
    for (const [, transform] of mirror.getEntitiesWith(Transform)) sum += digestOf(transform)
    tally.push(sum)
  })
}
