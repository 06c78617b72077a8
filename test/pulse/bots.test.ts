import { startBots } from 'scenelink/pulse'
import { expect, test } from 'vitest'
import { createStage } from './stage.js'

const PARCELS = [
  { x: 10, z: -5 },
  { x: 11, z: -5 },
  { x: 11, z: -4 },
  { x: -100, z: 80 },
]

async function watchBots(count, ms) {
  const { server, clock, random, watch, pass } = createStage()
  const steps = []
  const island = watch({ onMove: ({ address, state }) => steps.push({ address, ...state.position }) })
  const bots = startBots({ dial: server.dial, count, clock, random, parcels: PARCELS })
  await pass(200)
  await bots.ready
  clock.advance(ms)
  return { bots, island, steps, clock }
}

test('bots walk in all their parcels and no others, and emote', async () => {
  const { bots, island, steps, clock } = await watchBots(20, 30_000)

  const parcelOf = ({ x, z }) => `${Math.floor(x / 16)},${Math.floor(z / 16)}`
  const visited = new Set(steps.filter(({ x, z }) => x % 16 && z % 16).map(parcelOf))
  expect(visited).toEqual(new Set(PARCELS.map(({ x, z }) => `${x},${z}`)))
  expect(new Set(steps.map(({ address }) => address))).toEqual(new Set(bots.addresses))
  expect(new Set(island.log.map(([event]) => event))).toEqual(new Set(['join', 'emote', 'emote-stop']))

  bots.close()
  clock.advance(50)
  expect(island.subjects.size).toBe(0)
})

test('one seed gives one run', async () => {
  const [first, second] = [await watchBots(3, 5000), await watchBots(3, 5000)]

  expect(first.steps.length).toBeGreaterThan(100)
  expect(second.steps).toEqual(first.steps)
})

test('bots that cannot all join leave, and say why', async () => {
  const { server, clock, random, pass } = createStage({ maxPeers: 2 })
  const bots = startBots({ dial: server.dial, count: 3, clock, random, parcels: PARCELS })
  await pass(200)

  await expect(bots.ready).rejects.toThrow(/the server is full/)
  expect(server.counters.activePeers).toBe(0)
})
