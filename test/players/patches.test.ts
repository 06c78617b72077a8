import { components } from 'scenelink/testing'
import { expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'
import { bareSocket, playerAt } from './sockets.js'

const { Transform } = components
const MOVING = `
  const entities = Array.from({ length: 100 }, () => engine.addEntity())
  for (const entity of entities) Transform.create(entity)
  engine.addSystem(() => entities.forEach((entity) => Transform.getMutable(entity).position.x++))`

async function opened(source: string) {
  const world = await worldOf([scene('game', source)])
  await world.step()
  return { world, port: await world.kernel.listenForPlayers({ port: 0 }) }
}

test('a moved Transform costs a player 6 bytes, and a client that asks for no patches gets whole values', async () => {
  const { world, port } = await opened(MOVING)
  const [player, plain] = [await playerAt(port), await bareSocket(port)]
  await plain.logIn()
  await world.step(2)
  await Promise.all([player.stub.update(0), plain.call('pull')])
  const before = player.received().length

  await world.step()
  await player.stub.update(0)
  expect(player.received().length - before).toBeLessThan(100 * 6 + 30)
  expect(player.stub.scene('game').getEntitiesWith(Transform)).toEqual(
    world
      .scene('game')
      .getEntitiesWith(Transform)
      .filter(([entity]) => entity >= 512),
  )
  expect((await plain.call('pull')).updates).toMatchObject([{ data: { length: 100 * 68 }, patches: undefined }])
})

test("players who pull at different paces have the scene's values, while entities hide, go and come back", async () => {
  const { world, port } = await opened(`
    let seed = 11
    const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit
    const entities = Array.from({ length: 20 }, () => engine.addEntity())
    const hidden = new Set()
    engine.addSystem(() => entities.forEach((entity, index) => {
      const action = below(30)
      if (action < 15) Transform.getOrCreateMutable(entity)[below(2) ? 'position' : 'scale']['xyz'[below(3)]] = below(3)
      else if (action === 15) Transform.deleteFrom(entity)
      else if (action === 16) showTo(entity, hidden.delete(entity) ? null : hidden.add(entity) && [])
      else if (action === 17) entities[index] = (engine.removeEntity(entity), engine.addEntity())
    }))
    export const hiddenNow = () => [...hidden]`)
  const players = [await playerAt(port), await playerAt(port), await playerAt(port)]

  for (let tick = 0; tick < 200; tick++) {
    await world.step()
    const hidden = await world.scene('game').call('hiddenNow')
    const shown = world
      .scene('game')
      .getEntitiesWith(Transform)
      .filter(([entity]) => entity >= 512 && !hidden.includes(entity))
    for (const [index, { stub }] of players.entries()) {
      if (tick % (index + 1) > 0) continue
      await stub.update(0)
      expect(stub.scene('game').getEntitiesWith(Transform)).toEqual(shown)
    }
  }
})

test('a streaming player is sent frames unasked, no more than a window of them, and then the latest state', async () => {
  const { world, port } = await opened(MOVING)
  const { stub, received, connection } = await playerAt(port, { stream: true })
  // The answer shows that the kernel has read all that was sent before.
  const flushed = () => connection.findFiles('game', ['none']).then(() => received().length)
  const before = await flushed()

  await world.step(100)
  const frames = ((await flushed()) - before) / (100 * 6)
  expect(frames).toBeGreaterThan(30)
  expect(frames).toBeLessThan(45)
  const latest = () => stub.update(0).then(() => stub.scene('game').getEntitiesWith(Transform))
  await expect.poll(latest).toEqual(
    world
      .scene('game')
      .getEntitiesWith(Transform)
      .filter(([entity]) => entity >= 512),
  )
})
