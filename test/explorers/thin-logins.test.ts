import { createIdentity } from 'scenelink/pulse'
import { expect, test } from 'vitest'
import { needNats } from '../cluster/nats-server.js'
import { aroundNats } from '../cluster/real-kernels.js'
import { playerAt } from '../players/sockets.js'
import { explorerLogin } from './stand-in.js'
import { deploymentOf, exploring, hosted, hosting } from './thin.js'

const SIGNER = 'decentraland-kernel-scene'
const NONCE = '0'.repeat(32)
const twoScenes = () => hosting([hosted('hall'), hosted('yard', '', '1,0')])
const inYard = { base: '1,0', at: null }

test.each([
  ['another scene', () => ({ metadata: { signer: SIGNER, sceneId: deploymentOf('yard') } }), 'from another scene'],
  ['another signer', () => ({ metadata: { signer: 'a-page', sceneId: deploymentOf('hall') } }), 'must have the signer'],
  ['another kernel', () => ({ path: `/scenelink/example.org/${NONCE}` }), 'must sign'],
  ['another nonce', ({ port }) => ({ path: `/scenelink/127.0.0.1:${port}/${NONCE}` }), 'must sign'],
  ['another time', () => ({ timestamp: Date.now() - 600_000 }), 'timestamp'],
])('a proof for %s is refused, and the player reads why', async (_, forge, reason) => {
  const { port, start, until, players } = await twoScenes()
  const ada = await start('hall', { forged: forge(port) })
  await until(ada.notice).toMatch(/^Not connected/)
  expect(ada.notice()).toContain(reason)
  expect([ada.texts(), players()]).toEqual([[ada.notice()], []])
})

test('two thin scenes of one explorer are one player, who stands where the explorer says', async () => {
  const { world, enter, until, frames, seconds, players } = await twoScenes()
  const login = await explorerLogin()
  const hall = await enter('hall', { login })
  const yard = await enter('yard', { login, ...inYard })
  const place = () =>
    world
      .scene('avatars')
      .getEntitiesWith('core::Transform')
      .map(([, it]) => it.position.x)
  await frames(10)
  expect(place()).toEqual([8])

  yard.moveTo({ x: 2, y: 0, z: 8 })
  await until(place).toEqual([18])
  hall.quit()
  await seconds(11)
  expect([players().length, yard.notice(), hall.notice()]).toEqual([1, undefined, undefined])
})

test('a player whose explorer has not said where they stand is not put in the scene, until it does', async () => {
  const { world, enter, until } = await twoScenes()
  const login = await explorerLogin()
  await enter('yard', { login, ...inYard })
  const place = () => world.scene('avatars').getEntitiesWith('core::Transform')[0]?.[1].position.x
  await until(place).toBe(15)
  await enter('hall', { login, at: { x: 3, y: 0, z: 3 } })
  await until(place).toBe(3)
})

test("another explorer of the wallet replaces all of the first one's scenes, which stay out", async () => {
  const { enter, until, seconds, players } = await twoScenes()
  const login = await explorerLogin()
  const first = [await enter('hall', { login }), await enter('yard', { login, ...inYard })]
  const second = await enter('hall', { login: await explorerLogin(login.wallet) })
  const told = expect.stringContaining('logged in somewhere else. Load the scene again')
  await until(() => first.map(({ notice }) => notice())).toEqual([told, told])

  await seconds(3)
  expect([players().length, second.notice(), first[0].sockets.size]).toEqual([1, undefined, 0])
})

test('a play page of the wallet replaces its thin scenes', async () => {
  const { port, enter, until, players } = await twoScenes()
  const login = await explorerLogin()
  const hall = await enter('hall', { login })
  await playerAt(port, { identity: createIdentity({ privateKey: login.wallet.privateKey }) })
  await until(hall.notice).toContain('logged in somewhere else')
  expect(players()).toHaveLength(1)
})

