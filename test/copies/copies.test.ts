import { expect, test } from 'vitest'
import { near } from '../pulse/stage.js'
import { scene, worldOf } from '../worlds.js'
import { FAR, game, IDLE, served } from './scenes.js'

const copiesIn = (world) => Object.keys(world.renderer.dump()).filter((name) => name.startsWith('@'))

const BUTTON = `export function main() {
  const button = engine.addEntity()
  Transform.create(button, { position: { x: 8, y: 1, z: 9 } })
  ecs.MeshCollider.setBox(button)
  ecs.pointerEventsSystem.onPointerDown({ entity: button, opts: { button: 0 } }, () => {
    ecs.TextShape.createOrReplace(button, { text: user })
    require('~system/RestrictedActions').triggerEmote({ predefinedEmote: 'wave' })
  })
}`

test('each copy has its own player as PlayerEntity from the start, and the others from 32', async () => {
  const listing =
    'export const listed = () => [...engine.getEntitiesWith(ecs.PlayerIdentityData)].map(([entity, it]) => [entity, it.address]).sort()'
  const world = await worldOf([game(listing, { scenelink: {} })], { perPlayer: true })
  const [ada, bob] = [await world.join(), await world.join({ position: { x: 3, y: 0, z: 4 } })]
  await world.playAs(ada)
  await world.settle()

  const identities = (player) => player.scene('game').call('listed')
  expect(await identities(ada)).toEqual([
    [1, ada.address],
    [32, bob.address],
  ])
  expect(await identities(bob)).toEqual([
    [1, bob.address],
    [32, ada.address],
  ])
  expect(await bob.scene('game').call('who')).toEqual({ user: bob.address, isServer: false })
  expect(bob.scene('game').get(1, 'core::Transform').position).toEqual(near({ x: 3, y: 0, z: 4 }))
  await expect(world.scene('game').call('who')).rejects.toThrow("Call a player's copy")
})

test("a click, its action and the viewpoint belong to the player's own copy", async () => {
  const world = await worldOf([game(BUTTON)])
  const [ada, bob] = [await world.join(), await world.join()]
  await world.settle()

  ada.scene('game').click(512)
  ada.setViewpoint({ canvas: { width: 800, height: 600 }, camera: { position: { x: 8, y: 5, z: 6 } } })
  await world.settle()
  ada.move({ x: 9, y: 0, z: 8 })
  await world.settle()

  expect(ada.scene('game').get(512, 'core::TextShape').text).toBe(ada.address)
  expect(bob.scene('game').has(512, 'core::TextShape')).toBe(false)
  expect([ada, bob].map(({ actions }) => actions.map(({ scene, name }) => `${scene} ${name}`))).toEqual([
    ['game triggerEmote'],
    [],
  ])
  expect([ada, bob].map((it) => it.scene('game').get(0, 'core::UiCanvasInformation').width)).toEqual([800, 1920])
  expect(ada.scene('game').get(2, 'core::Transform').position).toEqual({ x: 8, y: 5, z: 6 })
})

test('each copy has a stub of its own, in which only its player is the main one', async () => {
  const world = await worldOf([
    game(`export function main() {
      for (const [layer, name] of [[ecs.ColliderLayer.CL_MAIN_PLAYER, 'main'], [ecs.ColliderLayer.CL_PLAYER, 'any']]) {
        const area = engine.addEntity()
        Transform.create(area, { position: { x: 2, y: 1, z: 2 } })
        ecs.TriggerArea.setBox(area, layer)
        ecs.triggerAreaEventsSystem.onTriggerEnter(area, ({ trigger }) => console.log(name, trigger.entity))
      }
    }`),
  ])
  const [ada, bob] = [await world.join(), await world.join()]
  await world.settle()
  ada.teleport({ x: 2, y: 0, z: 2 })
  await world.settle()

  expect(ada.scene('game').logs).toEqual(['main 1', 'any 1'])
  expect(bob.scene('game').logs).toEqual(['any 32'])
})

test('a copy starts when its player comes near, and ends when they go, leave, or the scene does', async () => {
  const world = await worldOf([game(`console.log('loaded')`)])
  const [ada, bob] = [await world.join({ position: FAR }), await world.join()]
  await world.settle()
  expect(copiesIn(world)).toEqual([`@${bob.address}/game`])
  await expect(ada.scene('game').call('who')).rejects.toThrow('has no copy of "game"')

  for (const position of [{ x: 8, y: 0, z: 8 }, FAR, { x: 8, y: 0, z: 8 }]) {
    ada.teleport(position)
    await world.settle()
  }
  bob.leave()
  await world.scene('game').reload()
  await world.settle()
  expect(ada.scene('game').logs).toEqual(['loaded', 'loaded', 'loaded'])
  expect(copiesIn(world)).toEqual([`@${ada.address}/game`])

  await world.scene('game').unload()
  await world.step()
  expect(copiesIn(world)).toEqual([])
})

