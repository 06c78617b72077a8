import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { createTestWorld } from 'scenelink/testing'

test('a click on the switch lights the lamp next door', async (context) => {
  const world = await createTestWorld({ scenes: ['lamp', 'switch'].map((name) => join(import.meta.dirname, name)) })
  context.after(() => world.close())
  await world.settle()
  const [[button]] = world.scene('switch').getEntitiesWith('core::PointerEvents')

  world.scene('switch').click(button)
  await world.settle()

  const [[, power]] = world.scene('lamp').getEntitiesWith('starter::Power')
  assert.deepEqual(power, { on: true })
})
