// @module-tag external
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Page } from 'playwright-core'
import { beforeEach, expect, test } from 'vitest'
import { folderOf } from '../command.js'
import { eventually, needChromium, openViewer, press, spotsOf } from './browser.js'
import { playing } from './kernels.js'
import { uiScene } from './ui-scenes.js'

beforeEach(needChromium)

const uiTexts = (page: Page) => () => page.locator('.ui-text').allTextContents()

/** The left, top, width and height of the entity with this text, from the stage's corner. */
async function boxOf(page: Page, text: string): Promise<number[]> {
  const { x, y, width, height } = await page.getByText(text, { exact: true }).locator('..').boundingBox()
  const stage = await page.locator('canvas').boundingBox()
  return [x - stage.x, y - stage.y, width, height].map(Math.round)
}

test("a UI is laid out by flexbox, with the explorer's defaults, in the order of rightOf", async () => {
  const source = `
    const row = ui(0, { positionType: 1, positionLeft: 20, positionTop: 10, width: 400, height: 100, paddingLeft: 8, borderLeftWidth: 2 })
    const last = label(row, 'last', { width: 25, widthUnit: 2, height: 20, alignSelf: 3 })
    const first = label(row, 'first', { width: 50, marginRight: 10, rightOf: 0 })
    ecs.UiTransform.getMutable(last).rightOf = label(row, 'grown', { flexGrow: 1, maxHeight: 60, rightOf: first })
    label(row, 'not displayed', { width: 100, display: 1, rightOf: last })

    const tight = ui(0, { positionType: 1, positionTop: 200, width: 100, height: 20 })
    label(tight, 'unbreakable_long_word', { width: 150 })
    label(tight, 'rigid', { width: 70, flexShrink: 0 })

    const column = ui(0, { positionType: 1, positionRight: 0, positionTop: 0, width: 100, height: 100, flexDirection: 2, justifyContent: 3, alignItems: 2 })
    label(column, 'low', { width: 40, height: 20 })
    label(column, 'high', { minWidth: 60, flexBasis: 30 })

    const wrapped = ui(0, { positionType: 1, positionTop: 300, width: 100, height: 100, flexWrap: 1, alignContent: 1 })
    label(wrapped, 'one', { width: 60, height: 20 })
    label(wrapped, 'two', { width: 60, height: 20 })`
  const page = await openViewer((await playing([uiScene('layout', source)])).page)

  expect(await boxOf(page, 'first')).toEqual([30, 10, 50, 100])
  expect(await boxOf(page, 'grown')).toEqual([90, 10, 233, 60])
  expect(await boxOf(page, 'last')).toEqual([323, 90, 98, 20])
  expect(await page.getByText('not displayed').isVisible()).toBe(false)
  expect(await boxOf(page, 'unbreakable_long_word')).toEqual([0, 200, 30, 20])
  expect(await boxOf(page, 'low')).toEqual([690, 80, 40, 20])
  expect(await boxOf(page, 'high')).toEqual([680, 0, 60, 30])
  expect(await boxOf(page, 'two')).toEqual([0, 320, 60, 20])
})

