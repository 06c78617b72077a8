// @module-tag external
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import type { Page } from 'playwright-core'
import { createIdentity } from 'scenelink/pulse'
import { connectAsPlayer } from 'scenelink/renderer'
import { beforeEach, expect, onTestFinished, test } from 'vitest'
import { scenelink } from '../command.js'
import { eventually, needChromium, openViewer, press, setName, spotsOf } from './browser.js'
import { playing } from './kernels.js'
import { uiScene } from './ui-scenes.js'

beforeEach(needChromium)

const RED = [255, 0, 0]
const RED_BOX = `
  const box = engine.addEntity()
  Transform.create(box, { position: { x: 8, y: 3, z: 8 } })
  ecs.MeshRenderer.setBox(box)
  ecs.MeshCollider.setBox(box)
  ecs.Material.setBasicMaterial(box, { diffuseColor: { r: 1, g: 0, b: 0, a: 1 } })`
const WHO_AM_I = `button(0, 'Who', (player) => console.log(player))`

const statusOf = (page: Page) => () => page.getByRole('status').textContent()
const labelsOf = (page: Page) => async () => (await page.locator('.label').allTextContents()).sort()

test('two pages play the example against each other, and each sees only their own hand', async () => {
  const cards = fileURLToPath(new URL('../../scenes/examples/cards', import.meta.url))
  const command = scenelink(['run', cards, '--port', '0', '--public-port', '0'])
  const [, address] = await command.printed(/players come in at (\S+)/)
  const pages = { Ada: await openViewer(address), Bo: await openViewer(address) }
  const { Ada, Bo } = pages
  const handOf = async (page: Page) =>
    (await page.getByRole('button', { name: /^Play/ }).allTextContents()).map((text) => Number(text.slice(5)))
  const sees = (page: Page, text: string) => page.getByText(text, { exact: true }).waitFor()

  for (const [name, page] of Object.entries(pages)) {
    await setName(page, name)
    await press(page, 'Sit down')
  }
  await eventually(labelsOf(Ada)).toEqual(['Ada (you)', 'Bo'])
  await press(Bo, 'Deal')
  for (const page of [Ada, Bo]) await eventually(() => handOf(page)).toHaveLength(3)
  const hands = { Ada: await handOf(Ada), Bo: await handOf(Bo) }
  expect(new Set([...hands.Ada, ...hands.Bo]).size).toBe(6)

  const scores = { Ada: 0, Bo: 0 }
  for (const trick of [0, 1, 2]) {
    await press(Ada, `Play ${hands.Ada[trick]}`)
    await sees(Ada, `You played ${hands.Ada[trick]}`)
    await sees(Bo, `Ada: ${scores.Ada} (played)`)
    expect(await Bo.getByText('You played').count()).toBe(0)
    await press(Bo, `Play ${hands.Bo[trick]}`)

    const winner = hands.Ada[trick] > hands.Bo[trick] ? 'Ada' : 'Bo'
    scores[winner]++
    for (const [name, page] of Object.entries(pages)) {
      await sees(page, `${winner} wins the trick with ${hands[winner][trick]}`)
      await sees(page, `Your score: ${scores[name]}`)
    }
  }
})

test('what is hidden leaves the stage and the UI, and comes back when it is shown', async () => {
  const source = `${RED_BOX}
    const secret = label(0, 'secret')
    label(secret, 'inner')
    const show = (players) => [box, secret].forEach((entity) => showTo(entity, players))
    button(0, 'Hide', () => show([]))
    button(0, 'Mine', (player) => show([player]))`
  const { page: address, viewer } = await playing([uiScene('vault', source)])
  const page = await openViewer(address)
  const guest = await openViewer(viewer)
  const view = (it: Page) => async () => ({
    box: (await spotsOf(it, [RED]))[0] !== null,
    texts: await it.getByText(/^(secret|inner)$/).count(),
  })
  await press(guest, 'Join as a guest')
  for (const it of [page, guest]) await eventually(view(it)).toEqual({ box: true, texts: 2 })

  await press(guest, 'Hide')
  for (const it of [page, guest]) await eventually(view(it)).toEqual({ box: false, texts: 0 })

  await press(page, 'Mine')
  await eventually(view(page)).toEqual({ box: true, texts: 2 })
  expect(await view(guest)()).toEqual({ box: false, texts: 0 })

  await press(guest, 'Leave')
  await eventually(view(guest)).toEqual({ box: true, texts: 0 })
})

test('a player clicks, presses keys, walks to a click, reports a canvas, and is told of a refusal', async () => {
  const source = `${RED_BOX}
    ecs.pointerEventsSystem.onPointerDown({ entity: box, opts: { button: 0 } }, () => {
      Transform.getMutable(box).position = { x: 8, y: 1, z: 13 }
      ecs.PointerEvents.getMutable(box).pointerEvents[0].eventInfo.maxDistance = 0.1
      label(0, 'moved')
    })
    let me
    onInput(({ player, entity, button, state }) => {
      me = entityOf(player)
      if (entity === 0) console.log('key ' + button + ' ' + state)
      if (entity === 0 && PlayerCamera.has(me)) console.log('canvas ' + ecs.UiCanvasInformation.get(me).width)
    })
    engine.addSystem(() => me && Transform.get(me).position.x > 12 && console.log('east'))`
  const { page: address, logs } = await playing([uiScene('yard', source)])
  const page = await openViewer(address)
  const boxAt = async () => (await spotsOf(page, [RED]))[0]
  await eventually(boxAt).not.toBe(null)

  const near = await boxAt()
  await page.mouse.click(near.x, near.y)
  await page.getByText('moved').waitFor()
  await eventually(boxAt).not.toEqual(near)
  const far = await boxAt()
  await page.mouse.click(far.x, far.y)
  await page.getByText(/Your input was refused: the player is \d+ m from the entity/).waitFor()

  await page.keyboard.press('KeyE')
  await eventually(() => logs).toEqual(['key 1 1', 'canvas 760', 'key 1 0', 'canvas 760'])
  await page.mouse.click(750, 300)
  await eventually(() => logs).toContain('east')
})

