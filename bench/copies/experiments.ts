import assert from 'node:assert/strict'
import { createTestWorld } from 'scenelink/testing'
import { cpuOf, type Experiment, privateMb } from '../trials.js'

const COUNT = 5
const WARM_UP = 600
const TICKS = 100

/** It moves 100 entities, and calls its room on every tick as the SDK does. One message a tick goes to all others. */
const source = `
import { engine, MeshRenderer, Transform } from '@dcl/sdk/ecs'
const { sendBinary } = require('~system/CommunicationsController')
const all = Array.from({ length: 100 }, () => engine.addEntity())
let count = 0
for (const entity of all) (Transform.create(entity), MeshRenderer.setBox(entity))
engine.addSystem(() => { for (const entity of all) Transform.getMutable(entity).position.x++ })
export async function onUpdate() {
  count += (await sendBinary({ data: [], peerData: [{ data: [new Uint8Array(100)], address: [] }] })).data.length
}
export const heard = () => count`

/** Five players, with one scene that runs for each, or with five scenes that run once and each have one player near. */
export async function five(perPlayer: boolean, measure: 'cpu' | 'memory'): Promise<Experiment> {
  const world = await createTestWorld({ perPlayer })
  const parcelOf = (index: number): number => (perPlayer ? 0 : 10 * index)
  const players = []
  for (let index = 0; index < COUNT; index++)
    players.push(await world.join({ position: { x: 16 * parcelOf(index) + 8, y: 0, z: 8 } }))
  await world.step(WARM_UP)
  const before = privateMb()
  for (let index = 0; index < (perPlayer ? 1 : COUNT); index++)
    await world.load({ name: `scene-${index}`, source, base: `${parcelOf(index)},0` })
  await world.step(WARM_UP)
  const copy = players[0]?.scene('scene-0')
  return {
    sample: async () =>
      measure === 'cpu' ? cpuOf(() => world.step(TICKS), TICKS * COUNT) : (privateMb() - before) / COUNT,
    async finish() {
      if (perPlayer) assert.ok((await copy?.call('heard')) > (COUNT - 1) * (WARM_UP - 10))
      await world.close()
    },
  }
}
