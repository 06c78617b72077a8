// @module-tag external
import { fileURLToPath } from 'node:url'
import { connectPlayer } from 'scenelink/pulse'
import { beforeEach, expect, onTestFinished, test } from 'vitest'
import { scenelink } from '../command.js'
import { scene } from '../worlds.js'
import {
  eventually,
  hoverAt,
  needChromium,
  openViewer,
  placeOf,
  press,
  selectEntity,
  spotsOf,
  textOf,
} from './browser.js'
import { running } from './kernels.js'

beforeEach(needChromium)

const [RED, GREEN, BLUE, MAGENTA] = [
  [255, 0, 0],
  [0, 255, 0],
  [0, 0, 255],
  [255, 0, 255],
]
/** Unlit, so that its pixels have just that colour. */
const BOX = `
  function box([r, g, b], x, y, z, more) {
    const entity = engine.addEntity()
    Transform.create(entity, { position: { x, y, z }, ...more })
    ecs.MeshRenderer.setBox(entity)
    ecs.Material.setBasicMaterial(entity, { diffuseColor: { r, g, b, a: 1 } })
    return entity
  }`
const onParcel = (name: string, source: string) => scene(name, `${BOX}\n${source}`, { base: '0,0', parcels: ['0,0'] })
const example = (name: string) => fileURLToPath(new URL(`../../scenes/examples/${name}`, import.meta.url))

test("at the address that the command prints, a click on the lever opens the other scene's door", async () => {
  const command = scenelink(['run', example('gate'), example('lever'), '--port', '0', '--threads', '0'])
  const [, address] = await command.printed(/the viewer is at (\S+)/)
  const page = await openViewer(address)
  await selectEntity(page, 'gate', 'demo::Door')
  await eventually(textOf(page, 'Details')).toMatch(/demo::Door.*open ?false/)
  const closed = await placeOf(page.locator('.marker', { hasText: 'gate' }))

  await selectEntity(page, 'lever', 'PointerEvents')
  const lever = await hoverAt(page, page.locator('.marker', { hasText: 'lever' }), 'Click: Pull')
  await page.mouse.click(lever.x, lever.y)

  await selectEntity(page, 'gate', 'demo::Door')
  await eventually(textOf(page, 'Details')).toMatch(/demo::Door.*open ?true/)
  await eventually(textOf(page, 'Log')).toContain('The door is open')
  await eventually(async () => (await placeOf(page.locator('.marker', { hasText: 'gate' }))).y).toBeLessThan(
    closed.y - 10,
  )
})

test('meshes, text and models are drawn in their colours, through their parents, with east to the right of west', async () => {
  const source = `
    const west = box([1, 0, 0], 2, 1, 8)
    const east = box([0, 1, 0], 12, 0, 0, { parent: west })
    box([0, 0, 1], 0, 4, 0, { parent: east })
    ecs.VisibilityComponent.create(box([1, 1, 0], 8, 1, 8), { visible: false })
    const sign = engine.addEntity()
    Transform.create(sign, { position: { x: 8, y: 2, z: 4 } })
    ecs.TextShape.create(sign, { text: 'HI', fontSize: 30, textColor: { r: 1, g: 0, b: 1, a: 1 } })

    const model = engine.addEntity()
    Transform.create(model, { position: { x: 2, y: 1, z: 14 } })
    ecs.GltfContainer.create(model, { src: 'models/well.glb' })

    const ring = box([1, 1, 1], 0, 0, 0)
    Transform.getMutable(ring).parent = box([1, 1, 1], 0, 0, 0, { parent: ring })
    box([1, 1, 1], NaN, 0, 0)
    ecs.pointerEventsSystem.onPointerDown({ entity: east, opts: { button: 0 } }, () => engine.removeEntity(west))`
  const page = await openViewer((await running([onParcel('boxes', source)])).page)

  await eventually(() => spotsOf(page, [RED, GREEN, BLUE, MAGENTA])).not.toContain(null)
  const [west, east, above, hidden] = await spotsOf(page, [RED, GREEN, BLUE, [255, 255, 0]])
  expect(east.x).toBeGreaterThan(west.x + 100)
  expect(above.y).toBeLessThan(east.y - 20)
  expect(hidden).toBe(null)

  await selectEntity(page, 'boxes', 'GltfContainer')
  await hoverAt(page, page.locator('.marker'), 'models/well.glb')

  await page.mouse.click(east.x, east.y)
  await eventually(() => spotsOf(page, [RED])).toEqual([null])
})

test('a named avatar moves and leaves, and a guest walks as the PlayerEntity of a scene', async () => {
  const source = `engine.addSystem(() => Transform.get(engine.PlayerEntity).position.x > 10 && console.log('a guest'))`
  const { page: address, pulse, logs } = await running([onParcel('lawn', source)], { token: 'a&b' })
  const page = await openViewer(`${address}?token=a%26b`)
  const player = connectPlayer({ dial: pulse.dial, realm: 'island', position: { x: 2, y: 0, z: 8 } })
  onTestFinished(() => player.close())
  const name = page.locator('.label', { hasText: `Player ${player.address.slice(-4)}` })
  const start = await placeOf(name)

  player.move({ position: { x: 14, y: 0, z: 8 } })
  await eventually(async () => (await placeOf(name)).x).toBeGreaterThan(start.x + 100)

  expect(logs).toEqual([])
  await press(page, 'Join as a guest')
  await page.locator('.label', { hasText: '(you)' }).waitFor({ state: 'attached' })
  await page.keyboard.down('KeyD')
  await eventually(() => [...player.subjects.values()][0]?.state.position.x).toBeGreaterThan(10)
  await page.keyboard.up('KeyD')
  await eventually(() => logs).toContain('a guest')

  await press(page, 'Leave')
  await eventually(() => player.subjects.size).toBe(0)
  player.close()
  await eventually(() => page.locator('.label').count()).toBe(0)
})

