// Replication with @dcl/ecs alone, in one scene: a filtering transport and an `Engine()` for each reader.
import { Transform as Core, Engine, type IEngine, type Transport } from '@dcl/ecs'
import { digestOf, type Load, move } from '../workload.js'
import { createTally } from './report.js'

const transformOf = (engine: IEngine) => engine.defineComponentFromSchema(Core.componentName, Core.schema)

export function replicate(load: Load): () => Promise<void> {
  const owner = Engine()
  const Transform = transformOf(owner)
  const entities = Array.from({ length: load.entities }, () => owner.addEntity())
  for (const entity of entities) Transform.create(entity)

  const readers = Array.from({ length: load.readers }, () => {
    const engine = Engine()
    const inbound: Transport = { filter: () => false, send: async () => {} }
    engine.addTransport(inbound)
    owner.addTransport({
      filter: (message) => 'componentId' in message && message.componentId === Transform.componentId,
      send: async (bytes) => inbound.onmessage?.(bytes as Uint8Array),
    })
    return { engine, Mirrored: transformOf(engine), tally: createTally() }
  })

  let tick = 0
  return async () => {
    tick++
    for (const [index, entity] of entities.entries()) move(Transform.getMutable(entity), index, tick)
    await owner.update(1 / 30)
    for (const { engine, Mirrored, tally } of readers) {
      await engine.update(1 / 30)
      let sum = 0
      for (const [, transform] of engine.getEntitiesWith(Mirrored)) sum += digestOf(transform)
      tally.push(sum)
    }
  }
}
