// @module-tag external
import { fileURLToPath } from 'node:url'
import type { Page } from 'playwright-core'
import { beforeEach, expect, test } from 'vitest'
import { folderWith, scenelink } from '../command.js'
import { picture } from '../talk/picture.js'
import { HOST_KEY, room } from '../talk/room.js'
import { eventually, needChromium, openViewer, press, setName, spotsOf, textOf } from './browser.js'
import { playing } from './kernels.js'

beforeEach(needChromium)

/** The ground of Chromium's made-up screen. */
const SCREEN_GREEN = [0, 135, 0]
const MAGENTA = [255, 0, 255]

const ROOM = room(
  `import { SHARED_SCREEN } from 'scenelink/scene'; import { sharedText } from 'scenelink/scene/text'
  sharedText(shareEntities({ components: [], texts: ['board'], with: ['@players'] }), 'board')
  // Newcomers stand at random, and so maybe out of each other's sight.
  onChat(({ player, text }) => void actionsFor(player).movePlayerTo({ newRelativePosition: { x: 7 + (text.length % 3), y: 0, z: 6 } }))
  const screen = engine.addEntity()
  Transform.create(screen, { position: { x: 8, y: 4, z: 12 }, scale: { x: 8, y: 4.5, z: 1 } })
  ecs.MeshRenderer.setPlane(screen)
  ecs.Material.setBasicMaterial(screen, { texture: ecs.Material.Texture.Common({ src: SHARED_SCREEN }) })`,
)

/** Runs in a page. It listens to each node that feeds the loudspeakers, counts captures, and never stops sending. */
function eavesdrop() {
  const { connect, disconnect } = AudioNode.prototype
  const taps = new Map()
  AudioNode.prototype.connect = function (to) {
    if (to instanceof AudioDestinationNode)
      taps.set(this, connect.call(this, new AnalyserNode(this.context, { fftSize: 32768 })))
    return connect.call(this, to)
  }
  AudioNode.prototype.disconnect = function () {
    taps.delete(this)
    disconnect.call(this)
  }
  const heardAt = new WeakMap()
  setInterval(() => {
    const samples = new Float32Array(32768)
    for (const tap of taps.values()) {
      tap.getFloatTimeDomainData(samples)
      if (samples.some((sample) => Math.abs(sample) > 0.005)) heardAt.set(tap, tap.context.currentTime)
    }
  }, 200)
  // The made-up microphone beeps once a second.
  window.voices = () => [...taps.values()].filter((tap) => tap.context.currentTime - heardAt.get(tap) < 2.5).length

  window.captures = 0
  const { getUserMedia } = MediaDevices.prototype
  MediaDevices.prototype.getUserMedia = async function () {
    if (++window.captures && window.refuses) throw new DOMException('Permission denied', 'NotAllowedError')
    return getUserMedia.call(this, { audio: { echoCancellation: false, noiseSuppression: false } })
  }
  const { replaceTrack } = RTCRtpSender.prototype
  RTCRtpSender.prototype.replaceTrack = async function (track) {
    if (track) await replaceTrack.call(this, track.clone())
  }
}

const openTab = (page: Page, name: string) => page.getByRole('tab', { name }).click()
const boardOf = (page: Page) => page.getByRole('textbox', { name: 'board' })
const voicesOf = (pages: Page[]) => () => Promise.all(pages.map((page) => page.evaluate(() => window.voices())))

async function say(page: Page, text: string) {
  await page.getByLabel('Message').fill(text)
  await page.keyboard.press('Enter')
}

