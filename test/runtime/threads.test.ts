// @module-tag slow
import { createKernel } from 'scenelink'
import { expect, onTestFinished, test } from 'vitest'
import { IN, scene, worldOf } from '../worlds.js'
import { probe } from './probe.js'

const RING = ['a', 'b', 'c']

/** Each scene of the ring moves by chance, by the time, by the next scene and by the players, and writes to the next. */
const member = (name, index) =>
  scene(
    name,
    `const own = engine.addEntity(), guest = engine.addEntity()
    Transform.create(own), Transform.create(guest)
    shareEntities({ components: [Transform], writable: [Transform] })
    export async function main() {
      const next = (await requestEntities({ scene: '${RING[(index + 1) % RING.length]}', mode: 'write' })).getComponent(Transform)
      engine.addSystem((dt) => {
        const { position } = Transform.getMutable(own)
        position.x = (next.get(own).position.x + Math.random() + dt + (Date.now() % 7)) % 16
        position.z = Transform.getOrNull(32)?.position.z ?? 0
        next.getMutable(guest).position.y = position.x
        require('~system/Players').getConnectedPlayers({}).then(({ players }) => console.log(position.x, position.z, players.length))
      })
    }`,
    { base: `${index},0`, scenelink: { tickRate: 30 - 10 * index } },
  )

async function runRing(options, order = (scenes) => scenes) {
  const world = await worldOf(order(RING.map(member)), options)
  const player = await world.join({ position: { x: 8, y: 0, z: 8 } })
  await world.step(10)
  player.move({ x: 9, y: 0, z: 3 })
  await world.step(30)
  return { logs: world.logs, dump: world.renderer.dump() }
}

test('lockstep gives the same result however the scenes are spread, loaded and sandboxed', async () => {
  const expected = await runRing({ threads: 0, trusted: true })
  expect(expected.logs.length).toBeGreaterThan(60)
  expect(expected.dump.c[513]['core::Transform'].position.y).toBeGreaterThan(0)

  expect(await runRing({ threads: 3, trusted: true }, (scenes) => scenes.toReversed())).toEqual(expected)
  expect(await runRing({ threads: 2, ...IN.wasm })).toEqual(expected)
  expect(await runRing(IN.process)).toEqual(expected)
})

test.each([
  [30, 90],
  [20, 60],
  [7, 21],
  [0.5, 2],
])('a scene with the tick rate %d has %i ticks in three seconds, and dt keeps the time', async (tickRate, ticks) => {
  const { world, run, read } = await probe({}, { scenelink: { tickRate } })
  await run('my.update = (dt) => seen.push([dt, performance.now() / 1000])')
  await world.step(90)
  const seen = await read('seen')
  expect(seen).toHaveLength(ticks)
  expect(seen.reduce((sum, [dt]) => sum + dt, 0)).toBeCloseTo(seen.at(-1)[1] - seen[0][1], 2)
})

test('in real time, the kernel and the scenes of other threads go on while one scene is stuck in a tick', async () => {
  const kernel = createKernel({ sandbox: 'wasm', threads: 2, limits: { tickMs: 600_000 } })
  onTestFinished(() => kernel.close())
  await kernel.load({ name: 'stuck', bundle: 'exports.onUpdate = (dt) => { while (dt > 0); }' })
  await kernel.load({ name: 'quick', bundle: 'exports.onUpdate = () => {}' })
  const ticks = () => Object.fromEntries(kernel.scenes.map(({ name, ticks }) => [name, ticks]))

  kernel.start()
  await expect
    .poll(() => ticks().stuck === 1 && Math.min(ticks().quick, ticks().avatars), { timeout: 60_000 })
    .toSatisfy((least) => least > 15)
  expect(kernel.scenes[1]).toMatchObject({ name: 'stuck', status: 'running', ticks: 1 })
})

test('in real time, a slow scene leaves its thread to a neighbour between its ticks', async () => {
  const kernel = createKernel({ sandbox: 'wasm', threads: 1 })
  onTestFinished(() => kernel.close())
  await kernel.load({
    name: 'slow',
    bundle: 'exports.onUpdate = () => { for (const end = Date.now() + 100; Date.now() < end; ); }',
  })
  await kernel.load({ name: 'quick', bundle: 'exports.onUpdate = () => {}' })

  kernel.start()
  const lead = () => kernel.scenes[2].ticks - kernel.scenes[1].ticks
  await expect.poll(lead, { timeout: 60_000 }).toBeGreaterThan(10)
})
