import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { type Browser, chromium, type Locator, type Page } from 'playwright-core'
import { expect, onTestFinished } from 'vitest'
import { need } from '../shared-folder.js'

const NAMES = ['chromium', 'chromium-browser', 'google-chrome']
const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)))
export const executablePath = process.env.SCENELINK_CHROMIUM ?? onPath.find(existsSync) ?? ''
const MISSING =
  "the viewer's tests need Chromium. Install it (on Debian: apt-get install chromium), or set SCENELINK_CHROMIUM to its path."
/** Only a guard against hangs. */
const PATIENCE_MS = 90_000

let browser: Promise<Browser> | undefined

/** One for each test, so that none inherits another's storage or load. */
function testsBrowser(): Promise<Browser> {
  if (browser) return browser
  const args = [
    '--disable-quic',
    '--use-angle=swiftshader',
    '--enable-unsafe-swiftshader',
    '--disable-accelerated-2d-canvas',
  ]
  // A made-up microphone beeps, and a made-up screen is green.
  args.push('--use-fake-device-for-media-stream', '--use-fake-ui-for-media-stream', '--mute-audio')
  // Otherwise calls would look for their peers' addresses by multicast.
  args.push('--allow-loopback-in-peer-connection', '--disable-features=WebRtcHideLocalIpsWithMdns')
  const launched = chromium.launch({ executablePath, args })
  browser = launched
  onTestFinished(async () => {
    browser = undefined
    await (await launched).close()
  })
  return launched
}

export function needChromium(context): void {
  need(context, existsSync(executablePath), MISSING)
}

/** Opens the viewer or the play page, small since WebGL runs in software. An exception, a broken policy or a second request fails the test. */
export async function openViewer(url: string, prepare = (_page: Page): unknown => {}, device = {}): Promise<Page> {
  const page = await (await testsBrowser()).newPage({
    viewport: { width: 760, height: 560 },
    reducedMotion: 'reduce',
    ...device,
  })
  page.setDefaultTimeout(PATIENCE_MS)
  const faults: string[] = []
  page.on('pageerror', (error) => faults.push(error.stack))
  page.on(
    'request',
    (request) =>
      request.url() !== url && !/^(blob|data):/.test(request.url()) && faults.push(`it asked for ${request.url()}`),
  )
  page.on('console', (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()))
  onTestFinished(async () => {
    await page.close()
    expect(faults).toEqual([])
  })
  await prepare(page)
  await page.goto(url)
  return page
}

export const eventually = <T>(read: () => T) => expect.poll(read, { timeout: PATIENCE_MS })

export const textOf = (page: Page, panel: string) => async () =>
  (await page.getByRole('region', { name: panel }).textContent()).replace(/\s+/g, ' ')

export const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click()

export async function setName(page: Page, name: string): Promise<void> {
  await page.getByLabel('Your name').fill(name)
  await page.keyboard.press('Enter')
}

/** Through the inspector's lists, as a user would. */
export async function selectEntity(page: Page, scene: string, component: string): Promise<void> {
  await page.locator('button.scene', { hasText: scene }).click()
  await page.locator('button.entity', { hasText: component }).first().click()
}

/** The point of the page that a label on the stage is pinned to. */
export function placeOf(label: Locator): Promise<{ x: number; y: number }> {
  return label.evaluate((element) => {
    const { x, y } = element.getBoundingClientRect()
    return { x, y }
  })
}

/** Moves the mouse to a label until the hint there has this text, since the stage may still be catching up. */
export async function hoverAt(page: Page, label: Locator, hint: string): Promise<{ x: number; y: number }> {
  let place = { x: 0, y: 0 }
  await eventually(async () => {
    place = await placeOf(label)
    await page.mouse.move(place.x + 1, place.y)
    await page.mouse.move(place.x, place.y)
    return page.locator('.hint', { hasText: hint }).isVisible()
  }).toBe(true)
  return place
}

/** For each colour, the middle of the stage's pixels that are near it, or null if there are none. */
export async function spotsOf(page: Page, colours: number[][], tolerance = 3) {
  const clip = await page.locator('canvas').boundingBox()
  const png = [...(await page.screenshot({ clip }))]
  return page.evaluate(
    async ({ png, colours, tolerance, clip }) => {
      const image = await createImageBitmap(new Blob([new Uint8Array(png)]))
      const pen = new OffscreenCanvas(image.width, image.height).getContext('2d')
      pen.drawImage(image, 0, 0)
      const { data, width } = pen.getImageData(0, 0, image.width, image.height)
      return colours.map((colour) => {
        let [x, y, count] = [0, 0, 0]
        for (let pixel = 0; pixel < data.length / 4; pixel++) {
          if (colour.some((value, channel) => Math.abs(data[pixel * 4 + channel] - value) > tolerance)) continue
          x += pixel % width
          y += Math.floor(pixel / width)
          count++
        }
        return count > 0 ? { x: clip.x + x / count, y: clip.y + y / count } : null
      })
    },
    { png, colours, tolerance, clip },
  )
}
