import { components, createKernel } from 'scenelink'
import { connectRenderer, createRendererStub } from 'scenelink/renderer'
import { expect, onTestFinished, test } from 'vitest'
import { at, createStage } from './stage.js'

const WATCHER = `import { engine, Transform } from '@dcl/ecs'
import { requestEntities } from 'scenelink/scene'
export async function main() {
  const players = await requestEntities({ scene: 'avatars', components: [Transform] })
  engine.addSystem(() => {
    for (const [, { position }] of players.getEntitiesWith(Transform)) console.log(position.x)
  })
}`

test("in real time a mirror has a player's move in the same frame as a renderer", async () => {
  const { clock, dial, listener, join } = createStage()
  const kernel = createKernel({ clock, threads: 0 })
  onTestFinished(() => kernel.close())
  const mirrored = []
  kernel.on('log', ({ text }) => mirrored.push(Number(text)))
  await kernel.load({ name: 'a-watcher', source: WATCHER })
  kernel.joinPulse({ server: dial, identity: listener, area: 'island' })
  const player = join(at(1, 1))
  const stub = createRendererStub(await connectRenderer(kernel))
  kernel.start()

  const frames = []
  for (let frame = 0; frame < 20; frame++) {
    const { ticks } = kernel.scenes.at(-1)
    player.move({ position: at(frame, 1) })
    clock.advance(34)
    await expect.poll(() => kernel.scenes.at(-1).ticks, { interval: 1, timeout: 60_000 }).toBeGreaterThan(ticks)
    await stub.update(0)
    const [[, { position }]] = stub.scene('avatars').getEntitiesWith(components.Transform)
    frames.push({ renderer: position.x, mirror: mirrored.at(-1) })
  }

  const late = frames.slice(10)
  expect(late.map(({ mirror }) => mirror)).toEqual(late.map(({ renderer }) => renderer))
  expect(late.at(-1).mirror).toBeGreaterThan(late[0].mirror)
})