test("a tab keeps its wallet, name and colour across a reload, and another's presence is checked", async () => {
  const { page: address, players, logs } = await playing([uiScene('hall', WHO_AM_I)])
  const page = await openViewer(address)
  await setName(page, '<b>Ada</b>')
  await page.getByLabel('Your colour').fill('#00ff00')
  await press(page, 'Who')
  await eventually(() => logs).toHaveLength(1)

  await page.reload()
  await press(page, 'Who')
  await eventually(() => logs).toEqual([logs[0], logs[0]])
  await eventually(labelsOf(page)).toEqual(['<b>Ada</b> (you)'])
  expect(await page.locator('.label i').evaluate(({ style }) => style.background)).toBe('rgb(0, 255, 0)')

  const presence = { name: { length: 1 }, colour: 'red; position: fixed' }
  const other = await connectAsPlayer(players.url, { identity: createIdentity(), presence })
  onTestFinished(() => other.close())
  await eventually(labelsOf(page)).toContain(`Player ${other.address.slice(-4)}`)
  expect(await page.locator('.label i').count()).toBe(1)
  other.setPresence({ name: `\u202e${'x'.repeat(500)}` })
  await eventually(labelsOf(page)).toContain('x'.repeat(24))
})

test('a link and the clipboard wait for consent, what cannot be done is said, and a kick has its reason', async () => {
  const source = `
    button(0, 'Link', (player) => actionsFor(player).openExternalUrl({ url: 'https://site.example/a' }))
    button(0, 'Code', (player) => actionsFor(player).copyToClipboard({ text: 'sesame' }))
    button(0, 'Wave', (player) => actionsFor(player).triggerEmote({ predefinedEmote: 'wave' }))
    button(0, 'Rude', (player) => kick(player, '<i>No</i> shouting'))
    ecs.UiTransform.getMutable(label(0, 'cover')).zIndex = 2e9`
  const spy = `
    window.done = []
    window.open = (url) => done.push(url)
    navigator.clipboard.writeText = async (text) => done.push(text)`
  const page = await openViewer((await playing([uiScene('club', source)])).page, (it) => it.addInitScript(spy))
  const dialog = page.getByRole('alertdialog')

  await press(page, 'Link')
  await dialog.getByText('https://site.example/a').waitFor()
  await press(page, 'No')
  await press(page, 'Code')
  await dialog.getByText('sesame').waitFor()
  expect(await page.evaluate('done')).toEqual([])
  await press(page, 'Copy')
  await press(page, 'Link')
  await press(page, 'Open')
  expect(await page.evaluate('done')).toEqual(['sesame', 'https://site.example/a'])

  await press(page, 'Wave')
  await page.getByText('triggerEmote(), which this page cannot do').waitFor()

  await page.getByRole('button', { name: 'Rude' }).press('Enter')
  await eventually(() => dialog.innerText()).toMatch(/removed from “club”\s+<i>No<\/i> shouting\s+.* 5 minutes, until/)
  await eventually(() => page.locator('.ui-widget').count()).toBe(0)
})

test('the page says when it is not connected, comes back by itself, and stays out once it is replaced', async () => {
  const { kernel, page: address, players, logs } = await playing([uiScene('hall', WHO_AM_I)])
  const page = await openViewer(address)
  await eventually(statusOf(page)).toBe('live')

  await players.close()
  await page.getByText('Not connected').waitFor()
  expect(await statusOf(page)()).toBe('reconnecting')
  expect(await page.locator('.scene-ui').getAttribute('inert')).toBe('')
  await kernel.listenForPlayers({ port: players.port })
  await eventually(statusOf(page)).toBe('live')

  const privateKey = await page.evaluate(() => sessionStorage.getItem('scenelink wallet /'))
  const rival = await connectAsPlayer(players.url, { identity: createIdentity({ privateKey }) })
  onTestFinished(() => rival.close())
  await page.getByText('This wallet has logged in somewhere else.').waitFor()
  expect(await statusOf(page)()).toBe('disconnected')

  await press(page, 'Join as a new guest')
  await press(page, 'Who')
  await eventually(() => logs).toEqual([expect.not.stringContaining(rival.address)])
})

test('behind a proxy the page dials its own path, and it starts at the parcel that its address names', async () => {
  const { page: address } = await playing([uiScene('home', ''), uiScene('far', `label(0, 'far away')`, '-50,60')])
  const body = await fetch(address).then((response) => response.text())
  const proxied = `${address}games/cards/`
  let dialled: Promise<{ url(): string }[]>
  await openViewer(proxied, (page) => {
    dialled = once(page as never, 'websocket')
    return page.route(proxied, (route) => route.fulfill({ body, contentType: 'text/html' }))
  })
  expect((await dialled)[0].url()).toBe(`${proxied.replace('http', 'ws')}play`)

  const page = await openViewer(`${address}?position=-50,60`)
  await page.getByText('far away').waitFor()
})
