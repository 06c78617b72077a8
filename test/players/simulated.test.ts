// Faults that the simulator has found.

import { createIdentity } from 'scenelink/pulse'
import { connectAsPlayer, createRendererStub } from 'scenelink/renderer'
import { expect, onTestFinished, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'

test("a key that is pressed before a scene's first tick has its player", async () => {
  const source = `
    const heard = []
    onInput(({ player }) => heard.push(['onInput', player]))
    ecs.pointerEventsSystem.onPointerDown({ entity: engine.RootEntity }, () => heard.push(['SDK', actingPlayer()]))
    export const seen = () => heard
  `
  const world = await worldOf([scene('game', source)])
  const player = await connectAsPlayer(world.kernel, { identity: createIdentity() })
  onTestFinished(() => player.close())
  const stub = createRendererStub(player)
  await stub.update(0)

  stub.click('game', 0, { button: 'primary', gesture: 'down' })
  await stub.update(0)
  await world.settle()

  expect(await world.scene('game').call('seen')).toEqual([
    ['onInput', player.address],
    ['SDK', player.address],
  ])
})
