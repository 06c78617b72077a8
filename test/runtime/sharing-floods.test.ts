import { components } from 'scenelink/testing'
import { expect, test } from 'vitest'
import { cast, gateAndLever } from '../sharing/cast.js'

const SHARE = `components: [Transform], writable: [Transform], channels: ['chat']`

// Were the events only refused, the write would stay in its mirror for good, and the sends would never resolve.
test.each([
  ['eventsPerTick', 50],
  ['pushBytes', 50_000],
])('a scene whose sharing events of one tick pass %s is stopped', async (name, value) => {
  const options = { allowErrors: true, limits: { [name]: value } }
  const { world, gate, lever } = await gateAndLever(SHARE, `mode: 'write'`, [], options)
  await lever.run(`
    my.mirror.getComponent(Transform).getMutable(512).position.x = 9
    for (let count = 0; count < 100; count++) my.mirror.send('chat', 'x'.repeat(1000))`)
  await world.settle()

  expect(lever.status.reason).toContain(`the limit "${name}" is ${value}`)
  expect(gate.get(512, components.Transform).position.x).toBe(1)
})

test('the host, which cannot be stopped, is not held to that', async () => {
  const { world } = await gateAndLever(SHARE, '', [], { limits: { eventsPerTick: 50 } })
  const mirror = await world.requestEntities({ scene: 'gate' })
  const sent = Array.from({ length: 100 }, () => mirror.send('chat'))
  await world.settle()
  expect(await Promise.all(sent)).not.toContain(false)
})

test('writers who together pass proposalBytes take turns, each with its whole tick', async () => {
  const limits = { proposalBytes: 2000 }
  const { world, gate, lever, map } = await gateAndLever(SHARE, `mode: 'write'`, ['map'], { limits })
  await gate.run(`
    const senders = []
    my.share.onMessage('chat', (_, scene) => senders.push(scene))
    engine.addSystem(() => senders.length > 0 && seen.push([senders.splice(0), Transform.get(512).position.x]))`)
  const flood = (x) => `
    my.mirror.getComponent(Transform).getMutable(512).position.x = ${x}
    for (let count = 0; count < 20; count++) my.mirror.send('chat')`
  await lever.run(flood(2))
  await map.run(flood(3))
  await world.settle()

  expect(await gate.read('seen')).toEqual([
    [Array(20).fill('lever'), 2],
    [Array(20).fill('map'), 3],
  ])
})

test('many small writes count for more than their bytes', async () => {
  const { world, gate, lever } = await gateAndLever(SHARE, `mode: 'write'`, [], { limits: { proposalBytes: 4000 } })
  await gate.run('for (let count = 0; count < 99; count++) Transform.create(engine.addEntity())')
  await world.settle()
  await lever.run('for (let it = 512; it < 612; it++) my.mirror.getComponent(Transform).deleteFrom(it)')
  await world.settle()
  expect(await lever.read('[...my.mirror.getEntitiesWith(Transform)].length')).toBe(100)
})

test('an owner is not stopped for the many writes that its guard drops', async () => {
  const share = `${SHARE}, guard: () => null`
  const { world, gate, lever } = await gateAndLever(share, `mode: 'write'`, [], { limits: { eventsPerTick: 1500 } })
  await gate.run('for (let count = 0; count < 1999; count++) Transform.create(engine.addEntity())')
  await world.settle()
  await lever.run('for (let it = 512; it < 2512; it++) my.mirror.getComponent(Transform).deleteFrom(it)')
  await world.settle()
  expect(await lever.read('[...my.mirror.getEntitiesWith(Transform)].length')).toBe(2000)
})

test('nor for the many requests that it has to answer', async () => {
  const { gate, lever } = await cast(['gate', 'lever'], { limits: { eventsPerTick: 20 } })
  await gate.run(`shareEntities({ ${SHARE} })`)
  const requests = `Array.from({ length: 50 }, () => requestEntities({ scene: 'gate' }))`
  expect(await lever.read(`(await Promise.all(${requests})).length`)).toBe(50)
})
