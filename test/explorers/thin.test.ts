import * as ecs from '@dcl/ecs/dist-cjs'
import { expect, test } from 'vitest'
import { thinScript } from '../../dist/kernel/realm/thin-script.js'
import { ExplorerEntities } from '../../scenes/thin/explorer-entities.js'
import { exploring, hosted, hosting } from './thin.js'

const CANVAS = { width: 800, height: 600, devicePixelRatio: 1 }
const total = (frames) => frames.reduce((sum, { length }) => sum + length, 0)

async function inHall(source = '', options = {}) {
  const made = await hosting([hosted('hall', source)], options)
  return { ...made, hall: made.world.scene('hall'), ada: await made.enter('hall') }
}

test('the script is under 30 KB, for a scene of 64 parcels', () => {
  const parcels = Array.from({ length: 64 }, (_, at) => ({ x: -100 - (at % 8), z: -100 - (at >> 3) }))
  const origin = { x: -1600, y: 0, z: -1600 }
  const script = thinScript({ url: 'wss://example.org/game', scene: 'hall', origin, parcels, drawsPlayers: true })
  expect(Buffer.byteLength(script)).toBeLessThan(30_000)
})

test('the explorer follows what the scene creates, changes and removes', async () => {
  const { hall, ada, until } = await inHall()
  const second = await hall.call('sign', 'second')
  await hall.call('write', 512, 'changed')
  await until(ada.texts).toEqual(['changed', 'second'])

  await hall.call('remove', second)
  await until(ada.texts).toEqual(['changed'])
  await hall.call('sign', 'third')
  await until(ada.texts).toEqual(['changed', 'third'])
  expect(ada.logs).toEqual([])
})

test('a click, a key, typed text and a choice arrive with the wallet, also after a reload', async () => {
  const { hall, ada, until } = await inHall(`
    const heard = []
    export const hear = () => heard
    ecs.MeshCollider.setBox(first)
    ecs.pointerEventsSystem.onPointerDown({ entity: first, opts: { button: 0 } }, () => heard.push(['click', actingPlayer()]))
    const [field, list] = [engine.addEntity(), engine.addEntity()]
    ecs.UiInput.create(field, { placeholder: '', disabled: false })
    ecs.UiDropdown.create(list, { options: ['a', 'b'], acceptEmpty: false, disabled: false })
    ecs.UiInputResult.onChange(field, (result) => heard.push([result.value, actingPlayer()]))
    ecs.UiDropdownResult.onChange(list, (result) => heard.push([result.value, actingPlayer()]))
    engine.addSystem(() => ecs.inputSystem.isTriggered(1, 1) && heard.push(['key']))
  `)
  const before = ada.find('hello')
  await hall.reload()
  await until(() => ada.find('hello')).not.toBe(before)

  ada.press(ada.find('hello'))
  ada.press(0, 1)
  ada.component('UiInputResult').create(ada.all('UiInput')[0][0], { value: 'héllo 🙂', isSubmit: true })
  ada.component('UiDropdownResult').create(ada.all('UiDropdown')[0][0], { value: 1 })
  const { address } = ada
  const expected = [['click', address], ['key'], ['héllo 🙂', address], [1, address]]
  await until(() => hall.call('hear')).toEqual(expect.arrayContaining(expected))
  expect(await hall.call('hear')).toHaveLength(4)
})

test('after a reload, every entity id inside a value names the new entity', async () => {
  const { hall, ada, until } = await inHall(`
    const video = { tex: { $case: 'videoTexture', videoTexture: { videoPlayerEntity: first } } }
    const pbr = { texture: video, alphaTexture: video, emissiveTexture: video, bumpTexture: video, metallic: 0.5 }
    const unlit = { material: { $case: 'unlit', unlit: { texture: video, alphaTexture: video } } }
    const child = sign('child', { parent: first })
    ecs.Material.create(child, { material: { $case: 'pbr', pbr } })
    ecs.GltfNodeModifiers.create(child, { modifiers: [{ path: 'a', material: unlit }, { path: 'b', material: unlit }] })
    ecs.UiTransform.create(child, { ...ecs.UiTransform.schema.create(), parent: first, rightOf: first })
    ecs.UiBackground.create(child, { texture: video, textureMode: 0, uvs: [0.5] })
    ecs.Raycast.create(child, { maxDistance: 1, queryType: 0, direction: { $case: 'targetEntity', targetEntity: first } })
    ecs.VirtualCamera.create(child, { lookAtEntity: first })
    ecs.LightSource.create(child, { shadowMaskTexture: video })
    ecs.Billboard.create(child, { targetEntity: first })
    ecs.TouchScreenControls.create(engine.RootEntity, { touchInputs: [{ inputAction: 0, hide: false, icon: video }], hideJoystick: false, hideCrosshair: false })
    ecs.MainCamera.createOrReplace(engine.CameraEntity, { virtualCameraEntity: first })
  `)
  const before = ada.find('hello')
  await hall.reload()
  await until(() => ada.find('hello')).not.toBe(before)

  const named = []
  function note(key, value) {
    if (/Entity$|^parent$|^rightOf$/.test(key)) named.push(value)
    return value
  }
  for (const entity of [0, 2, ada.find('child')])
    for (const component of ada.engine.componentsIter())
      if (component.has(entity)) JSON.stringify(component.get(entity), note)
  expect(named).toEqual(Array(18).fill(ada.find('hello')))
  expect(ada.component('Material').get(ada.find('child')).material.pbr.metallic).toBe(0.5)
})

