import { components } from 'scenelink/testing'
import { expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'
import { gateAndLever } from './cast.js'

const COUNT = `const Count = engine.defineComponent('demo::Count', { tick: Schemas.Int })`
const owner = (name) =>
  scene(
    name,
    `${COUNT}
     export function main() {
       const entity = engine.addEntity()
       let tick = 0
       engine.addSystem(() => {
         Count.createOrReplace(entity, { tick: ++tick })
         Transform.createOrReplace(entity, { position: { x: tick, y: 0, z: 0 } })
       })
       shareEntities({ components: [Count, Transform] })
     }`,
  )
const reader = (name, of) =>
  scene(
    name,
    `${COUNT}
     export async function main() {
       let tick = 0
       let mirror
       engine.addSystem(() => {
         tick++
         for (const [, count, { position }] of mirror?.getEntitiesWith(Count, Transform) ?? []) console.log(tick, count.tick, position.x)
       })
       mirror = await requestEntities({ scene: '${of}' })
     }`,
  )

test.each([
  ['the owner loads first', [owner('a'), reader('b', 'a')]],
  ['the requester loads first', [reader('b', 'a'), owner('a')]],
  ['the requester comes first by name', [owner('b'), reader('a', 'b')]],
])('a mirror shows the whole of tick N in tick N+1 when %s', async (_name, scenes) => {
  const world = await worldOf(scenes)
  await world.step(5)
  expect(world.logs.map((line) => line.slice(4))).toEqual(['3 2 2', '4 3 3', '5 4 4'])
})

test('all that one onUpdate pushes is one tick, even when it waits in between', async () => {
  const halting = scene(
    'gate',
    `const { crdtSendToRenderer } = require('~system/EngineApi')
     const put = (entity) => crdtSendToRenderer({ data: new Uint8Array(new Uint32Array([68, 1, entity, 1, 1, 44, ...Array(11).fill(0)]).buffer) })
     let go
     export const arm = () => void (go = {})
     export const resume = () => go.resume()
     export async function onUpdate() {
       if (!go || go.resume) return
       await put(600)
       await new Promise((resolve) => (go.resume = resolve))
       await put(601)
     }`,
    { scenelink: { share: [{ components: ['core::Transform'] }] } },
  )
  const world = await worldOf([halting])
  const mirror = await world.requestEntities({ scene: 'gate' })
  const held = () => [...mirror.getEntitiesWith(components.Transform)].map(([entity]) => entity)

  await world.scene('gate').call('arm')
  await world.step(5)
  expect(held()).toEqual([])
  await world.scene('gate').call('resume')
  await world.step()
  expect(held()).toEqual([600, 601])
})

test('maxRate skips whole pulls, and delivers the resting value', async () => {
  const { world, gate, lever } = await gateAndLever('components: [Transform, Door]', 'maxRate: 5')
  await lever.run(
    `my.mirror.getComponent(Door).onChange((it, { speed }) => seen.push([speed, my.mirror.getComponent(Transform).get(it).position.x]))`,
  )
  await gate.run(`engine.addSystem(() => {
    if (Door.get(my.door).speed < 62) Transform.getMutable(my.door).position.x = ++Door.getMutable(my.door).speed
  })`)
  await world.settle()
  const seen = await lever.read('seen')
  expect(seen).toEqual([6, 12, 18, 24, 30, 36, 42, 48, 54, 60, 62].map((tick) => [tick, tick]))
})

test('a threshold holds back small moves until they add up or come to rest', async () => {
  const { world, gate, lever } = await gateAndLever('components: [Transform]', 'threshold: { position: 1 }')
  await lever.run('my.mirror.getComponent(Transform).onChange((_, { position }) => seen.push(position.x))')
  await gate.run(
    'engine.addSystem(() => { if (Transform.get(my.door).position.x < 4) Transform.getMutable(my.door).position.x += 0.25 })',
  )
  await world.settle()
  expect(await lever.read('seen')).toEqual([2.25, 3.5, 4])
})

test('a threshold of rotation is in radians, and none holds back a change of scale', async () => {
  const { world, gate, lever } = await gateAndLever(
    'components: [Transform]',
    'threshold: { position: 1, rotation: 0.5 }',
  )
  const shown = () => lever.mirror('gate').get(512, 'core::Transform')
  const change = async (code) => {
    await gate.run(`Object.assign(Transform.getMutable(my.door), ${code})`)
    await world.step(2)
  }
  const turned = (radians) => `{ rotation: { x: 0, y: Math.sin(${radians} / 2), z: 0, w: Math.cos(${radians} / 2) } }`

  await change(turned(0.45))
  expect(shown().rotation.y).toBe(0)
  await change(turned(0.55))
  expect(shown().rotation.y).toBeCloseTo(Math.sin(0.275))
  await change('{ scale: { x: 1.5, y: 1, z: 1 } }')
  expect(shown().scale.x).toBe(1.5)
})

test('interpolate glides between updates, and ends on the true value', async () => {
  const { world, gate, lever } = await gateAndLever('components: [Transform]', 'maxRate: 5')
  await lever.run(
    'const smooth = interpolate(my.mirror); engine.addSystem(() => seen.push(smooth.get(512).position.x))',
  )
  await gate.run(
    'engine.addSystem(() => { if (Transform.get(my.door).position.x < 7) Transform.getMutable(my.door).position.x += 0.25 })',
  )
  await world.step(45)
  const seen = await lever.read('seen')
  const steps = seen.slice(1).map((x, index) => x - seen[index])
  // Updates come 1.5 m apart.
  expect(Math.max(...steps)).toBeLessThan(0.3)
  expect(Math.min(...steps)).toBeGreaterThanOrEqual(0)
  expect(seen.at(-1)).toBe(7)
})

test('interpolate snaps on a long jump, and on a teleport however short', async () => {
  const { world, gate, lever } = await gateAndLever('components: [Transform]')
  const player = await world.join({ position: { x: 0, y: 0, z: 0 } })
  await lever.run(`
    const [door, players] = [interpolate(my.mirror), interpolate(await requestEntities({ scene: 'avatars' }))]
    my.doors = new Set(), my.players = new Set()
    engine.addSystem(() => void (my.doors.add(door.get(512).position.x), my.players.add(Math.round(players.get(1000).position.x * 2))))`)
  await world.step()
  await gate.run('Transform.getMutable(my.door).position.x = 50')
  player.teleport({ x: 3, y: 0, z: 0 })
  await world.settle()
  expect(await lever.read('[[...my.doors], [...my.players]]')).toEqual([
    [1, 50],
    [0, 6],
  ])
})
