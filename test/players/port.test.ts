import { once } from 'node:events'
import { createIdentity } from 'scenelink/pulse'
import { connectAsPlayer } from 'scenelink/renderer'
import { components } from 'scenelink/testing'
import { expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import { encode } from '../../crdt/codec.js'
import { MessageWriter } from '../../crdt/framing.js'
import { createVirtualClock } from '../../platform/clock.js'
import { folderOf, scenelink } from '../command.js'
import { scene, worldOf } from '../worlds.js'
import { bareSocket, HERE, playerAt } from './sockets.js'

const { PlayerIdentityData, PointerEventsResult, TextShape, Transform } = components

const COUNTER = `
  const box = engine.addEntity()
  Transform.create(box, { position: { x: 8, y: 1, z: 8 } })
  ecs.MeshCollider.setBox(box)
  ecs.pointerEventsSystem.onPointerDown({ entity: box }, () => {})
  let [ticks, clicks] = [0, 0]
  engine.addSystem(() => ecs.TextShape.createOrReplace(box, { text: String(++ticks).padStart(1000) }))
  onInput(() => clicks++)
  export const count = () => clicks
`

async function opened(options = {}, more = []) {
  const world = await worldOf([scene('game', COUNTER), ...more], options)
  const port = await world.kernel.listenForPlayers({ port: 0 })
  await world.step()
  const avatars = () => world.scene('avatars').getEntitiesWith(PlayerIdentityData, Transform)
  return { world, port, avatars }
}

test('a player who proves a wallet is an avatar, moves, and is gone when they close', async () => {
  const { world, port, avatars } = await opened()
  const { connection, stub, address } = await playerAt(port)

  connection.move({ x: 9, y: 1, z: 10 })
  await stub.update(0)
  await world.step()
  expect(avatars()).toMatchObject([[1000, { address }, { position: { x: 9, y: 1, z: 10 } }]])
  expect(connection.mayDrive('game')).toBe(false)

  connection.close()
  await expect.poll(() => world.step().then(avatars)).toEqual([])
})

test("the port has nothing of the operator's", async () => {
  const { port } = await opened()
  const statusOf = async (path) => (await fetch(port.page + path)).status
  const upgradeOf = async (path) => (await once(new WebSocket(port.url + path), 'error'))[0].message

  expect([await statusOf('health'), await statusOf('metrics')]).toEqual([200, 404])
  for (const path of ['/inspector', '/pulse']) expect(await upgradeOf(path)).toContain('404')
  // The renderers' path is that of the realm's hot reload here, which ends a socket that keeps talking.
  const socket = new WebSocket(port.url)
  const answers = []
  socket.on('message', (data) => answers.push(data))
  await once(socket, 'open')
  for (let count = 0; count < 5000; count++) socket.send(Uint8Array.of(0x0d, 1, 0, 0, 0x50, 0x22, 1, 0x72))
  await new Promise((resolve) => socket.on('error', () => {}).on('close', resolve))
  expect(answers).toEqual([])
})

test('a second login replaces the first, as the same player, and the first does not win the wallet back', async () => {
  const { world, port, avatars } = await opened()
  const identity = createIdentity()
  const first = await playerAt(port, { identity })
  await world.step()

  const second = await playerAt(port, { identity, position: { x: 1, y: 0, z: 1 } })
  await world.step()

  await expect(first.reconnect()).rejects.toMatchObject({
    code: 'replaced',
    message: expect.stringContaining('somewhere else'),
  })
  await second.stub.update(0)
  expect(avatars()).toMatchObject([[1000, { address: identity.address }, { position: { x: 1 } }]])
})

test('after a short loss of the connection a player goes on as the same entity, and after a long one they have left', async () => {
  const { world, port, avatars } = await opened({ limits: { reconnectMs: 1000 } })
  const player = await playerAt(port)

  player.cut()
  await world.step(10)
  await player.reconnect()
  player.stub.click('game', 512)
  await player.stub.update(0)
  await world.step(40)
  expect(avatars()).toMatchObject([[1000, { address: player.address }, {}]])
  expect(await world.scene('game').call('count')).toBe(1)

  player.cut()
  await expect.poll(() => world.step(10).then(avatars), { timeout: 60_000 }).toEqual([])
})

test('a player gets the scenes near them, and those without parcels', async () => {
  const at = (name, base) => scene(name, '', { base })
  const { world, port } = await opened({}, [at('near', '3,0'), at('far', '20,0')])
  const { connection, stub } = await playerAt(port)
  const names = () => connection.scenes.map(({ name }) => name)

  expect(names()).toEqual(['avatars', 'game', 'near'])
  connection.teleport({ x: 330, y: 0, z: 8 })
  await stub.update(0)
  expect(names()).toEqual(['avatars', 'game', 'far'])
  expect(await connection.push('near', new Uint8Array())).toEqual([expect.stringContaining('does not have that scene')])
  await world.scene('far').unload()
  await stub.update(0)
  expect(names()).toEqual(['avatars', 'game'])
})

test('a slow player gets the latest state, and no history', async () => {
  const { world, port } = await opened()
  const { stub, received } = await playerAt(port)
  const before = received().length

  await world.step(50)
  await stub.update(0)

  expect(stub.scene('game').get(512, TextShape).text.trim()).toBe('51')
  expect(received().length - before).toBeLessThan(2500)
})

test('a proof is good for one login, on one connection, to one kernel', async () => {
  const { port, world, avatars } = await opened()
  const [first, second, third, fourth, fifth] = await Promise.all(Array.from({ length: 5 }, () => bareSocket(port)))
  const identity = createIdentity()
  const login = await first.proof({ identity })
  expect(await first.call('login', login)).toMatchObject({ player: identity.address })

  await second.call('hello')
  const forged = await fourth.proof({ identity })
  forged.authChain = forged.authChain.replaceAll(new RegExp(identity.address, 'gi'), createIdentity().address)
  const longAgo = createVirtualClock(Date.now() - 120_000)

  const refused = (reason) => ({ code: 'refused', reason: expect.stringContaining(reason) })
  expect(await second.call('login', login)).toEqual(refused('The last link must sign'))
  expect(await third.logIn({ kernel: 'other.example.org' })).toEqual(refused('names another kernel'))
  expect(await fourth.call('login', forged)).toEqual(refused('signature'))
  expect(await fifth.logIn({ identity: createIdentity({ clock: longAgo }) })).toEqual(refused('Check your clock'))
  await world.step()
  expect(avatars()).toHaveLength(1)
})

test('a proof may name the public address', async () => {
  const world = await worldOf([])
  const { port, url, page } = await world.kernel.listenForPlayers({ port: 0, url: 'https://play.example.org/town/' })
  const bare = await bareSocket({ url: `ws://127.0.0.1:${port}` })

  expect([url, page]).toEqual(['wss://play.example.org/town', 'https://play.example.org/town/'])
  expect(await bare.logIn({ kernel: 'play.example.org/town' })).toHaveProperty('session')
})

const loggedIn = (then) => async (bare) => then(bare, await bare.logIn())

test.each([
  ['a request before the login', {}, (it) => it.send('pull', {}), 'Send Hello, then Login'],
  ['no proof in time', { loginMs: 300 }, () => {}, 'the limit "loginMs" is 300'],
  ['a text frame', {}, (it) => it.socket.send('hello'), 'must be binary'],
  ['a malformed frame', {}, (it) => it.socket.send(Uint8Array.of(255, 255, 255)), 'no FromPlayer message'],
  ['an oversized frame', {}, (it) => it.socket.send(new Uint8Array(70_000)), '"playerFrameBytes" is 65536'],
  [
    'a position that is no number',
    {},
    loggedIn((it) => it.send('update', { pose: { position: { x: NaN } } })),
    'A position is',
  ],
  [
    'a presence that is no object',
    {},
    loggedIn((it) => it.send('update', { presence: '[1]' })),
    'A presence is a JSON object',
  ],
  [
    'a large presence',
    {},
    loggedIn((it) => it.send('update', { presence: `{"a":"${'é'.repeat(600)}"}` })),
    '"presenceBytes" is 1024',
  ],
  [
    'a flood',
    {},
    loggedIn((it) => {
      for (let n = 0; n < 5000; n++) it.send('pull', {})
    }),
    '"pendingPlayerFrames" is 256',
  ],
  ['a connection too many from one address', { playersPerAddress: 1 }, () => {}, '"playersPerAddress" is 1'],
  ['a player too many', { players: 1 }, async (it) => it.send('login', await it.proof()), '"players" is 1'],
])('%s ends that connection alone, with the reason', async (_, limits, misbehave, reason) => {
  const { world, port } = await opened({ limits })
  const other = limits.loginMs
    ? await connectAsPlayer(world.kernel, { identity: createIdentity() })
    : (await playerAt(port)).connection
  const bare = await bareSocket(port)

  await misbehave(bare)

  expect((await bare.goodbye()).reason).toContain(reason)
  await world.step()
  expect(await other.pull()).not.toEqual([])
})

test('only so many connections may wait for their proof', async () => {
  const { port } = await opened({ limits: { unprovenPlayers: 2 } })
  const [first, , third] = [await bareSocket(port), await bareSocket(port), await bareSocket(port)]

  expect((await third.goodbye()).reason).toContain('"unprovenPlayers" is 2')
  expect(await first.logIn()).toHaveProperty('session')
})

test('a socket that never reads is cut, even if it sends pongs, and its player leaves', async () => {
  const { world, port, avatars } = await opened({ limits: { silenceMs: 200, reconnectMs: 100 } })
  const bare = await bareSocket(port)
  await bare.logIn()

  bare.socket.pause()

  const pongAndLook = () =>
    world
      .step()
      .then(() => bare.socket.pong())
      .then(avatars)
  await expect.poll(pongAndLook, { timeout: 60_000 }).toEqual([])
})

test('a flood of pings ends its connection', async () => {
  const bare = await bareSocket((await opened({ limits: { loginMs: 600_000, silenceMs: 600_000 } })).port)

  for (let count = 0; count < 5000; count++) bare.socket.ping()

  expect(await bare.next()).toBeUndefined()
})

test('a player can write nothing but input, and only so much of that', async () => {
  const { world, port } = await opened()
  const { connection } = await playerAt(port)
  const event = encode(PointerEventsResult.schema, { button: 0, state: 1, timestamp: 0, tickNumber: 0 })
  const transform = encode(Transform.schema, Transform.schema.create())
  const writes = new MessageWriter().write(512, 1, 99, transform).write(1, 1, 99, transform).write(512, 5000, 1, event)
  writes.write(512, 1, 99, undefined).deleteEntity(512)
  const clicks = new MessageWriter()
  for (let click = 0; click < 130; click++) clicks.append(512, PointerEventsResult.componentId, event)

  const refused = await connection.push('game', writes.take())
  const tooFast = await connection.push('game', clicks.take())
  await world.step()

  expect(refused).toEqual([
    ...Array(4).fill('a player writes only input, and their own camera and canvas'),
    'a player cannot delete entities',
  ])
  expect(tooFast).toEqual(Array(10).fill('input comes too fast: the limit "inputsPerSecond" is 60'))
  expect(await connection.push('avatars', new Uint8Array())).toEqual(['that scene takes no input'])
  expect(await world.scene('game').call('count')).toBe(120)
  expect(world.scene('game').get(512, Transform).position.x).toBe(8)
})

test('the command opens the port only when it is asked to', async () => {
  const folder = folderOf('game', { 'scene.json': { main: 'index.js' }, 'index.js': 'exports.onUpdate = () => {}' })
  const open = scenelink(['run', folder, '--port', '0', '--public-port', '0'])
  const mistaken = scenelink(['run', folder, '--port', '0', '--public-host', '0.0.0.0'])

  const [, page] = await open.printed(/players come in at (\S+)/)
  const connection = await connectAsPlayer(page, { identity: createIdentity(), position: HERE })
  onTestFinished(() => connection.close())

  expect(connection.scenes.map(({ name }) => name)).toEqual(['avatars', 'game'])
  expect(await mistaken.ended()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Open it with --public-port'),
  })
})
