import { components } from 'scenelink/testing'
import { expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'

const { InputModifier, MainCamera, Transform } = components

const STAGE = `
  import { triggerEmote } from '~system/RestrictedActions'
  const box = engine.addEntity()
  Transform.create(box, { position: { x: 8, y: 1, z: 8 } })
  ecs.MeshCollider.setBox(box)
  ecs.pointerEventsSystem.onPointerDown({ entity: box }, () => triggerEmote({ predefinedEmote: 'wave' }))
  export const act = (player, name, args) => actionsFor(player)[name](args)
  export const viewOf = (player) => [PlayerCamera, ecs.UiCanvasInformation].map((it) => it.getOrNull(entityOf(player)))
  export function direct(player) {
    ecs.MainCamera.create(entityOf(player), { virtualCameraEntity: box })
    ecs.InputModifier.create(entityOf(player), { mode: ecs.InputModifier.Mode.Standard({ disableJump: true }) })
  }
  export const release = (player) => ecs.MainCamera.deleteFrom(entityOf(player))
`

async function staged() {
  const world = await worldOf([scene('stage', STAGE, { base: '2,0' })])
  const [ada, bob] = [await world.join(), await world.join()]
  await world.step()
  return { world, ada, bob, stage: world.scene('stage') }
}

test('the plain RestrictedActions go to the player whose click is being handled', async () => {
  const { world, ada, bob } = await staged()

  bob.scene('stage').click(512)
  await world.step(2)

  expect(bob.actions).toEqual([{ scene: 'stage', name: 'triggerEmote', args: { predefinedEmote: 'wave' } }])
  expect(ada.actions).toEqual([])
})

test('movePlayerTo moves that player alone', async () => {
  const { world, ada, bob, stage } = await staged()

  const result = await stage.call('act', ada.address, 'movePlayerTo', { newRelativePosition: { x: 2, y: 0, z: 3 } })
  await world.settle()

  const placeOf = ({ entity }) => world.scene('avatars').get(entity, Transform).position
  expect(result).toEqual({ success: true })
  expect([placeOf(ada), placeOf(bob)]).toMatchObject([{ x: expect.closeTo(34, 0) }, { x: expect.closeTo(40, 0) }])
})

test.each([
  ['movePlayerTo', { newRelativePosition: { x: 20, y: 0, z: 3 } }, 40, 'the place is outside the scene'],
  ['openExternalUrl', { url: 'javascript:alert(1)' }, 40, '"url" is wrong'],
  ['copyToClipboard', { text: 'x'.repeat(20_000) }, 40, '"actionBytes" is 16384'],
  ['triggerEmote', { predefinedEmote: 'wave' }, 20, "not in the scene's parcels"],
])('%s fails and says why', async (name, args, x, reason) => {
  const { world, ada, stage } = await staged()
  ada.teleport({ x, y: 0, z: 8 })
  await world.step()

  expect(await stage.call('act', ada.address, name, args)).toEqual({ success: false })
  await world.step()
  expect(ada.actions).toEqual([])
  expect(stage.logs.join()).toContain(reason)
})

test("each player's camera and canvas are components of their entity, which no other player gets", async () => {
  const { world, ada, bob, stage } = await staged()

  ada.setViewpoint({ canvas: { width: 800, height: 600 }, camera: { position: { x: 33, y: 2, z: 4 } } })
  await world.step(2)

  expect(await stage.call('viewOf', ada.address)).toMatchObject([{ position: { x: 1, y: 2, z: 4 } }, { width: 800 }])
  expect(await stage.call('viewOf', bob.address)).toEqual([null, null])
  expect(stage.get(0, components.UiCanvasInformation).width).toBe(1920)
  expect(bob.scene('stage').entities()).toEqual([512])
})

test("MainCamera and InputModifier on a player's entity reach that player alone, where an explorer looks for them", async () => {
  const { world, ada, bob, stage } = await staged()

  await stage.call('direct', ada.address)
  await world.step()
  expect(ada.scene('stage').get(2, MainCamera).virtualCameraEntity).toBe(512)
  expect(ada.scene('stage').has(1, InputModifier)).toBe(true)
  expect(bob.scene('stage').entities()).toEqual([512])

  await stage.call('release', ada.address)
  await world.step()
  expect(ada.scene('stage').has(2, MainCamera)).toBe(false)
})