test('backgrounds and textures are painted, clipped and stacked, and a missing image is reported', async () => {
  const { source } = uiScene(
    'paint',
    `
    const at = (positionLeft, more) => ({ positionType: 1, positionLeft, positionTop: 100, width: 40, height: 40, ...more })
    const fill = (r, g, b) => ({ UiBackground: { color: { r, g, b, a: 1 }, textureMode: 0, uvs: [] } })
    const image = (src, more) => ({ UiBackground: { texture: { tex: { $case: 'texture', texture: { src } } }, textureMode: 2, uvs: [], ...more } })
    ui(0, at(0, { zIndex: 1 }), fill(1, 0, 0))
    ui(0, at(0), fill(0, 1, 0))
    ui(ui(0, at(50, { overflow: 1 })), at(0), fill(0, 1, 0))
    ui(ui(0, at(50, { opacity: 0 })), at(0), fill(0, 1, 0))
    ui(0, at(100), image('halves.png', { uvs: [0.5, 0, 0.5, 1, 1, 1, 1, 0] }))
    ui(0, at(200), image('halves.png', { uvs: [0, 0, 0, 1, 0.5, 1, 0.5, 0], color: { r: 0, g: 0, b: 1, a: 1 } }))
    ui(0, at(300), image('halves.png', { textureMode: 0, color: { r: 0, g: 1, b: 1, a: 1 }, textureSlices: { top: 0, bottom: 0, left: 0, right: 0.5 } }))
    ui(0, at(400), image('gone.png'))`,
  )
  const folder = folderOf('paint', {
    'scene.json': { main: 'index.ts', scene: { base: '0,0', parcels: ['0,0'] } },
    'index.ts': source,
  })
  const painter = await openViewer('about:blank')
  const png = await painter.evaluate(() => {
    const canvas = Object.assign(document.createElement('canvas'), { width: 16, height: 16 })
    const pen = canvas.getContext('2d')
    Object.assign(pen, { fillStyle: '#ff00ff' }).fillRect(0, 0, 8, 16)
    Object.assign(pen, { fillStyle: '#ffff00' }).fillRect(8, 0, 8, 16)
    return canvas.toDataURL().split(',')[1]
  })
  writeFileSync(join(folder, 'halves.png'), png, 'base64')
  const page = await openViewer((await playing([folder])).page)

  await page
    .getByRole('alert')
    .filter({ hasText: /“gone.png” of a scene's UI cannot be shown/ })
    .waitFor()
  const [red, yellow, blue] = [
    [255, 0, 0],
    [255, 255, 0],
    [0, 0, 255],
  ]
  const middles = async (colours: number[][]) => (await spotsOf(page, colours)).map((it) => it && Math.ceil(it.x))
  const [green, magenta] = [
    [0, 255, 0],
    [255, 0, 255],
  ]
  // The last 8 pixels of the sliced image are green, and its first 32 are blue, as are the 40 of the tinted one.
  const between = expect.closeTo((220 * 40 + 316 * 32) / 72, -1)
  await eventually(() => middles([red, yellow, blue, green, magenta])).toEqual([20, 120, between, 336, null])
})

test('buttons, inputs and dropdowns reach the scene, and typing keeps its caret and walks nobody', async () => {
  const source = `
    const form = ui(0, { flexDirection: 1, width: 200 })
    button(form, 'Ring', () => console.log('rang'))
    const held = label(form, 'Hold', { height: 30 })
    ecs.PointerEvents.create(held, { pointerEvents: [0, 1, 2].map((eventType) => ({ eventType })) })
    const field = ui(form, { height: 30 }, { UiInput: { placeholder: 'Say', disabled: false } })
    const menu = ui(form, { height: 30 }, { UiDropdown: { options: ['tea', 'milk'], acceptEmpty: true, emptyLabel: 'none', disabled: false } })
    const clock = label(form, '0', { height: 30 })

    let [ticks, echoes] = [0, []]
    engine.addSystem(() => {
      ecs.UiText.getMutable(clock).value = 'tick ' + ++ticks
      ecs.UiTransform.getMutable(field).rightOf = ticks % 2 ? held : clock
      ecs.UiTransform.getMutable(menu).rightOf = ticks % 2 ? field : held
    })
    onInput(({ entity, state, value }) => {
      if (entity === held) console.log('held ' + state)
      if (entity === menu) console.log('chose ' + value)
      if (entity === 0) console.log('key')
      if (entity !== field) return
      console.log('typed ' + value)
      ecs.UiInput.getMutable(field).value = echoes.at(-1)
      echoes.push(value)
    })
    ecs.UiInputResult.onChange(field, (result) => result.isSubmit && console.log('sent ' + result.value))`
  const { page: address, logs } = await playing([uiScene('form', source)])
  const page = await openViewer(address)
  const field = page.getByPlaceholder('Say')
  const shownTick = async () => Number((await page.getByText(/^tick/).textContent()).slice(5))

  await press(page, 'Ring')
  await press(page, 'Hold')
  await eventually(() => logs.toSorted()).toEqual(['held 0', 'held 1', 'held 2', 'rang'])

  await field.focus()
  await page.keyboard.type('wad')
  await page.keyboard.press('ArrowLeft')
  await eventually(() => logs).toContain('typed wad')
  await eventually(shownTick).toBeGreaterThan((await shownTick()) + 5)
  await page.keyboard.type('n')
  expect(await field.inputValue()).toBe('wand')
  await page.keyboard.press('Enter')
  await eventually(() => logs).toContain('sent wand')
  expect(await field.inputValue()).toBe('')

  expect(await page.getByRole('combobox').inputValue()).toBe('-1')
  await page.getByRole('combobox').selectOption('milk', { force: true })
  await eventually(() => logs).toContain('chose 1')
  expect(logs).not.toContain('key')
})

test('a UI lets the pointer through to the stage unless it blocks it', async () => {
  const source = `
    const cover = ui(0, { flexGrow: 1, pointerFilter: 1 })
    button(0, 'Open', () => { ecs.UiTransform.getMutable(cover).pointerFilter = 0; label(cover, 'open') })
    onInput(({ entity, state }) => entity === 0 && console.log('stage ' + state))`
  const { page: address, logs } = await playing([uiScene('cover', source)])
  const page = await openViewer(address)
  await page.getByRole('button', { name: 'Open' }).waitFor()

  await page.mouse.click(300, 300)
  await press(page, 'Open')
  await page.getByText('open', { exact: true }).waitFor()
  expect(logs).toEqual([])

  await page.mouse.click(300, 300)
  await eventually(() => logs).toEqual(['stage 1', 'stage 0'])
})

test('whatever a UI says stays text, and rings and endless depth do no harm', async () => {
  const hostile = '<img src=x onerror=alert(1)><marquee>'
  const source = `
    const hostile = ${JSON.stringify(hostile)}
    label(0, hostile, { width: NaN, height: Infinity, flexDirection: 99 })
    ui(0, {}, { UiInput: { placeholder: hostile, value: hostile, disabled: false } })
    ui(0, {}, { UiDropdown: { options: [hostile], acceptEmpty: false, disabled: false } })
    const own = label(0, 'own sibling')
    ecs.UiTransform.getMutable(own).rightOf = own
    const ring = label(0, 'own ancestor')
    ecs.UiTransform.getMutable(ring).parent = ui(ring)
    let deep = 0
    for (let depth = 0; depth < 3000; depth++) deep = ui(deep)`
  const page = await openViewer((await playing([uiScene(hostile, source)])).page)

  await page.getByText('entities deep').waitFor()
  expect(await uiTexts(page)()).toEqual([hostile, 'own sibling'])
  expect(await page.getByPlaceholder(hostile).inputValue()).toBe(hostile)
  expect(await page.locator('option').textContent()).toBe(hostile)
  await page.locator('.summary', { hasText: hostile }).waitFor()
  expect(await page.locator('img, marquee').count()).toBe(0)
})

test('the UI shown is that of the scene in which the player stands, and of portable scenes', async () => {
  const scenes = [
    uiScene('west', `label(0, 'west')`, '40,40'),
    uiScene('east', `label(0, 'east')`, '41,40'),
    uiScene('worn', `label(0, 'worn')`, null),
  ]
  const page = await openViewer((await playing(scenes)).page)
  await eventually(uiTexts(page)).toEqual(['west', 'worn'])

  await page.keyboard.down('KeyD')
  await page.locator('.ui-text', { hasText: 'east' }).waitFor()
  await page.keyboard.up('KeyD')
  expect(await uiTexts(page)()).not.toContain('west')
})
