import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { worldOf } from '../worlds.js'

async function examples(...names: string[]) {
  const world = await worldOf(
    names.map((name) => fileURLToPath(new URL(`../../scenes/examples/${name}`, import.meta.url))),
  )
  await world.step(10)
  return world
}

const first = (view, component: string) => view.getEntitiesWith(component)[0][0]

test('the greeter welcomes, counts and sees off the players', async () => {
  const world = await examples('greeter')
  const greeter = world.scene('greeter')
  const texts = () => greeter.getEntitiesWith('core::TextShape').map(([, { text }]) => text)

  const player = await world.join()
  await world.until(() => texts().includes('1 on the island'))
  player.emote('wave')
  await world.step(10)
  player.leave()
  await world.until(() => texts().includes('0 on the island'))

  expect(greeter.logs).toEqual([/^Welcome, /, / does a wave$/, /^Goodbye, /].map((it) => expect.stringMatching(it)))
})

test("a click on the lever lifts the gate's door in the renderer", async () => {
  const world = await examples('gate', 'lever')
  const door = first(world.scene('gate'), 'demo::Door')
  const height = () => world.renderer.scene('gate').get(door, 'core::Transform').position.y
  const closed = height()

  world.scene('lever').click(first(world.scene('lever'), 'core::PointerEvents'))
  await world.settle()

  expect(world.scene('gate').get(door, 'demo::Door')).toEqual({ open: true })
  expect(height()).toBeGreaterThan(closed + 3)
})

test('a kicked ball is played by the east half while it is there, and comes back', async () => {
  const world = await examples('pitch-west', 'pitch-east')
  const west = world.scene('pitch-west')
  const ball = first(west, 'demo::Ball')
  const x = () => west.get(ball, 'core::Transform').position.x

  west.click(ball)
  await world.settle()
  expect(x()).toBeGreaterThan(20)

  west.click(ball)
  await world.settle()
  expect(x()).toBeLessThan(16)
  expect(west.logs).toEqual(['The ball is with pitch-east', 'The ball is back'])
})

test('the minimap shows a player as its own entity, where the player is, until they leave', async () => {
  const world = await examples('pitch-west', 'minimap')
  const map = world.renderer.scene('minimap')
  const before = map.entities()

  const player = await world.join({ position: { x: 190, y: 0, z: -40 } })
  await world.settle()
  const dot = map.entities().find((entity) => entity >= 512 && !before.includes(entity))
  expect(map.has(dot, 'core::MeshRenderer')).toBe(true)
  expect(map.get(dot, 'core::Transform').position).toMatchObject({
    x: expect.closeTo(190, 1),
    z: expect.closeTo(-40, 1),
  })

  player.leave()
  await world.settle()
  expect(map.entities()).toEqual(before)
})

test('in the meeting room an object is made, carried, put down, taken by another, and there after a reload', async () => {
  const world = await examples('meeting')
  const [ada, bob] = [await world.join(), await world.join()]
  await world.settle()
  const room = world.scene('meeting')
  const placeOfItem = () => room.getEntitiesWith('core::Transform', 'meeting::Item').map(([, { position }]) => position)
  async function carry(player, entity, x) {
    player.scene('meeting').click(entity)
    player.move({ x: 16 + x, y: 0, z: 4 })
    await world.settle()
    player.scene('meeting').click(0, { button: 'primary' })
    await world.settle()
  }

  const [[crate]] = room.getEntitiesWith('core::PointerEvents')
  await carry(ada, crate, 5)
  expect(placeOfItem()).toMatchObject([{ x: expect.closeTo(5, 0), y: 0.5 }])
  await carry(bob, room.getEntitiesWith('meeting::Item')[0][0], 10)
  await room.reload()
  await world.settle()
  expect(placeOfItem()).toMatchObject([{ x: expect.closeTo(10, 0), y: 0.5 }])
})
