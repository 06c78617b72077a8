// @module-tag slow
import { createKernel } from 'scenelink'
import { createIdentity, createPulseServer } from 'scenelink/pulse'
import { sharedText } from 'scenelink/scene/text'
import { expect, onTestFinished, test } from 'vitest'
import { needNats } from '../cluster/nats-server.js'
import { aroundNats } from '../cluster/real-kernels.js'
import { folderOf } from '../command.js'
import { bareSocket } from '../players/sockets.js'
import { scene, worldOf } from '../worlds.js'
import { boardScene, visiting, visitorIn } from './mirrors.js'
import { explorerLogin, signedHeaders } from './stand-in.js'

const FOR_PLAYERS = { with: ['@players'] }

async function hosting(share: object | null = FOR_PLAYERS, { more = {}, options = {}, port: number = 0 } = {}) {
  const world = await worldOf([boardScene(more)], options)
  const port = await world.kernel.listenForPlayers({ port: number })
  const board = world.scene('board')
  if (share) await board.call('share', share)
  return { world, port, board, ...visiting(() => world.step(), port.url) }
}

test('a scene in an explorer mirrors a hosted one, and writes to it as its player', async () => {
  const { world, board, visitor, until } = await hosting()
  const ada = await visitor()
  const mirror = await ada.ask({ mode: 'write' })
  expect(ada.notes(mirror)).toEqual(['first', 'second'])

  await board.call('write', 513, 'from the owner')
  ada.write(mirror, 512, 'from Ada')
  await until(() => board.call('read', 512)).toBe('from Ada')
  await until(() => ada.notes(mirror)).toEqual(['from Ada', 'from the owner'])

  ada.write(mirror, 512, 'rude')
  await until(() => ada.notes(mirror)).toEqual(['from Ada', 'from the owner'])
  const { address } = ada
  expect(await board.call('hear')).toEqual([
    ['request', address],
    ['write', address],
    ['write', address],
  ])
  expect([ada.logs, world.scene('avatars').getEntitiesWith('core::PlayerIdentityData')]).toEqual([[], []])
})

test('two scenes in explorers edit one shared text', async () => {
  const source = `import { sharedText } from 'scenelink/scene/text'
    sharedText(shareEntities({ components: [], texts: ['notes'], with: ['@players'] }), 'notes').insert(0, 'day')`
  const world = await worldOf([scene('board', source)])
  const { visitor, until } = visiting(() => world.step(), (await world.kernel.listenForPlayers({ port: 0 })).url)
  const open = async () => sharedText(await (await visitor()).ask({ components: [], mode: 'write' }), 'notes')
  const [hers, his] = [await open(), await open()]
  await until(() => [hers, his].map(String)).toEqual(['day', 'day'])

  hers.insert(0, 'fine ')
  his.insert(3, '!')
  await until(() => [hers, his].map(String)).toEqual(['fine day!', 'fine day!'])
})

test('channels and ownership work both ways, and a message can go to one player', async () => {
  const { board, visitor, until, awaited } = await hosting()
  const [ada, bob] = [await visitor(), await visitor()]
  const [hers, his] = [await ada.ask({ mode: 'write' }), await bob.ask({ mode: 'write' })]
  const told = []
  hers.onMessage('say', (value) => told.push(`Ada: ${value}`))
  his.onMessage('say', (value) => told.push(`Bob: ${value}`))
  await board.call('hear')

  expect(await awaited(hers.send('say', 'héllo 🙂'))).toBe(true)
  expect(await board.call('hear')).toEqual([['say', ada.address, 'héllo 🙂']])
  await board.call('tell', 'secret', bob.address)
  await board.call('tell', 'all')
  await until(() => [...told].sort()).toEqual(['Ada: all', 'Bob: all', 'Bob: secret'])

  expect(await awaited(hers.takeOwnership(512))).toBe(true)
  expect(await board.call('holder', 512)).toBe(`@${ada.address}`)
  bob.write(his, 512, 'taken')
  await until(() => bob.notes(his)).toEqual(['first', 'second'])
})

