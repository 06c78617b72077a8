import { createIdentity } from 'scenelink/pulse'
import { components } from 'scenelink/testing'
import { expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'

const HOST_KEY = '1'.repeat(64)
const HOST = createIdentity({ privateKey: HOST_KEY }).address

const CLUB = `
  Transform.create(engine.addEntity(), {})
  export { can, kick, entityOf }
`

test('a role holds for its own scene, however its wallets are written', async () => {
  const roles = { host: { players: [` 0x${HOST.slice(2).toUpperCase()}`], can: ['kick'] }, everyone: { can: ['chat'] } }
  const world = await worldOf([scene('club', CLUB, { scenelink: { roles } }), scene('street', CLUB)])
  const guest = createIdentity().address
  const answers = (name) =>
    Promise.all(
      [
        [HOST, 'kick'],
        [HOST, 'chat'],
        [guest, 'chat'],
        [guest, 'kick'],
        [null, 'chat'],
      ].map((args) => world.scene(name).call('can', ...args)),
    )

  expect(await answers('club')).toEqual([true, true, true, false, false])
  expect(await answers('street')).toEqual([false, false, false, false, false])
})

test.each([
  [{ host: { can: ['kick'] } }, '"scenelink.roles.host" needs "players"'],
  [{ host: { player: [HOST], can: ['kick'] } }, 'unknown key "player". A role takes players and can'],
  [{ host: { players: ['ada'] } }, '"scenelink.roles.host.players[0]" must be a wallet address'],
  [{ everyone: { players: [HOST] } }, 'takes no "players"'],
  [{ everyone: { can: 'chat' } }, 'must be a list of permissions'],
])('the roles %j are refused', async (roles, message) => {
  await expect(worldOf([scene('club', '', { scenelink: { roles } })])).rejects.toThrow(message)
})

test('a kicked player is told why, and stays out of that scene through a new login and a reload, until the time is up', async () => {
  const world = await worldOf([scene('club', CLUB), scene('street', CLUB)], { limits: { kickMs: 4000 } })
  const club = world.scene('club')
  const [first, other] = [await world.join({ privateKey: HOST_KEY }), await world.join()]

  await club.call('kick', HOST, '<b>Too loud</b>')
  await world.step(2)
  expect(first.actions).toEqual([{ scene: 'club', name: 'kick', args: { reason: '<b>Too loud</b>', seconds: 4 } }])
  expect([first.scene('club').entities(), first.scene('street').entities(), other.scene('club').entities()]).toEqual([
    [],
    [512],
    [512],
  ])
  expect(await club.call('entityOf', HOST)).toBeNull()

  first.leave()
  await club.reload()
  const again = await world.join({ privateKey: HOST_KEY })
  await world.step(2)
  expect(again.scene('club').entities()).toEqual([])
  expect(again.actions).toMatchObject([{ name: 'kick' }])

  await world.step(120)
  expect(again.scene('club').entities()).toEqual([512])
  expect(await club.call('entityOf', HOST)).not.toBeNull()
})

test('a presence reaches a mirror of avatars and the other players, and goes with its player', async () => {
  const board = `
    let mirror
    requestEntities({ scene: 'avatars', components: [Presence] }).then((it) => { mirror = it })
    export const all = () => [...mirror.getEntitiesWith(Presence)].map(([, presence]) => presence)`
  const world = await worldOf([scene('board', board)])
  const [ada, bob] = [await world.join({ presence: { name: 'Ada' } }), await world.join()]
  const all = () => world.settle().then(() => world.scene('board').call('all'))

  expect(await all()).toEqual([{ name: 'Ada' }])
  bob.setPresence({ name: '<i>Bob</i> 🎲', colour: 3 })
  ada.setPresence(null)
  expect(await all()).toEqual([{ name: '<i>Bob</i> 🎲', colour: 3 }])
  expect(ada.scene('avatars').get(bob.entity, components.Presence).colour).toBe(3)
  expect(() => bob.setPresence({ name: 'x'.repeat(2000) })).toThrow('the limit "presenceBytes" is 1024')
  bob.leave()
  expect(await all()).toEqual([])
})