test('what the old scene set on the root and the camera is gone after a reload', async () => {
  const { hall, ada, until } = await inHall()
  await hall.call('put', 0, 'SkyboxTime', { fixedTime: 100 })
  await hall.call('put', 2, 'MainCamera', { virtualCameraEntity: 512 })
  const set = () => [ada.all('SkyboxTime').length, ada.all('MainCamera').length]
  await until(set).toEqual([1, 1])

  await hall.reload()
  await until(set).toEqual([0, 0])
  await hall.call('put', 0, 'SkyboxTime', { fixedTime: 5 })
  await until(() => ada.all('SkyboxTime')).toEqual([[0, { fixedTime: 5 }]])
})

test('entity ids do not run out, and none comes twice', () => {
  const entities = new ExplorerEntities()
  const given = new Set()
  for (let reset = 0; reset < 40; reset++) {
    const scene = Array.from({ length: 5000 }, () => entities.add())
    for (const entity of scene) entities.remove(entity)
    for (const entity of scene) given.add(entity)
  }
  expect(given.size).toBe(200_000)
  expect([...given].filter((entity) => ecs.EntityUtils.fromEntityId(entity)[0] < 512)).toEqual([])
})

test('the scene moves an entity that the explorer has been moving', async () => {
  const { hall, ada, until, frame } = await inHall()
  const position = () => ada.component('Transform').get(ada.find('hello')).position
  for (let step = 0; step < 20; step++) {
    ada.component('Transform').getMutable(ada.find('hello')).position.y = step
    await frame()
  }
  await hall.call('put', 512, 'Transform', { position: { x: 1, y: 2, z: 3 } })
  await until(position).toEqual({ x: 1, y: 2, z: 3 })
})

test('the pose is in world metres, and the scene learns the canvas and the camera again after a reload', async () => {
  const source = `export const screen = (player) => [
    ecs.UiCanvasInformation.getOrNull(entityOf(player))?.width, PlayerCamera.getOrNull(entityOf(player))?.position.y]`
  const { world, enter, until, players } = await hosting([hosted('hall', source, '-2,3')])
  const hall = world.scene('hall')
  const ada = await enter('hall', { base: '-2,3' })
  ada.component('UiCanvasInformation').create(0, CANVAS)
  ada.component('Transform').create(2, { position: { x: 8, y: 2, z: 5 } })
  ada.moveTo({ x: 4, y: 1, z: 2 }, { x: 0, y: Math.SQRT1_2, z: 0, w: Math.SQRT1_2 })
  const avatar = () => world.scene('avatars').getEntitiesWith('core::Transform')[0][1]
  await until(avatar).toMatchObject({
    position: { x: -28, y: 1, z: 50 },
    rotation: { y: expect.closeTo(Math.SQRT1_2) },
  })
  await until(() => hall.call('screen', ada.address)).toEqual([800, 2])

  await hall.reload()
  await until(() => hall.call('screen', ada.address)).toEqual([800, 2])
  expect(players()).toHaveLength(1)
})

