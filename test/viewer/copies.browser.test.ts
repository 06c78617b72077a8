// @module-tag external
import { beforeEach, expect, test } from 'vitest'
import { served, TALLY } from '../copies/scenes.js'
import { eventually, needChromium, openViewer, textOf } from './browser.js'
import { playing } from './kernels.js'

beforeEach(needChromium)

test('a player of the play page gets a copy, which the inspector shows beside the server', async () => {
  const { page, viewer } = await playing([served(TALLY)])
  await openViewer(page)
  const inspector = await openViewer(viewer)
  await inspector.locator('button.scene', { hasText: 'game' }).click()

  await eventually(textOf(inspector, 'Details')).toMatch(/Copies 1 difference.*server.*0x.*demo::Tally/)
  expect(await inspector.locator('.copies .odd').allTextContents()).toEqual(['{"count":0}'])
  expect(await inspector.locator('.copies').textContent()).toContain('<b>same</b>')
})
