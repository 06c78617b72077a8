import { connectRenderer } from 'scenelink/renderer'
import { expect, test } from 'vitest'
import { lines } from '../crdt/stock.js'
import { scene, worldOf } from '../worlds.js'

/** Does one thing to some of its entities in each tick, by a seed of its own. */
const RESTLESS = `
  let seed = 7
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit
  const entities = Array.from({ length: 12 }, () => engine.addEntity())
  const heard = []
  Transform.onChange(entities[0], (value) => heard.push(value?.position.x))
  const odd = [0, -0, NaN, Infinity, 1e-46, 0.1, 2 ** 24 + 1]
  engine.addSystem(() => {
    for (const [index, entity] of entities.entries()) {
      const transform = below(2) && Transform.getMutableOrNull(entity)
      const action = below(12)
      if (transform && action < 4) transform.position.x = below(3)
      else if (transform && action === 4) transform.rotation.w = odd[below(odd.length)]
      else if (transform && action === 5) transform.parent = below(2) ? entities[below(12)] : undefined
      else if (action === 6) Transform.createOrReplace(entity)
      else if (action === 7) Transform.deleteFrom(entity)
      else if (action === 8 && index > 8) {
        engine.removeEntity(entity)
        entities[index] = engine.addEntity()
      }
    }
  })
  export const changes = () => heard
`
/** With a further transport, the engine sends every change by itself. */
const SPECTATOR =
  'let seen = 0; engine.addTransport({ filter: () => void seen++, send: async () => {} }); export const count = () => seen'

test("a compiled scene's Transforms leave as the very messages that the SDK's own code makes", async () => {
  const world = await worldOf([scene('quick', RESTLESS), scene('stock', RESTLESS + SPECTATOR)])
  const renderer = await connectRenderer(world.kernel, { standby: true })
  let messages = 0
  for (let tick = 0; tick < 150; tick++) {
    await world.step()
    const updates = await renderer.pull()
    const sent = (name) => lines(updates.find((it) => it.scene === name)?.bytes ?? new Uint8Array()).sort()
    expect(sent('quick')).toEqual(sent('stock'))
    messages += sent('quick').length
  }

  expect(messages).toBeGreaterThan(300)
  expect(await world.scene('stock').call('count')).toBeGreaterThan(messages)
  expect(await world.scene('quick').call('changes')).toEqual(await world.scene('stock').call('changes'))
})
