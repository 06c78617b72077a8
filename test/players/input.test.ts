import { components } from 'scenelink/testing'
import { expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'

const { PointerEvents, UiDropdown, UiInput } = components
const NEAR = { x: 8, y: 0, z: 6 }

const BUTTON = `
  const target = engine.addEntity()
  Transform.create(target, { position: { x: 8, y: 1, z: 8 } })
  ecs.MeshRenderer.setBox(target)
  let tick = 0
  engine.addSystem(() => { tick++ })
  const inputs = []
  const callbacks = []
  onInput((input) => inputs.push({ ...input, tick, acting: actingPlayer() }))
  ecs.MeshCollider.setBox(target)
  ecs.pointerEventsSystem.onPointerDown({ entity: target, opts: { button: 0 } }, () => callbacks.push(actingPlayer()))
  export const seen = () => ({ inputs, callbacks, outside: actingPlayer() })
`

async function joined(source: string, count = 1, more = {}) {
  const world = await worldOf([scene('game', source, more)])
  const players = []
  while (players.length < count) players.push(await world.join({ position: NEAR }))
  await world.step(2)
  return { world, players, game: world.scene('game') }
}

test('50 players click one entity in one tick, and each click has its wallet', async () => {
  const { world, players, game } = await joined(BUTTON, 50)
  const [[target]] = players[0].scene('game').getEntitiesWith(PointerEvents)
  const wallets = players.map(({ address }) => address)

  for (const player of players) player.scene('game').click(target)
  await world.step()
  const { inputs } = await game.call('seen')
  await world.settle()
  const { callbacks, outside } = await game.call('seen')

  expect(inputs.map(({ player }) => player)).toEqual(wallets)
  expect(inputs.map(({ acting }) => acting)).toEqual(wallets)
  expect(new Set(inputs.map(({ tick }) => tick)).size).toBe(1)
  expect(inputs[0]).toMatchObject({ entity: target, button: 0, state: 1, hit: { entityId: target } })
  expect(callbacks).toEqual(wallets)
  expect(outside).toBeNull()
})

test("a player's quick clicks all reach the SDK, and another player does not wait behind them", async () => {
  const { world, players, game } = await joined(BUTTON, 2)
  const [eager, calm] = players

  for (let click = 0; click < 5; click++) eager.scene('game').click(512)
  calm.scene('game').click(512)
  await world.settle()

  const { callbacks } = await game.call('seen')
  expect(callbacks.filter((wallet) => wallet === eager.address)).toHaveLength(5)
  expect(callbacks.indexOf(calm.address)).toBe(1)
})

test('keys of several players arrive with their wallets, on the root entity', async () => {
  const { world, players, game } = await joined(BUTTON, 2)

  players[0].scene('game').click(0, { button: 'primary', gesture: 'down' })
  players[1].scene('game').click(0, { button: 'jump', gesture: 'down' })
  await world.step()

  expect((await game.call('seen')).inputs).toMatchObject([
    { player: players[0].address, entity: 0, button: 1, state: 1 },
    { player: players[1].address, entity: 0, button: 8, state: 1 },
  ])
})

const FORM = `
  const [field, menu] = [engine.addEntity(), engine.addEntity()]
  ecs.UiInput.create(field, { placeholder: '', disabled: false })
  ecs.UiDropdown.create(menu, { options: ['red', 'blue'], acceptEmpty: false, disabled: false })
  const inputs = []
  const changes = []
  onInput(({ player, value, isSubmit }) => inputs.push([player, value, isSubmit]))
  ecs.UiInputResult.onChange(field, (result) => changes.push([actingPlayer(), result.value]))
  ecs.UiDropdownResult.onChange(menu, (result) => changes.push([actingPlayer(), result.value]))
  export const seen = () => ({ inputs, changes })
`

test("two players' text and choices in one tick both arrive, and neither is shown the other's", async () => {
  const { world, players, game } = await joined(FORM, 2)
  const [ada, bob] = players.map(({ address }) => address)
  const [[field]] = game.getEntitiesWith(UiInput)
  const [[menu]] = game.getEntitiesWith(UiDropdown)

  players[0].scene('game').type(field, 'one')
  players[1].scene('game').type(field, '<b>two</b>', { submit: false })
  await world.settle()
  players[0].scene('game').select(menu, 1)
  players[1].scene('game').select(menu, 1)
  await world.settle()

  expect(await game.call('seen')).toEqual({
    inputs: [
      [ada, 'one', true],
      [bob, '<b>two</b>', false],
      [ada, 1, null],
      [bob, 1, null],
    ],
    changes: [
      [ada, 'one'],
      [bob, '<b>two</b>'],
      [ada, 1],
      [bob, 1],
    ],
  })
  expect(players[0].scene('game').has(field, components.UiInputResult)).toBe(false)
})

test.each([
  ['from too far away', { x: 8, y: 0, z: 40 }, {}, /is 3[12] m from the entity, which is past its maxDistance/],
  ['with a button that it does not listen for', NEAR, { button: 'primary' }, /does not listen/],
  ['by hovering, which it does not listen for', NEAR, { gesture: 'enter' }, /does not listen/],
])('a click %s is refused, with the reason', async (_, position, options, reason) => {
  const { world, players, game } = await joined(BUTTON)

  players[0].teleport(position)
  players[0].scene('game').click(512, options)
  await world.settle()

  expect(players[0].refusals[0]).toMatch(reason)
  expect(game.logs.join()).toMatch(reason)
  expect(await game.call('seen')).toMatchObject({ inputs: [], callbacks: [] })
})

test('a choice that the dropdown does not have is refused', async () => {
  const { world, players, game } = await joined(FORM)

  players[0].scene('game').select(513, 2)
  await world.settle()

  expect(players[0].refusals).toEqual(['the dropdown has no option 2'])
  expect((await game.call('seen')).inputs).toEqual([])
})

test("a callback that throws for one player loses no other player's input", async () => {
  const source = `${BUTTON}; let first; onInput(({ player }) => { if ((first ??= player) === player) throw new Error('no') })`
  const world = await worldOf([scene('game', source)], { allowErrors: true })
  const players = [await world.join(), await world.join()]

  for (const player of players) player.scene('game').click(512)
  await world.settle()

  expect((await world.scene('game').call('seen')).callbacks).toEqual(players.map(({ address }) => address))
  expect(world.logs.join()).toContain('Error: no')
})

test("the operator's click has no player, and is not lost beside a player's", async () => {
  const { world, players, game } = await joined(BUTTON)

  game.click(512)
  players[0].scene('game').click(512)
  await world.settle()

  const { inputs, callbacks } = await game.call('seen')
  expect(callbacks).toEqual([null, players[0].address])
  expect(inputs).toHaveLength(1)
})