test.each([
  ['with no "with"', {}],
  ['for other scenes', { with: ['lever'] }],
])('a share %s stays closed to players', async (_, share) => {
  const { visitor } = await hosting(share)
  const ada = await visitor()

  await expect(ada.ask({ timeoutMs: 3000 })).rejects.toThrow('shares nothing with players. Add "@players"')
  await expect(ada.ask({ scene: 'avatars', timeoutMs: 1000 })).rejects.toMatchObject({ code: 'denied' })
  expect(Buffer.concat(ada.traffic.received).includes('first')).toBe(false)
})

test('a share for players is not open to scenes by that', async () => {
  const { world, awaited } = await hosting()
  await expect(awaited(world.kernel.requestEntities({ scene: 'board', timeoutMs: 100 }))).rejects.toThrow('"with"')
})

test('"needs" ties writing and channels to the roles of scene.json', async () => {
  const login = await explorerLogin()
  const roles = { host: { players: [login.address], can: ['edit', 'chat'] } }
  const needs = { write: 'edit', channels: { say: 'chat' } }
  const { visitor, awaited } = await hosting({ ...FOR_PLAYERS, needs }, { more: { scenelink: { roles } } })
  const [host, guest] = [await visitor({ login }), await visitor()]
  const [full, narrow] = [await host.ask({ mode: 'write' }), await guest.ask({ mode: 'write' })]

  expect([full.grant.mode, narrow.grant.mode]).toEqual(['write', 'read'])
  expect(await awaited(Promise.all([full.send('say'), narrow.send('wave')]))).toEqual([true, true])
  expect(() => narrow.send('say')).toThrow('lacks the permission')
  expect(() => guest.write(narrow, 512, 'mine')).toThrow('lacks the permission')
})

test.each([
  [{ needs: { write: 'edit' } }, "add '@players'"],
  [{ ...FOR_PLAYERS, needs: { channels: { sya: 'chat' } } }, 'has no option "sya"'],
  [{ ...FOR_PLAYERS, needs: { write: true } }, 'names of permissions'],
])('a mistake in "needs" throws: %j', async (share, message) => {
  await expect(hosting(share)).rejects.toThrow(message)
})

test('a share in scene.json can be for players, and need a permission', async () => {
  const login = await explorerLogin()
  const share = [
    { components: ['core::Transform'], writable: ['core::Transform'], ...FOR_PLAYERS, needs: { write: 'edit' } },
  ]
  const scenelink = { share, roles: { host: { players: [login.address], can: ['edit'] } } }
  const folder = folderOf('board', { 'scene.json': { main: 'index.ts', scenelink }, 'index.ts': boardScene().source })
  const world = await worldOf([folder])
  const { visitor, until } = visiting(() => world.step(), (await world.kernel.listenForPlayers({ port: 0 })).url)
  const [host, guest] = [await visitor({ login }), await visitor()]
  const [full, narrow] = [await host.ask({ mode: 'write' }), await guest.ask({ mode: 'write' })]

  full.getComponent(host.Transform).getMutable(512).position.x = 7
  await until(() => narrow.getComponent(guest.Transform).get(512).position.x).toBe(7)
  expect(narrow.grant.mode).toBe('read')
})

test('what showTo hides from a player is not sent to their mirror, and cannot be written', async () => {
  const { board, visitor, until, awaited } = await hosting()
  const [ada, bob] = [await visitor(), await visitor()]
  await board.call('showTo', 513, [ada.address])
  await board.call('write', 513, 'for Ada')
  const [hers, his] = [await ada.ask({ mode: 'write' }), await bob.ask({ mode: 'write' })]
  expect([ada.notes(hers), bob.notes(his)]).toEqual([['first', 'for Ada'], ['first']])
  expect(await awaited(his.takeOwnership(513))).toBe(false)

  await board.call('write', 513, 'for Bob')
  await board.call('showTo', 513, [bob.address])
  await until(() => [ada.notes(hers), bob.notes(his)]).toEqual([['first'], ['first', 'for Bob']])
  const saw = ({ traffic }, text) => Buffer.concat(traffic.received).includes(text)
  expect([saw(ada, 'for Ada'), saw(ada, 'for Bob'), saw(bob, 'for Ada')]).toEqual([true, false, false])
})

