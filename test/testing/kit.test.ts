import { createKernel } from 'scenelink'
import { components, createTestWorld } from 'scenelink/testing'
import { expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'

const THROWER = scene('thrower', "engine.addSystem(() => { throw new Error('oops') })")
const SPINNER = scene(
  'spinner',
  'const box = engine.addEntity(); Transform.create(box); engine.addSystem(() => { Transform.getMutable(box).position.x++ })',
)

test("a scene's exception fails the step, unless errors are allowed", async () => {
  await expect((await worldOf([THROWER])).step()).rejects.toThrow(/"thrower" threw: Error: oops/)

  const lenient = await worldOf([THROWER], { allowErrors: true })
  await lenient.step(3)
  expect(lenient.scene('thrower').status.ticks).toBe(3)
})

test('settle() names the scene that keeps moving', async () => {
  const world = await worldOf([SPINNER, scene('still', '')])

  await expect(world.settle({ maxTicks: 20 })).rejects.toThrow('After 20 ticks, things still move in "spinner".')
})

test('until() resolves with what the condition gives, or shows the condition', async () => {
  const world = await worldOf([SPINNER])
  const x = () => world.scene('spinner').getOrNull(512, components.Transform)?.position.x

  expect(await world.until(() => x() === 5 && 'there')).toBe('there')
  await expect(world.until(() => x() < 0, { maxTicks: 2 })).rejects.toThrow(/still not so: \(\) => x\(\) < 0/)
})

test('time and chance are the same in every run, and move with the steps alone', async () => {
  const dice = scene('dice', 'const start = Date.now(); export const roll = () => [Math.random(), Date.now() - start]')
  const roll = async (seed: number) => {
    const world = await worldOf([dice], { seed })
    await world.step(30)
    return world.scene('dice').call('roll')
  }

  const [first, again, other] = [await roll(1), await roll(1), await roll(2)]

  expect(again).toEqual(first)
  expect(other[0]).not.toBe(first[0])
  expect(Math.abs(first[1] - 1000)).toBeLessThanOrEqual(1)
})

test('a wrong name of a scene, a component or a function says what is wrong', async () => {
  const world = await worldOf([SPINNER])
  await world.step()

  expect(() => world.scene('spiner')).toThrow('No scene "spiner" is loaded. There are: avatars, spinner.')
  expect(() => world.scene('spinner').get(512, 'Transform')).toThrow('named like "core::Transform"')
  await expect(world.scene('spinner').call('jump')).rejects.toThrow(/jump/)
})

test('a misspelt custom component is an error, once the scenes have said which there are', async () => {
  const gate = scene('gate', "engine.defineComponent('demo::Door', {})")
  const world = await worldOf([gate, SPINNER])
  expect(world.scene('gate').getEntitiesWith('demo::Door')).toEqual([])

  await world.step()

  const message = 'No scene defines a component "demo::door". There are: demo::Door.'
  expect(() => world.scene('gate').getEntitiesWith('demo::door')).toThrow(message)
  expect(() => world.scene('spinner').mirror('gate').has(512, 'demo::door')).toThrow(message)
  expect(world.scene('spinner').getEntitiesWith('demo::Door')).toEqual([])
})

test('an unknown option is refused', async () => {
  const world = await worldOf([SPINNER])
  await world.step()

  await expect(createTestWorld({ scene: ['gate'] })).rejects.toThrow('createTestWorld() has no option "scene"')
  await expect(createTestWorld(['gate'])).rejects.toThrow('createTestWorld() takes an object of options')
  await expect(world.join({ x: 1, y: 0, z: 1 })).rejects.toThrow('join() has no option "x"')
  expect(() => world.scene('spinner').click(512, { player: 1 })).toThrow('click() has no option "player"')
  expect(() => createKernel({ limit: { tickMs: 1 } })).toThrow('createKernel() has no option "limit"')
})

test('until() waits for a query to find something', async () => {
  const late = scene(
    'late',
    'let ticks = 0; engine.addSystem(() => ++ticks === 5 && Transform.create(engine.addEntity()))',
  )
  const world = await worldOf([late])
  const found = () =>
    world
      .scene('late')
      .getEntitiesWith('core::Transform')
      .filter(([entity]) => entity >= 512)

  expect(await world.until(found)).toHaveLength(1)
})

test('playAs() decides who clicks, and the renderer goes on simulating', async () => {
  const source = `
    const button = engine.addEntity()
    Transform.create(button)
    ecs.Tween.setMove(button, { x: 0, y: 0, z: 0 }, { x: 4, y: 0, z: 0 }, 1000)
    ecs.pointerEventsSystem.onPointerDown({ entity: button }, () => console.log(ecs.PlayerIdentityData.get(engine.PlayerEntity).address))`
  const world = await worldOf([scene('booth', source)])
  const [first, second] = [await world.join(), await world.join()]
  const booth = world.scene('booth')

  for (const player of [first, second, null]) {
    await world.playAs(player)
    booth.click(512)
  }
  await world.settle()

  expect(booth.logs).toEqual([first.address, second.address, `0x${'0'.repeat(40)}`])
  expect(booth.get(512, 'core::Transform').position.x).toBe(4)
})

test('a scene that cannot be loaded rejects the whole world', async () => {
  await expect(createTestWorld({ scenes: [{ name: 'broken', source: 'let = =' }] })).rejects.toThrow(
    /broken\.ts:1:\d+ does not compile/,
  )
})

test('a world with players opens no socket', async () => {
  const sockets = () => process.getActiveResourcesInfo().filter((kind) => /TCP|UDP/.test(kind))
  const before = sockets()
  const world = await worldOf([SPINNER])

  const player = await world.join({ position: { x: 168, y: 0, z: -72 } })

  expect(world.scene('avatars').get(player.entity, 'core::PlayerIdentityData').address).toBe(player.address)
  expect(sockets()).toEqual(before)
})