test('three pages chat, edit one text, and hear and see each other, until a host mutes and kicks', {
  timeout: 400_000,
}, async () => {
  const { page: address } = await playing([ROOM])
  const pages: Page[] = []
  for (const name of ['Hosty', 'Ada', '<i>Bo']) {
    const page = await openViewer(address, async (it) => {
      await it.addInitScript(eavesdrop)
      if (name === 'Hosty') await it.addInitScript((key) => sessionStorage.setItem('scenelink wallet /', key), HOST_KEY)
    })
    await setName(page, name)
    pages.push(page)
  }
  const [host, ada, bo] = pages

  await say(host, 'Hey!')
  await say(ada, '<b>hello</b>')
  await eventually(textOf(bo, 'Chat')).toMatch('hello')
  await say(bo, 'hi')
  for (const page of pages) await eventually(textOf(page, 'Chat')).toMatch(/Ada \w{4} <b>hello<\/b>.*<i>Bo \w{4} hi/)
  await eventually(async () => {
    await press(ada, '🎉')
    return host.locator('.label', { hasText: '🎉Ada' }).count()
  }).toBe(1)

  for (const page of pages) await openTab(page, 'board')
  await Promise.all(pages.map((page, index) => boardOf(page).pressSequentially(`${index}`.repeat(3))))
  const written = () => Promise.all(pages.map((page) => boardOf(page).textContent()))
  await eventually(async () => [...new Set(await written())].map((text) => [...text].sort().join(''))).toEqual([
    '000111222',
  ])
  await host.locator('.caret[data-name="Ada"]').waitFor({ state: 'attached' })
  await ada.keyboard.press('Control+a')
  await ada.keyboard.press('Control+b')
  await eventually(async () => (await bo.locator('.bold').allTextContents()).join('')).toHaveLength(9)

  for (const page of pages) await press(page, 'Join call')
  expect(await Promise.all(pages.map((page) => page.evaluate(() => window.captures)))).toEqual([0, 0, 0])
  for (const page of pages) await press(page, 'Unmute')
  await eventually(voicesOf(pages)).toEqual([2, 2, 2])
  await host.locator('.label.speaking', { hasText: 'Ada' }).waitFor({ state: 'attached' })

  const showsScreen = (page: Page) => async () => (await spotsOf(page, [SCREEN_GREEN], 12))[0] !== null
  expect(await showsScreen(host)()).toBe(false)
  await press(ada, 'Share screen')
  for (const page of [host, bo]) await eventually(showsScreen(page)).toBe(true)

  await openTab(host, 'People')
  const act = (name: string, button: string) =>
    host.locator('.people li', { hasText: name }).getByRole('button', { name: button }).click()
  await act('Ada', 'Mute')
  await eventually(voicesOf(pages)).toEqual([1, 2, 1])
  await eventually(showsScreen(host)).toBe(false)
  await act('<i>Bo', 'Kick')
  await eventually(voicesOf([host, ada])).toEqual([0, 1])
  await bo.getByText('You were removed from').waitFor()
})

test('a refused microphone is said on the page', async () => {
  const page = await openViewer((await playing([room()])).page, (it) => it.addInitScript(eavesdrop))
  await page.evaluate(() => Object.assign(window, { refuses: true }) && undefined)
  await press(page, 'Join call')
  await press(page, 'Unmute')
  await page.getByText('The microphone was refused.').waitFor()
})

test('the meeting room has its board and an uploaded picture after a restart', { timeout: 300_000 }, async () => {
  const meeting = fileURLToPath(new URL('../../scenes/examples/meeting', import.meta.url))
  const data = folderWith()
  async function visit() {
    const command = scenelink(['run', meeting, '--port', '0', '--public-port', '0', '--data', data])
    return { command, page: await openViewer((await command.printed(/players come in at (\S+)/))[1]) }
  }
  const hasPicture = (page: Page) => async () => (await spotsOf(page, [MAGENTA]))[0] !== null

  const first = await visit()
  await openTab(first.page, 'board')
  await boardOf(first.page).pressSequentially('Agenda')
  await first.page
    .locator('[type=file]')
    .setInputFiles({ name: 'a.png', mimeType: 'image/png', buffer: picture(MAGENTA) })
  await eventually(hasPicture(first.page)).toBe(true)
  first.command.child.kill('SIGTERM')
  await first.command.exitCode
  await first.page.close()

  const { page } = await visit()
  await eventually(hasPicture(page)).toBe(true)
  await openTab(page, 'board')
  await eventually(() => boardOf(page).textContent()).toBe('Agenda')
})