test('a kick ends a mirror, and keeps the player from another', async () => {
  const { board, visitor, until } = await hosting()
  const ada = await visitor()
  const mirror = await ada.ask()

  await board.call('kick', ada.address, 'spam')
  await until(() => mirror.error?.message).toContain('kicked (spam)')
  await expect(ada.ask()).rejects.toMatchObject({ code: 'denied' })
})

test('a mirror is stale while its socket is lost, fails what was on its way, and then catches up', async () => {
  const { world, board, visitor, until, awaited } = await hosting()
  const ada = await visitor()
  const mirror = await ada.ask({ mode: 'write' })
  const statuses = []
  mirror.onStatus((status) => statuses.push(status))
  await awaited(mirror.takeOwnership(512))

  ada.cut()
  const sent = mirror.send('say', 'lost')
  await board.call('write', 513, 'meanwhile')
  expect(await awaited(sent)).toBe(false)
  await until(() => ada.notes(mirror)).toEqual(['first', 'meanwhile'])

  expect([statuses, await board.call('holder', 512)]).toEqual([['stale', 'live'], null])
  expect(world.kernel.usage.pairings).toBe(1)
  expect(ada.logs).toEqual([expect.stringContaining('No connection to the kernel')])
})

test('a mirror follows a restart of the kernel', async () => {
  const first = await hosting()
  let { world } = first
  const { visitor, until } = visiting(() => world?.step(), first.port.url)
  const ada = await visitor()
  const mirror = await ada.ask({ mode: 'write' })

  world = undefined
  await first.world.close()
  await until(() => mirror.status).toBe('stale')
  const second = await hosting(FOR_PLAYERS, { port: first.port.port })
  world = second.world
  await until(() => mirror.status).toBe('live')

  ada.write(mirror, 512, 'again')
  await until(() => second.board.call('read', 512)).toBe('again')
})

test('a write that was made before a reload does not land on the new entities', async () => {
  const { world, visitor, until, awaited } = await hosting()
  const ada = await visitor()
  const mirror = await ada.ask({ mode: 'write' })
  const [socket] = ada.sockets

  socket.pause()
  await world.scene('board').reload()
  await world.scene('board').call('share', FOR_PLAYERS)
  await world.step(5)
  ada.write(mirror, 512, 'too late')
  const sent = mirror.send('say')
  await ada.tick()
  socket.resume()

  expect(await awaited(sent)).toBe(false)
  await until(() => [mirror.status, ada.notes(mirror)]).toEqual(['live', ['first', 'second']])
  expect(await world.scene('board').call('read', 512)).toBe('first')
})

test('a state and a write that are larger than a frame arrive whole', async () => {
  const { board, visitor, until } = await hosting()
  const ada = await visitor()
  for (const entity of [512, 513]) await board.call('write', entity, String(entity).repeat(250_000))
  const mirror = await ada.ask({ mode: 'write' })
  expect(ada.notes(mirror)).toEqual(['512'.repeat(250_000), '513'.repeat(250_000)])

  await board.call('write', 512, '')
  ada.write(mirror, 512, 'ab'.repeat(50_000))
  await until(() => board.call('read', 512)).toBe('ab'.repeat(50_000))
})

test('mapEntities puts remote entities where they are in the world', async () => {
  const { visitor, until } = await hosting(FOR_PLAYERS, { more: { base: '1,0', parcels: ['1,0'] } })
  const ada = await visitor({ base: '0,-1' })
  const mapping = ada.mapEntities(await ada.ask())

  await until(() => ada.Transform.getOrNull(mapping.toLocal(512))?.position).toEqual({ x: 17, y: 2, z: 19 })
})