test('an idle player costs under 100 bytes a second each way, whatever the explorer repeats', async () => {
  const { ada, frames, seconds } = await inHall()
  async function idle(count: number, pass) {
    for (let frame = 0; frame < count; frame++) {
      const jitter = (frame % 2) / 1000
      ada.moveTo({ x: 8, y: jitter, z: 8 })
      ada.component('Transform').createOrReplace(2, { position: { x: 8, y: 2 + jitter, z: 8 } })
      ada.component('EngineInfo').createOrReplace(0, { frameNumber: frame, totalRuntime: frame, tickNumber: frame })
      ada.component('UiCanvasInformation').createOrReplace(0, CANVAS)
      ada.component('CameraMode').createOrReplace(2, { mode: 1 })
      ada.component('PointerLock').createOrReplace(2, { isPointerLocked: true })
      ada.component('RaycastResult').createOrReplace(ada.find('hello'), { hits: [], tickNumber: frame })
      await pass(1)
    }
  }
  await idle(20, frames)
  const { sent, received } = ada.traffic
  const [sentBefore, receivedBefore] = [sent.length, received.length]

  await idle(30, frames)
  await idle(11, seconds)
  expect(total(sent.slice(sentBefore)) / 12).toBeLessThan(100)
  expect(total(received.slice(receivedBefore)) / 12).toBeLessThan(100)
  expect(new Set(ada.requests(sentBefore).map(({ $case }) => $case))).toEqual(new Set(['wait']))
})

test('a state of many megabytes arrives in frames and calls that explorers take', async () => {
  const { ada, until } = await inHall(`for (let at = 0; at < 300; at++) sign(at + 'x'.repeat(10_000))`)
  await until(() => ada.texts().length).toBe(301)
  expect(total(ada.traffic.received)).toBeGreaterThan(3e6)
  expect(Math.max(...ada.calls.map(({ bytes }) => bytes))).toBeLessThan(1.1e6)
})

test('after a lost socket it says so, keeps the scene, and catches up', async () => {
  const { hall, ada, until, players } = await inHall()
  const [[entity]] = players()
  ada.cut()
  await until(ada.notice).toMatch(/^Not connected\. .* out of reach\. Trying again\.$/)
  expect(ada.texts()).toEqual([ada.notice(), 'hello'])

  await hall.call('write', 512, 'meanwhile')
  await until(ada.texts).toEqual(['meanwhile'])
  expect([ada.notice(), players()[0][0]]).toEqual([undefined, entity])
})

test('it waits for a kernel that is not there yet, and follows its restart', async () => {
  const gone = await hosting([])
  await gone.world.close()
  let world: typeof gone.world | undefined
  const { start, until } = exploring(gone.port.url, async () => world?.step())
  const ada = await start('hall')
  await until(ada.notice).toContain('out of reach')

  for (const text of ['first run', 'second run']) {
    ;({ world } = await hosting([hosted('hall', `write(first, '${text}')`)], {}, { port: gone.port.port }))
    await until(ada.texts).toEqual([text])
    const closing = world.close()
    world = undefined
    await closing
    await until(ada.notice).toContain('Not connected')
  }
})

test('a kicked player is told why, and is let back in when the kick ends', async () => {
  const { hall, ada, until } = await inHall('', { limits: { kickMs: 3000 } })
  await hall.call('kick', ada.address, 'No <b>shoes')
  await until(ada.texts).toEqual(['The scene has put you out for 3 s. No ‹b>shoes'])
  await until(ada.texts).toEqual(['hello'])
})

test.each([true, false])('it says that the scene has been unloaded, with drawsPlayers %s', async (drawsPlayers) => {
  const { world, enter, until } = await hosting([hosted('hall')])
  const ada = await enter('hall', { drawsPlayers })
  await world.kernel.unload('hall')
  await until(ada.notice).toContain('does not run this scene')

  await world.kernel.load(hosted('hall', `write(first, 'back')`))
  await until(ada.texts).toEqual(['back'])
})

test('it says that the scene has stopped', async () => {
  const { world, ada, until } = await inHall('', { allowErrors: true })
  await expect(world.kernel.reload('hall', hosted('hall', `throw new Error('a typo')`))).rejects.toThrow('a typo')
  await until(ada.notice).toBe('The scene has stopped on its server.')

  await world.kernel.reload('hall', hosted('hall'))
  await until(ada.texts).toEqual(['hello'])
})

test('an action reaches its player, and one that the explorer lacks is reported', async () => {
  const { hall, ada, enter, until } = await inHall()
  const bob = await enter('hall')
  const move = { newRelativePosition: { x: 1, y: 2, z: 3 } }
  await hall.call('act', ada.address, 'copyToClipboard', { text: 'a' })
  await hall.call('act', ada.address, 'movePlayerTo', move)
  await until(() => ada.actions).toEqual([['movePlayerTo', move]])
  expect([ada.logs, bob.actions]).toEqual([['scenelink: This explorer has no action copyToClipboard.'], []])
})
