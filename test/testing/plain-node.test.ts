import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'

const PROGRAM = `
  import { createTestWorld } from 'scenelink/testing'
  const source = \`
    import { shareEntities } from 'scenelink/scene'
    shareEntities({ components: [], channels: ['chat'] }).onMessage('chat', (text) => console.log(text))\`
  const world = await createTestWorld({ scenes: [{ name: 'board', source }] })
  const mirror = await world.requestEntities({ scene: 'board' })
  const sent = mirror.send('chat', 'dös')
  await world.settle()
  console.log(await sent, world.logs.join())
  await world.close()`

// Vitest and bundlers find the named exports of a CommonJS package where Node does not.
test("in plain Node, the host's mirror sends a message", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', PROGRAM])
  expect(stdout).toBe('true [board] dös\n')
})
