// @module-tag external
import { createIdentity } from 'scenelink/pulse'
import { components, connectAsPlayer, createRendererStub } from 'scenelink/renderer'
import { beforeEach, expect, test } from 'vitest'
import { scene } from '../worlds.js'
import { needNats } from './nats-server.js'
import { aroundNats } from './real-kernels.js'

const { PlayerIdentityData, Presence, TextShape } = components

const CHEST = `
  const [chest, key] = [engine.addEntity(), engine.addEntity()]
  Transform.create(chest, { position: { x: 8, y: 1, z: 8 } })
  ecs.TextShape.create(key, { text: 'key' })
  showTo(key, [])
  ecs.MeshCollider.setBox(chest)
  ecs.pointerEventsSystem.onPointerDown({ entity: chest }, () => {
    showTo(key, [actingPlayer()])
    actionsFor(actingPlayer()).triggerEmote({ predefinedEmote: 'clap' })
  })
  export { kick }
`

beforeEach((context) => needNats(context))

async function chestInTheEast() {
  const all = await aroundNats()
  const [east, west] = [await all.join('east', [scene('chest', CHEST)]), await all.join('west')]
  const clients = []
  async function frames(count) {
    for (let frame = 0; frame < count; frame++) {
      for (const { stub, connection } of clients) if (!connection.error) await stub.update(1 / 30)
      await all.step()
    }
  }
  async function enter(kernel, options = {}) {
    const connection = await connectAsPlayer(kernel, { identity: createIdentity(), ...options })
    const client = { connection, stub: createRendererStub(connection), actions: [] }
    connection.onAction(({ name }) => client.actions.push(name))
    clients.push(client)
    await frames(3)
    return client
  }
  return { ...all, east, west, enter, frames }
}

test('a player on one kernel clicks in a scene of another, and is alone shown what that gives them', async () => {
  const { east, west, enter, frames, call } = await chestInTheEast()
  const [far, near] = [await enter(west, { presence: { name: 'Ada' } }), await enter(east)]

  far.stub.click('chest', 512)
  await frames(4)

  expect([far, near].map(({ stub }) => stub.scene('chest').has(513, TextShape))).toEqual([true, false])
  expect([far.actions, near.actions]).toEqual([['triggerEmote'], []])
  expect(near.stub.scene('avatars').getEntitiesWith(PlayerIdentityData, Presence)).toMatchObject([
    [1000, { address: far.connection.address }, { name: 'Ada' }],
  ])

  await call('chest', 'kick', far.connection.address)
  await frames(3)
  expect(far.actions.at(-1)).toBe('kick')
  expect(far.connection.scenes.map(({ name }) => name)).toEqual(['avatars'])
})

test('a login on another kernel replaces the first, and a kernel that joins later gets the player', async () => {
  const { east, west, enter, frames, join } = await chestInTheEast()
  const identity = createIdentity()
  const first = await enter(west, { identity })

  const second = await enter(east, { identity })
  second.connection.move({ x: 40, y: 0, z: 8 })
  await frames(2)
  await join('north', [scene('tower', '', { base: '6,0' })])
  await frames(3)

  expect(first.connection.error).toMatchObject({ code: 'replaced' })
  expect(second.stub.scene('avatars').entities()).toEqual([1000])
  expect(second.connection.scenes.map(({ name }) => name)).toEqual(['avatars', 'chest', 'tower'])
})
