// @module-tag slow
import { describe, expect, test } from 'vitest'
import { IN, worldOf } from '../worlds.js'
import { game, SERVER, served } from './scenes.js'

async function withPlayers(source, count: number, options = {}) {
  const world = await worldOf([source], options)
  const players = []
  while (players.length < count) players.push(await world.join())
  await world.step(2)
  return { world, players, copies: players.map((player) => player.scene('game')) }
}

describe.each(Object.keys(IN))('in %s', (sandbox) => {
  test('bytes and text reach the others once, in order, under a name that the sender cannot choose', async () => {
    const { world, players, copies } = await withPlayers(game(), 3, { ...IN[sandbox], threads: 1 })
    const [[ada, , cy], [first, second, third]] = [players, copies]

    await first.call('emit', [1, 2])
    await first.call('emit', [3], cy.address.toUpperCase(), cy.address, ada.address, 'nobody')
    await first.call('run', `void sendBinary({ data: [Uint8Array.of(4)] })`)
    await first.call('say', 'héllo')
    await world.step(2)

    const text = { sender: ada.address, message: 'héllo' }
    const from = (...bytes) => [ada.address, ...bytes]
    expect(await first.call('hear')).toEqual([])
    expect(await second.call('hear')).toEqual([from(1, 2), from(4), text])
    expect(await third.call('hear')).toEqual([from(1, 2), from(3), from(4), text])
  })
})

test('with a server, players reach only the server, and the server reaches whom it names', async () => {
  const { world, players, copies } = await withPlayers(served(), 2)
  const [[ada, bob], [first, second]] = [players, copies]
  const server = world.scene('game')

  await first.call('emit', [1], bob.address)
  await first.call('say', 'hi')
  await server.call('emit', [2])
  await server.call('emit', [3], bob.address)
  await world.step(2)

  expect(await server.call('hear')).toEqual([[ada.address, 1], { sender: ada.address, message: 'hi' }])
  expect(await first.call('hear')).toEqual([[SERVER, 2]])
  expect(await second.call('hear')).toEqual([
    [SERVER, 2],
    [SERVER, 3],
  ])
  expect(server.logs).toEqual([expect.stringContaining('reaches the server alone')])
})

test.each([
  ['roomMessageBytes', `emit(Array(13 * 1024).fill(0)); emit(Array(13 * 1024 + 1).fill(0))`, 1],
  ['roomMessageBytes', `say('é'.repeat(7 * 1024))`, 0],
  ['roomAddressees', `emit([1], ...Array(257).fill('someone'))`, 0],
  ['roomMessagesPerTick', `for (let n = 0; n < 600; n++) emit([1])`, 512],
])('past "%s" a message is dropped, and the sender is told', async (limit, code, arrived) => {
  const { world, copies } = await withPlayers(game(), 2)
  await copies[0].call('run', `${code}; 0`)
  await world.step(2)

  expect(await copies[1].call('run', 'heard.length')).toBe(arrived)
  expect(copies[0].logs).toEqual([expect.stringContaining(`"${limit}"`)])
})

test('a player sends the server 300 messages a second at most', async () => {
  const { world, copies } = await withPlayers(served(), 1)
  await copies[0].call('run', 'for (let n = 0; n < 400; n++) emit([1]); 0')
  await world.step(2)

  expect(await world.scene('game').call('run', 'heard.length')).toBe(300)
  expect(copies[0].logs).toEqual([expect.stringContaining('"roomMessagesPerSecond"')])
})

test('a copy that is sent too much keeps the first messages, and is told', async () => {
  const { world, copies } = await withPlayers(game(), 2, { limits: { roomWaiting: 2 } })
  await copies[0].call('run', 'for (const n of [1, 2, 3]) emit([n]); 0')
  await world.step(2)

  expect((await copies[1].call('hear')).map(([, number]) => number)).toEqual([1, 2])
  expect(copies[1].logs).toEqual([expect.stringContaining('"roomWaiting"')])
})

test('a delay keeps the order, and the seed decides when each message arrives', async () => {
  async function arrivals(seed: number) {
    const source = game(
      `let tick = 0; const log = []; engine.addSystem(() => tick++); handlers.push((_, n) => log.push([n, tick]))`,
    )
    const { world, players, copies } = await withPlayers(source, 2, { seed })
    players[0].network.delay(100, 900)
    await copies[1].call('run', 'tick = 0')
    for (let number = 0; number < 10; number++) {
      await copies[0].call('emit', [number])
      await world.step(3)
    }
    await world.settle()
    return copies[1].call('run', 'log')
  }
  const [one, again, other] = [await arrivals(1), await arrivals(1), await arrivals(2)]

  expect(one.map(([number]) => number)).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])
  expect(one.filter(([number, tick]) => tick < 3 * number + 4)).toEqual([])
  expect(again).toEqual(one)
  expect(other).not.toEqual(one)
})

test('a player who is cut off sees that, and loses what is sent in both directions', async () => {
  const source = game(`ecs.RealmInfo.onChange(0, (realm) => console.log(realm.isConnectedSceneRoom))`)
  const { world, players, copies } = await withPlayers(source, 2)
  const sendBoth = async (number) => {
    for (const copy of copies) await copy.call('emit', [number])
    await world.step(2)
  }

  players[1].network.disconnect()
  await sendBoth(1)
  players[1].network.reconnect()
  await sendBoth(2)

  expect(copies.map(({ logs }) => logs)).toEqual([['true'], ['true', 'false', 'true']])
  expect(await copies[0].call('hear')).toEqual([[players[1].address, 2]])
  expect(await copies[1].call('hear')).toEqual([[players[0].address, 2]])
  expect(() => players[0].network.delay(9, 1)).toThrow('delay() takes milliseconds')
})

test('a scene that runs once is told of --per-player when it first sends, and hears nothing', async () => {
  const world = await worldOf([game('', { scenelink: { runs: 'once' } })], { perPlayer: true })
  const ada = await world.join()
  await world.step(2)
  expect(world.logs).toEqual([])

  for (const call of ['emit', 'say', 'emit']) await world.scene('game').call(call, [1])
  await world.step(2)

  expect(world.logs).toEqual([expect.stringContaining('--per-player')])
  expect(await world.scene('game').call('hear')).toEqual([])
  await expect(ada.scene('game').call('hear')).rejects.toThrow('"game" runs once')
})