test('an action goes to the thin scene of the scene that asks', async () => {
  const { world, enter, until } = await twoScenes()
  const login = await explorerLogin()
  const [hall, yard] = [await enter('hall', { login }), await enter('yard', { login, ...inYard })]
  await world.scene('hall').call('act', login.address, 'triggerEmote', { predefinedEmote: 'clap' })
  yard.moveTo({ x: 2, y: 0, z: 8 })
  await until(() => world.scene('avatars').getEntitiesWith('core::Transform')[0][1].position.x).toBe(18)
  await world.scene('yard').call('act', login.address, 'triggerEmote', { predefinedEmote: 'wave' })
  await until(() => [hall.actions, yard.actions]).toEqual([
    [['triggerEmote', { predefinedEmote: 'clap' }]],
    [['triggerEmote', { predefinedEmote: 'wave' }]],
  ])
})

test('a hidden entity reaches only its players, and can be hidden and shown again', async () => {
  const { world, enter, until } = await hosting([hosted('hall', `showTo(sign('the secret'), [])`)])
  const hall = world.scene('hall')
  const [ada, bob] = [await enter('hall'), await enter('hall')]
  for (const audience of [[ada.address], [], [ada.address]]) {
    await hall.call('showTo', 513, audience)
    await until(ada.texts).toEqual(audience.length > 0 ? ['hello', 'the secret'] : ['hello'])
  }
  await hall.call('write', 512, 'bye')
  await until(bob.texts).toEqual(['bye'])
  expect(Buffer.concat(bob.traffic.received).includes('the secret')).toBe(false)
})

test('a tween costs no traffic while it plays, a latecomer is in step, and its end sets the place', async () => {
  const { world, enter, until, frames, seconds } = await hosting([hosted('hall')])
  const ada = await enter('hall')
  const move = { start: { x: 0, y: 0, z: 0 }, end: { x: 10, y: 0, z: 0 } }
  const tween = { duration: 10_000, easingFunction: 0, mode: { $case: 'move', move } }
  await world.scene('hall').call('put', 512, 'Tween', tween)
  await until(() => ada.all('Tween').length).toBe(1)
  await frames(15)
  const before = ada.calls.length

  await seconds(4)
  expect(ada.calls.slice(before).flatMap(({ messages }) => messages)).toEqual([])
  const played = () =>
    world
      .scene('hall')
      .getEntitiesWith('core::Transform')
      .find(([id]) => id === 512)[1].position.x / 10
  const earliest = played()
  const bob = await enter('hall')
  const [[, { currentTime }]] = bob.all('Tween')
  expect(earliest).toBeGreaterThan(0.4)
  expect([earliest - 0.01 <= currentTime, currentTime <= played() + 0.01]).toEqual([true, true])

  await seconds(6)
  await until(played).toBe(1)
  await world.scene('hall').call('put', 512, 'Tween', { ...tween, playing: false, currentTime: 1 })
  await until(() => ada.component('Transform').get(ada.find('hello')).position.x).toBe(10)
})

test("a player's look and emote reach the other kernels of a world", async (context) => {
  needNats(context)
  const { join, step } = await aroundNats()
  const [east, west] = [await join('east', [hosted('hall')]), await join('west', [hosted('yard', '', '1,0')])]
  const there = exploring((await west.listenForPlayers({ port: 0 })).url, step)
  const here = exploring((await east.listenForPlayers({ port: 0 })).url, there.frame)
  const [ada, bob] = [
    await here.enter('hall', { at: { x: 20, y: 0, z: 8 } }),
    await there.enter('yard', { base: '1,0' }),
  ]
  ada.component('AvatarEquippedData').create(1, { wearableUrns: ['urn:hat'], emoteUrns: [] })
  ada.component('AvatarEmoteCommand').addValue(1, { emoteUrn: 'wave', loop: true, timestamp: 1 })
  await here
    .until(() => bob.all('AvatarShape')[0]?.[1])
    .toMatchObject({ wearables: ['urn:hat'], expressionTriggerId: 'wave' })
})