test('the page and its guest come back after a restart, with nothing left of the first kernel', async () => {
  const first = await running([onParcel('old', `box([1, 0, 0], 5, 1, 8); console.log('first')`)])
  const page = await openViewer(first.page)
  await press(page, 'Join as a guest')
  await page.locator('.label.guest').waitFor({ state: 'attached' })
  await eventually(() => spotsOf(page, [RED])).not.toContain(null)

  await first.kernel.close()
  await page.getByText('waiting for the kernel').waitFor()
  await running([onParcel('new', `box([0, 1, 0], 11, 1, 8); console.log('second')`)], { port: first.port })

  await eventually(() => spotsOf(page, [RED, GREEN])).toEqual([null, expect.anything()])
  await eventually(textOf(page, 'Log')).toMatch(/every scene \d:\d\d ?new ?second $/)
  await page.locator('.label.guest').waitFor({ state: 'attached' })
})

test('refusals show their reasons, a pause can be stepped, and none of it needs WebGL', async () => {
  const gate = `
    const Clock = engine.defineComponent('demo::Clock', { ticks: Schemas.Int })
    const door = engine.addEntity()
    Transform.create(door)
    Clock.create(door)
    engine.addSystem(() => Clock.getMutable(door).ticks++)
    shareEntities({ components: [Transform, Clock], writable: [Transform], with: ['lever'], guard: () => null })
    shareEntities({ components: [Transform], with: ['thief'], onRequest: () => ({ deny: 'closed for repairs' }) })`
  const lever = `
    requestEntities({ scene: 'gate', mode: 'write' }).then((gate) => gate.getComponent(Transform).getMutable(512).position.x++)
    requestEntities({ scene: 'gaet', timeoutMs: 1e6 })`
  const thief = `requestEntities({ scene: 'gate' }).catch(() => {})`
  const host = await running([scene('gate', gate), scene('lever', lever), scene('thief', thief)])
  const page = await openViewer(host.page, (it) =>
    it.addInitScript('HTMLCanvasElement.prototype.getContext = () => null'),
  )

  await page.getByText('This browser has no WebGL').waitFor()
  await eventually(textOf(page, 'Needs attention')).toMatch(/denied thief asked for gate.*closed for repairs/)
  await eventually(textOf(page, 'Needs attention')).toMatch(
    /lever wrote Transform of 512 in gate.*the guard dropped it/,
  )
  await eventually(textOf(page, 'Needs attention')).toMatch(/waiting lever ← gaet fails in \d+ s No scene "gaet"/)
  await eventually(textOf(page, 'Mirrors')).toMatch(/lever mirrors gate Transform \+1 · write \d+\/s · \d+ B\/s/)

  await selectEntity(page, 'gate', 'demo::Clock')
  await press(page, 'Pause')
  await page.getByRole('button', { name: 'Resume' }).waitFor()
  const shown = async () => Number(/ticks ?(\d+)/.exec(await textOf(page, 'Details')())?.[1])
  await eventually(async () => (await shown()) - host.kernel.scenes[1].ticks).toBe(0)
  const ticks = await shown()
  await press(page, 'Step')
  await press(page, 'Step')
  await eventually(shown).toBe(ticks + 2)
  await press(page, 'Resume')
  await eventually(shown).toBeGreaterThan(ticks + 2)
})

test('whatever a scene says stays text, and a value without end is shown as bytes', async () => {
  const hostile = '<img src=x onerror=alert(1)><marquee>'
  const source = `
    const text = '${hostile}'
    const Note = engine.defineComponent(text, { [text]: Schemas.String })
    const endless = { ...Schemas.Array(Schemas.Map({})), serialize: (_, buffer) => buffer.writeUint32(2 ** 32 - 1) }
    const Endless = engine.defineComponentFromSchema('demo::Endless', endless)
    const entity = box([1, 0, 0], 8, 0.5, 8)
    Note.create(entity, { [text]: text })
    Endless.create(entity, [])
    ecs.TextShape.create(entity, { text })
    ecs.AvatarShape.create(box([0, 0, 1], 2, 0, 8), { id: 'npc', name: text, wearables: [], emotes: [] })
    ecs.pointerEventsSystem.onPointerDown({ entity, opts: { hoverText: text } }, () => {})
    console.log(text)
    requestEntities({ scene: text, timeoutMs: 0 }).catch(() => {})
    requestEntities({ scene: '__proto__', timeoutMs: 0 }).catch(() => {})`
  const page = await openViewer((await running([onParcel(hostile, source)])).page)

  await selectEntity(page, hostile, 'demo::Endless')
  const { x, y } = await placeOf(page.locator('.marker'))
  await page.mouse.move(x, y)

  for (const place of [
    '.scenes',
    '.attention',
    '.log ol',
    '.graph',
    '.component dt',
    '.component dd',
    '.hint',
    '.avatar',
  ])
    await page.locator(place, { hasText: hostile }).first().waitFor({ state: 'attached' })
  expect(await textOf(page, 'Details')()).toContain('ff ff ff ff')
  expect(await page.locator('img, marquee').count()).toBe(0)
})
