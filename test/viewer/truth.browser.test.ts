// @module-tag external
// Whatever the terminal knows about a scene, the page knows too, and a page never looks live when it is not.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Page } from 'playwright-core'
import { connectPlayer, createIdentity, createPulseServer, dialUrl } from 'scenelink/pulse'
import { connectAsPlayer } from 'scenelink/renderer'
import { beforeEach, expect, onTestFinished, test } from 'vitest'
import { folderWith, scenelink } from '../command.js'
import { scene } from '../worlds.js'
import { eventually, needChromium, openViewer, press, selectEntity, spotsOf, textOf } from './browser.js'
import { hosting, playing, running } from './kernels.js'

beforeEach(needChromium)

/** The panels work without WebGL, and load far sooner. */
const openPanels = (url: string) =>
  openViewer(url, (it) => it.addInitScript('HTMLCanvasElement.prototype.getContext = () => null'))
const statusOf = (page: Page) => () => page.getByRole('status').textContent()
const MANIFEST = { main: 'index.ts' }

const redBoxAt = (name: string, base: string) =>
  scene(
    name,
    `const box = engine.addEntity()
    Transform.create(box, { position: { x: 8, y: 3, z: 8 } })
    ecs.MeshRenderer.setBox(box)
    ecs.Material.setBasicMaterial(box, { diffuseColor: { r: 1, g: 0, b: 0, a: 1 } })
    onInput(({ button, state }) => state === 1 && console.log('button', button))`,
    { base, parcels: [base] },
  )
const seesBox = (page: Page) => async () => (await spotsOf(page, [[255, 0, 0]]))[0] !== null

async function watching(files, args: string[]) {
  const cwd = folderWith(files)
  const command = scenelink(['run', ...args, '--port', '0'], { cwd })
  return { cwd, command, page: await openPanels((await command.printed(/the viewer is at (\S+)/))[1]) }
}

test('a failed load has a card, and a request that came too early says what to do', async () => {
  const { cwd, page } = await watching(
    {
      'gate/scene.json': { ...MANIFEST, scenelink: { share: [{ components: ['core::Transform'] }] } },
      'gate/index.ts': '\nconst = 1',
      'lever/scene.json': MANIFEST,
      'lever/index.ts': `import { requestEntities } from 'scenelink/scene'
        export const main = () => requestEntities({ scene: 'gate', timeoutMs: 500 }).then(() => console.log('linked'))`,
    },
    ['gate', 'lever', '--watch'],
  )
  const attention = textOf(page, 'Needs attention')
  await eventually(attention).toMatch(/not loaded gate nothing of it runs.*index.ts:2:7.*Expected identifier/)
  await eventually(textOf(page, 'Log')).toMatch(/No scene "gate" is loaded.* at .*index.ts:2:/)
  expect(await textOf(page, 'Log')()).not.toMatch('library')

  writeFileSync(join(cwd, 'gate/index.ts'), '')
  await eventually(attention).toMatch('"gate" was not there in time, and runs now')
  await press(page, 'Reload lever')
  await eventually(textOf(page, 'Log')).toMatch('linked')

  writeFileSync(join(cwd, 'gate/index.ts'), 'let let')
  await eventually(attention).toMatch(/not reloaded gate the old code still runs.*index.ts:1:/)
})

test('the page loads and unloads scenes, and says when the kernel is suspended', async () => {
  const files = { 'a/scene.json': MANIFEST, 'a/index.ts': '', 'b/scene.json': MANIFEST, 'b/index.ts': '' }
  const { command, page } = await watching(files, ['a'])
  await page.getByLabel('Load a scene').fill('b')
  await page.keyboard.press('Enter')
  await page.locator('button.scene', { has: page.getByText('a', { exact: true }) }).click()
  await press(page, 'Unload')
  await eventually(() => page.locator('button.scene .name').allTextContents()).toEqual(['avatars', 'b'])

  command.child.kill('SIGSTOP')
  await eventually(statusOf(page)).toBe('not answering')
  command.child.kill('SIGCONT')
  await eventually(statusOf(page)).toBe('running')
})