test('a request fails with the reason', async () => {
  const { visitor, awaited, port } = await hosting(FOR_PLAYERS, { options: { limits: { playerMirrors: 1 } } })
  const ada = await visitor()
  await ada.ask()
  const stale = await visitor({ forged: { timestamp: 1000 } })
  const walletless = await visitor({ modules: { SignedFetch: undefined } })

  await expect(ada.ask()).rejects.toMatchObject({ code: 'limit' })
  await expect(ada.ask({ kernel: 'play.example.org' })).rejects.toThrow('"kernel" must be an address')
  await expect(stale.ask()).rejects.toMatchObject({ code: 'denied', message: expect.stringContaining('your clock') })
  await expect(walletless.ask()).rejects.toMatchObject({ code: 'unsupported' })
  await port.close()
  await expect(awaited(ada.ask({ timeoutMs: 500 }))).rejects.toMatchObject({ code: 'timeout' })
})

test("a connection for mirrors cannot act as a player, or as a share's owner", async () => {
  const { port } = await hosting()
  const share = { event: { $case: 'share', share: {} } }
  for (const [name, request] of [
    ['pull', {}],
    ['push', { scene: 'board' }],
    ['mirrorPush', { events: [share] }],
  ]) {
    const socket = await bareSocket(port)
    const { nonce } = await socket.call('hello')
    const kernel = new URL(port.url).host
    const headers = signedHeaders(await explorerLogin(), `https://${kernel}/scenelink/${kernel}/${nonce}`, 'any')
    const script = { $case: 'mirrors', mirrors: true }

    expect(await socket.call('login', { kernel, authChain: JSON.stringify(headers), script })).toHaveProperty('player')
    expect(await socket.call(name, request)).toMatchObject({ code: 'protocol' })
  }
})

test('a wallet that Pulse bans gets no mirror', async () => {
  const login = await explorerLogin()
  const identity = createIdentity()
  const pulse = createPulseServer({
    listeners: [identity.address],
    gateways: [identity.address],
    banned: [login.address],
  })
  const kernel = createKernel({ threads: 0, trusted: true })
  onTestFinished(async () => void (await Promise.all([kernel.close(), pulse.close()])))
  await kernel.load({ ...boardScene(), source: `${boardScene().source}; share({ with: ['@players'] })` })
  await kernel.joinPulse({ server: (await pulse.listen({ port: 0 })).url, identity })
  const { visitor } = visiting(() => kernel.step(), (await kernel.listenForPlayers({ port: 0 })).url)

  expect((await (await visitor()).ask()).status).toBe('live')
  await expect((await visitor({ login })).ask()).rejects.toThrow('banned')
})

test('a player mirrors a scene of another kernel, under the same rules', { tags: 'external' }, async (context) => {
  needNats(context)
  const { join, step, call } = await aroundNats()
  await join('east', [boardScene(), scene('closed', 'shareEntities({ components: [Transform] })')])
  const { url } = await (await join('west')).listenForPlayers({ port: 0 })
  const { visitor, until } = visiting(step, url)
  await call('board', 'share', FOR_PLAYERS)
  await call('board', 'showTo', 513, [])
  const ada = await visitor()
  const mirror = await ada.ask({ mode: 'write' })
  expect(ada.notes(mirror)).toEqual(['first'])

  ada.write(mirror, 512, 'from afar')
  await until(() => call('board', 'read', 512)).toBe('from afar')
  expect(await call('board', 'hear')).toContainEqual(['write', ada.address])
  await expect(ada.ask({ scene: 'closed', timeoutMs: 3000 })).rejects.toThrow('shares nothing with players')
})

test('a hosted scene is told that it cannot name a kernel', async () => {
  const asker = scene('asker', `export const ask = () => requestEntities({ scene: 'a', kernel: 'ws://127.0.0.1:1' })`)
  await expect((await worldOf([asker])).scene('asker').call('ask')).rejects.toThrow("no player's wallet")
})

test('with no kernel, the library warns once and gives a share that nobody asks for', async () => {
  const { shareEntities, watchScenes, Note, tick, logs } = await visitorIn()
  const share = shareEntities({ components: [Note], channels: ['say'] })
  shareEntities({ components: [Note] })
  watchScenes(() => logs.push('a scene'))

  for (let frame = 0; frame < 3; frame++) {
    for (let count = 0; count < 1000; count++) share.send('say', count)
    await tick()
  }
  expect(logs).toEqual([expect.stringContaining('This runtime has no kernel')])
  expect(share.holderOf(512)).toBe(null)
})
