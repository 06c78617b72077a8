// A bundle carries the library that it was built with. These two have that of the first release, and must keep working.
import { join } from 'node:path'
import { build } from 'esbuild'
import { createTestWorld } from 'scenelink/testing'
import { expect, onTestFinished, test } from 'vitest'
import { samplesOf } from '../metrics/samples.js'

const DOOR = 512

/** Completes a committed bundle with the third-party packages that it leaves out. */
async function oldScene(name: string, base: string) {
  const contents = `
    import { asBundle } from './entry.js'
    import * as scene from './${name}.js'
    module.exports = asBundle(scene)`
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: join(import.meta.dirname, 'old-scenes/bundles') },
    bundle: true,
    format: 'cjs',
    target: 'es2020',
    external: ['~system/*'],
    define: { requireSystem: 'require', DEBUG: 'false', DCL_MAX_COMPOSITE_ENTITY: '0' },
    write: false,
  })
  return { name, base, parcels: [base], bundle: outputFiles[0].text }
}

const scenes = await Promise.all([oldScene('owner', '1,0'), oldScene('requester', '0,0')])

async function paired() {
  const world = await createTestWorld({ scenes })
  onTestFinished(() => world.close())
  await world.settle()
  return { world, owner: world.scene('owner'), requester: world.scene('requester') }
}

test('a mirror reads, and its mapped entity follows the owner in the frame of the requester', async () => {
  const { world, owner, requester } = await paired()

  await owner.call('lift', 7)
  await world.settle()

  const mapped = world.renderer.scene('requester').get(await requester.call('mapped'), 'core::Transform')
  expect(mapped.position).toEqual({ x: 17, y: 7, z: 3 })
  expect(await requester.call('angle')).toBe(10)
})

test.each([
  ['accepts', 45, 45],
  ['clamps', 200, 90],
  ['drops', -5, 10],
])('the guard %s a write, and both scenes agree on the result', async (_, written, angle) => {
  const { world, owner, requester } = await paired()

  await requester.call('turn', written)
  expect(await requester.call('angle')).toBe(written)
  await world.settle()

  expect(owner.get(DOOR, 'demo::Door')).toEqual({ angle })
  expect(await requester.call('angle')).toBe(angle)
})

test('ownership is taken and reclaimed', async () => {
  const { world, owner, requester } = await paired()

  expect(await requester.call('take')).toBe(true)
  await world.settle()
  await owner.call('reclaim')
  await world.settle()

  expect(owner.logs).toEqual(['512 is held by requester', '512 is held by null'])
  expect(requester.logs).toEqual(['holds 512', 'lost 512'])
})

test('messages go both ways', async () => {
  const { world, requester } = await paired()

  expect(await requester.call('knock', 3)).toBe(true)
  await world.settle()

  expect(requester.logs).toEqual(['requester knocked 3 times'])
})

test('systems are timed', async () => {
  const { world } = await paired()

  await world.kernel.metrics()
  await world.step(33)

  const { samples } = samplesOf(await world.kernel.metrics())
  const timed = samples.filter(({ labels, value }) => labels.system && value > 0)
  expect(timed.map(({ labels }) => `${labels.scene} ${labels.system}`)).toEqual(
    expect.arrayContaining(['owner idle', 'requester follow']),
  )
})

test('after a reload of the owner, the mirror takes the new state and writes again', async () => {
  const { world, owner, requester } = await paired()
  await requester.call('turn', 45)
  await world.settle()

  await owner.reload()
  await world.settle()

  expect(requester.logs).toEqual(['stale', 'live'])
  expect(await requester.call('angle')).toBe(10)

  await requester.call('turn', 20)
  await world.settle()
  expect(owner.get(DOOR, 'demo::Door')).toEqual({ angle: 20 })
})

test('watchScenes tells of a load, a reload and an unload', async () => {
  const { world, owner, requester } = await paired()

  await owner.reload()
  await world.settle()
  await owner.unload()
  await world.settle()

  const watched = (await requester.call('watched')).filter((line) => line.startsWith('owner'))
  expect(watched).toEqual(['owner loaded', 'owner loaded', 'owner unloaded'])
})