test('values, long names and players are shown as they are, and each step ticks a slow scene', async () => {
  const name = 'a-scene-with-a-rather-long-name'
  const source = `const entity = engine.addEntity()
    Transform.create(entity, { position: { x: 1234684.5, y: 0.0004, z: 0.1 } })
    showTo(entity, [])
    engine.addSystem(() => { for (const end = Date.now() + 50; Date.now() < end; ); })`
  const { kernel, viewer } = await playing([scene(name, source)])
  const player = await connectAsPlayer(kernel, { identity: createIdentity(), presence: { name: 'Ada' } })
  onTestFinished(player.close)
  await player.pull()
  await player.push(name, Uint8Array.of(1, 2, 3))
  const page = await openPanels(viewer)

  await page.locator('button.scene', { hasText: name }).click()
  await eventually(textOf(page, 'Details')).toMatch(/Ada 0x\w+…\w+ \d+ of \d+ [\d.]+ k?B ?[\d.]+ k?B 1 /)
  expect(await page.locator('.name', { hasText: name }).evaluate((it) => it.scrollWidth > it.clientWidth)).toBe(false)
  await page.locator('button.entity', { hasText: '512' }).click()
  await eventually(textOf(page, 'Details')).toMatch(/Hidden from 0x.*x1234684.5 ?y0.0004 ?z0.1 /)

  await press(page, 'Pause')
  await page.getByRole('button', { name: 'Resume' }).waitFor()
  await kernel.stop()
  const { ticks } = kernel.scenes[1]
  for (const step of [1, 2, 3, 4]) {
    await press(page, 'Step')
    await eventually(() => kernel.scenes[1].ticks).toBe(ticks + step)
  }
})

test('a token with a plus is taken as it is pasted, and another token or one page too many is named', async () => {
  const first = await hosting([], { token: 'a+b', limits: { renderers: 1 } })
  const page = await openPanels(`${first.page}?token=a+b`)
  await eventually(statusOf(page)).toBe('held by its host')
  await eventually(statusOf(await openPanels(`${first.page}?token=a%2Bb`))).toBe('too many pages')

  await first.kernel.close()
  await hosting([], { token: 'other', port: first.port })
  await eventually(statusOf(page)).toBe('wrong token')
})

test('a guest who joins in a pause is told why nothing happens, and keeps the keys after Resume', async () => {
  const { logs, viewer } = await playing([redBoxAt('yard', '0,0')])
  const page = await openViewer(viewer)
  await eventually(seesBox(page)).toBe(true)
  await press(page, 'Pause')
  await press(page, 'Join as a guest')
  await page.getByText('The kernel is paused').waitFor()
  await press(page, 'Resume')
  await page.locator('.label.guest').waitFor({ state: 'attached' })
  for (const key of ['Space', 'w']) await page.keyboard.press(key)

  await eventually(() => logs.filter((line) => line.startsWith('button'))).toEqual(['button 8', 'button 4'])
  expect(await statusOf(page)()).toBe('running')
})

test('after a restart with scenes elsewhere, the stage, the panel and a guest follow', async () => {
  const first = await running([redBoxAt('old', '0,0')])
  const onlooker = await openViewer(first.page)
  const guest = await openViewer(first.page)
  await eventually(seesBox(guest)).toBe(true)
  await press(guest, 'Join as a guest')
  await guest.locator('.label.guest').waitFor({ state: 'attached' })
  await selectEntity(onlooker, 'old', 'Transform')
  await onlooker.locator('canvas').hover()
  await onlooker.mouse.wheel(0, 100)

  await first.kernel.close()
  await running([redBoxAt('new', '90,90')], { port: first.port })
  await eventually(textOf(onlooker, 'Details')).toMatch('Select a scene')
  for (const page of [onlooker, guest]) await eventually(seesBox(page)).toBe(true)
  await guest.locator('.label.guest').waitFor({ state: 'attached' })
})

test('on a phone a guest walks by a tap and jumps by a button, and is seen on an outside Pulse', async () => {
  const { kernel, logs, page: address } = await playing([redBoxAt('yard', '0,0')])
  const identity = createIdentity()
  const pulse = createPulseServer({ listeners: [identity.address], gateways: [identity.address] })
  onTestFinished(() => pulse.close())
  const { udpUrl } = await pulse.listen({ port: 0 })
  await kernel.joinPulse({ server: udpUrl, identity })
  const neighbour = connectPlayer({ dial: dialUrl(udpUrl), position: { x: 8, y: 0, z: 8 } })
  onTestFinished(() => neighbour.close())
  const guestZ = () => [...neighbour.subjects.values()][0]?.state.position.z

  const page = await openViewer(address, undefined, {
    viewport: { width: 390, height: 700 },
    hasTouch: true,
    isMobile: true,
  })
  await eventually(() => page.locator('.label').count()).toBe(2)
  await eventually(guestZ).toBeLessThan(8)
  await page.touchscreen.tap(195, 250)
  await eventually(guestZ).toBeGreaterThan(8)
  await page.getByRole('button', { name: 'Jump' }).tap()
  await eventually(() => logs).toContain('button 8')
})
