import { Engine } from '@dcl/ecs'
import * as factories from '@dcl/ecs/dist/components/index.js'
import { components } from 'scenelink/renderer'
import { expect, test } from 'vitest'
import { scene } from '../worlds.js'
import { listening, messagesIn } from './kernels.js'
import { moveTo } from './messages.js'

const SOURCE = `
  const Secret = engine.defineComponent('test::Secret', { value: Schemas.Int })
  export function add(x) {
    const entity = engine.addEntity()
    Transform.create(entity, { position: { x, y: 0, z: 0 } })
    Secret.create(entity, { value: x })
    return entity
  }
  export function move(entity, x) { Transform.getMutable(entity).position.x = x }
  export function remove(entity) { engine.removeEntity(entity) }
  export function main() { shareEntities({ components: [Transform, Secret] }) }`
const [A, B] = [scene('a', SOURCE, { base: '10,-5', parcels: ['10,-5', '11,-5'] }), scene('b', SOURCE)]

const placesIn = (stub, name: string) =>
  stub
    .scene(name)
    .getEntitiesWith('core::Transform')
    .flatMap(([entity, { position }]) => (entity < 512 ? [] : [[entity, position.x]]))

test('each scene has a CRDT of its own, with its own ids and no custom component', async () => {
  const { stub, call } = await listening([A, B])
  await call('a', 'add', 1)
  await call('b', 'add', 2)
  const renderer = await stub()

  expect([placesIn(renderer, 'a'), placesIn(renderer, 'b')]).toEqual([[[512, 1]], [[512, 2]]])
  expect(Object.keys(renderer.dump().a[512])).toEqual(['core::Transform'])
  expect(renderer.connection.scenes).toMatchObject([
    { name: 'avatars' },
    { name: 'a', origin: { x: 160, y: 0, z: -80 }, parcels: [{ x: 10 }, { x: 11 }], loaded: true },
    { name: 'b' },
  ])
})

test('a slow renderer gets the latest value once, and agrees with a quick one and a late one', async () => {
  const { connect, stub, call } = await listening([A])
  await call('a', 'add', 0)
  const [raw, slow, quick] = [await connect(), await stub(), await stub()]
  await raw.pull()
  for (let x = 1; x <= 20; x++) {
    await call('a', 'move', 512, x)
    await quick.update(0)
  }
  const updates = await raw.pull()
  await slow.update(0)

  expect(updates.map(({ scene, reset, bytes }) => [scene, reset, messagesIn(bytes).length])).toEqual([['a', false, 1]])
  expect(await raw.pull()).toEqual([])
  expect(placesIn(slow, 'a')).toEqual([[512, 20]])
  expect(slow.dump()).toEqual(quick.dump())
  expect((await stub()).dump()).toEqual(quick.dump())
})

test('a renderer that never pulls holds up neither a scene, a mirror nor another renderer', async () => {
  const { kernel, connect, stub, call } = await listening([A])
  await connect({ player: `0x${'1'.repeat(40)}` })
  const other = await stub()
  const asking = kernel.requestEntities({ scene: 'a' })
  await call('a', 'add', 0)
  for (let x = 1; x <= 100; x++) await call('a', 'move', 512, x)
  await other.update(0)

  expect(placesIn(other, 'a')).toEqual([[512, 100]])
  expect((await asking).getComponent(components.Transform).get(512).position.x).toBe(100)
})

test('a reload is a reset, an unload drops the scene, and a write meant for the former life is dropped', async () => {
  const { kernel, stub, call } = await listening([A, B])
  for (const x of [1, 2]) await call('a', 'add', x)
  for (const x of [3, 4, 5]) await call('a', 'move', 512, x)
  const renderer = await stub()
  await kernel.reload('a')
  await kernel.unload('b')
  await call('a', 'add', 9)

  expect(await renderer.connection.push('a', moveTo(512, 99, 7))).toEqual([expect.stringContaining('has not pulled')])
  expect(await renderer.connection.push('b', moveTo(512, 99, 7))).toEqual(['the scene has been unloaded'])
  await renderer.update(0)
  expect(placesIn(renderer, 'a')).toEqual([[512, 9]])
  expect(Object.keys(renderer.dump())).toEqual(['a', 'avatars'])
})

test('a renderer finds its way to a new kernel on the same port, and writes nothing there that was meant for the old', async () => {
  const first = await listening([A, B])
  for (const x of [1, 2]) await first.call('a', 'add', x)
  const renderer = await first.stub()
  await first.kernel.close()
  await expect(renderer.update(0)).rejects.toThrow()
  await expect(renderer.update(0)).rejects.toThrow(`There is no kernel at ${first.endpoint.url}`)

  const second = await listening([A])
  await second.call('a', 'add', 5)
  await second.kernel.listen({ port: first.endpoint.port })
  expect(await renderer.connection.push('a', moveTo(512, 99, 7))).toEqual([expect.stringContaining('has not pulled')])
  await renderer.update(0)
  expect(placesIn(renderer, 'a')).toEqual([[512, 5]])
  expect(Object.keys(renderer.dump())).toEqual(['a', 'avatars'])
})

test('a stock engine is sent the very id that it holds, when a number is recycled several times between pulls', async () => {
  const { connect, call } = await listening([A])
  const connection = await connect()
  const engine = Engine()
  const Transform = factories.Transform(engine)
  const transport = { filter: () => false, send: async () => {} }
  engine.addTransport(transport)
  async function pull() {
    for (const { scene, bytes } of await connection.pull()) if (scene === 'a') transport.onmessage(bytes)
    await engine.update(0)
    return [...engine.getEntitiesWith(Transform)].flatMap(([entity]) => (entity < 512 ? [] : entity))
  }

  let entity = await call('a', 'add', 0)
  expect(await pull()).toEqual([512])
  for (let life = 1; life <= 3; life++) {
    await call('a', 'remove', entity)
    entity = await call('a', 'add', life)
  }
  expect(entity).toBe(512 + 3 * 0x10000)
  expect(await pull()).toEqual([entity])
})