test('a copy that is stopped says so, and hurts no other', async () => {
  const world = await worldOf([game()], { allowErrors: true, limits: { pushBytes: 100_000 } })
  const [ada, bob, cy] = [await world.join(), await world.join(), await world.join()]
  const flood = 'void api.crdtSendToRenderer({ data: new Uint8Array(200_000) })'
  await ada
    .scene('game')
    .call('run', flood)
    .catch(() => {})
  expect(ada.scene('game').logs).toEqual([expect.stringMatching(/^This copy was stopped: it pushed too much/)])

  await bob.scene('game').call('emit', [1])
  await world.step(3)
  expect(await cy.scene('game').call('hear')).toEqual([[bob.address, 1]])
  expect(ada.scene('game').logs).toHaveLength(1)
})

test('a bundle that throws while it loads fails the test, and is not started again and again', async () => {
  const bundle = `throw new Error('broken'); ${IDLE}`
  const world = await worldOf([{ name: 'game', bundle }], { perPlayer: true })
  await world.join()

  await expect(world.step()).rejects.toThrow(/This copy was stopped: it threw while loading: Error: broken/)
  await world.step(5)
  expect(world.logs).toHaveLength(1)
})

test('past the limit a player waits for a copy, and that is said once', async () => {
  const world = await worldOf([{ name: 'game', bundle: IDLE }], { perPlayer: true, limits: { copies: 1 } })
  const [ada, bob] = [await world.join(), await world.join()]
  await world.step(3)
  expect(world.logs).toEqual([expect.stringContaining('"copies"')])

  ada.leave()
  await world.step(3)
  expect(copiesIn(world)).toEqual([`@${bob.address}/game`])
})

const SHARING = `export function main() {
  ecs.TextShape.create(engine.addEntity(), { text: isServer ? 'server' : 'player' })
  shareEntities({ components: [ecs.TextShape] })
}
export const mirror = () => requestEntities({ scene: 'avatars' }).then(() => 'granted', (error) => error.message)`

test("only the server's copy shares and mirrors", async () => {
  const world = await worldOf([served(SHARING)])
  const [ada] = [await world.join(), await world.join()]
  await world.requestEntities({ scene: 'game' })
  await world.load(scene('reader', `requestEntities({ scene: 'game' })`))
  await world.settle()

  expect(world.scene('reader').mirror('game').get(512, 'core::TextShape').text).toBe('server')
  expect(await world.scene('game').call('mirror')).toBe('granted')
  expect(await ada.scene('game').call('mirror')).toMatch(/copy cannot mirror other scenes. Only the server's copy/)
  expect(world.scene('game').logs).toEqual([expect.stringMatching(/cannot share entities. Only the server's copy/)])
})

test('a scene without a server shares nothing, and is told how to get one', async () => {
  const share = [{ components: ['core::TextShape'] }]
  const world = await worldOf([game(SHARING, { scenelink: { runs: 'per-player', share } })])
  await world.join()
  await world.step(2)

  await expect(world.requestEntities({ scene: 'game' })).rejects.toMatchObject({ code: 'denied' })
  expect(world.logs).toEqual([expect.stringMatching(/cannot share entities.*"authoritativeMultiplayer": true/)])
})

const SYNCING = `
const Score = engine.defineComponent('demo::Score', { points: Schemas.Int })
export function sync(id, padding) {
  for (let count = 0; count < padding; count++) engine.addEntity()
  const [parent, entity] = [engine.addEntity(), engine.addEntity()]
  ecs.NetworkEntity.create(entity, { networkId: 0, entityId: id })
  ecs.SyncComponents.create(entity, { componentIds: [Transform.componentId, Score.componentId] })
  Transform.create(entity, { parent })
  Score.create(entity, { points: 1 })
  ecs.TextShape.create(entity, { text: user })
  return entity
}
export const score = (entity, points) => void (Score.getMutable(entity).points = points)`

test('differences() names the entity, the component and the players, whatever the local ids', async () => {
  const world = await worldOf([game(SYNCING)])
  const scene = world.scene('game')
  const players = [await world.join()]
  expect(() => scene.differences()).toThrow('fewer than two running copies')
  players.push(await world.join(), await world.join())
  players.sort((a, b) => (a.address < b.address ? -1 : 1))
  const [ada, bob, cy] = players.map(({ address }) => address)
  const copies = players.map((player) => player.scene('game'))
  await world.step()
  expect(() => scene.differences()).toThrow('No copy of "game" syncs an entity')

  const entities = await Promise.all(copies.map((copy, index) => copy.call('sync', 7, index)))
  await world.step()
  expect(scene.differences()).toEqual([])
  expect(scene.differences({ components: ['core::TextShape'] })).toMatchObject([{ component: 'core::TextShape' }])
  expect(() => scene.differences({ components: ['core::Animatr'] })).toThrow('has "core::Animatr"')

  await copies[1].call('score', entities[1], 2)
  await copies[2].call('sync', 8, 0)
  await world.step()
  expect(scene.differences()).toEqual([
    {
      entity: 'sync id 7',
      component: 'demo::Score',
      values: [
        { value: '{"points":1}', players: [ada, cy] },
        { value: '{"points":2}', players: [bob] },
      ],
    },
    {
      entity: 'sync id 8',
      component: 'core-schema::Network-Entity',
      values: [
        { value: 'absent', players: [ada, bob] },
        { value: '{"networkId":0,"entityId":8}', players: [cy] },
      ],
    },
  ])
})
