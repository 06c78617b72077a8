// @module-tag external
import { components, connectRenderer, createRendererStub } from 'scenelink/renderer'
import { beforeEach, expect, test, vi } from 'vitest'
import { folderOf } from '../command.js'
import { moveTo } from '../renderer/messages.js'
import { actor } from '../sharing/cast.js'
import { inspectorOf } from '../viewer/kernels.js'
import { needNats } from './nats-server.js'
import { aroundNats } from './real-kernels.js'

const namesOf = ({ scenes }) => scenes.map(({ name }) => name).sort()

beforeEach((context) => needNats(context))

async function gateInTheEast() {
  const all = await aroundNats()
  const [east, west] = [
    await all.join('east', [actor('gate', { base: '2,3' })]),
    await all.join('west', [actor('park')]),
  ]
  await all.run('gate', 'Transform.create((my.door = engine.addEntity()), at(1)); MeshRenderer.setBox(my.door)')
  await all.step()
  return { ...all, east, west }
}

test('a renderer on any kernel has the whole world from its first pull, unless it asks for less', async () => {
  const { east, west } = await gateInTheEast()
  const dumps = []
  for (const kernel of [east, west]) {
    const connection = await connectRenderer(kernel)
    const stub = createRendererStub(connection)
    await stub.update(0)
    expect(namesOf(connection)).toEqual(['avatars', 'gate', 'park'])
    expect(connection.scenes.find(({ name }) => name === 'gate').origin).toEqual({ x: 32, y: 0, z: 48 })
    dumps.push(stub.dump().gate[512])
  }
  expect(dumps[1]).toEqual(dumps[0])
  expect(Object.keys(dumps[1]).sort()).toEqual(['core::MeshRenderer', 'core::Transform'])
  expect(namesOf(await connectRenderer(west, { local: true }))).toEqual(['avatars', 'park'])
})

test('it follows scenes and kernels as they come, move and go', async () => {
  const { east, west, join, run, step } = await gateInTheEast()
  const connection = await connectRenderer(west)
  const stub = createRendererStub(connection)
  const look = async () => {
    await step()
    await stub.update(0)
    return [namesOf(connection), stub.dump().gate?.[512]?.['core::Transform'].position.x]
  }
  expect(await look()).toEqual([['avatars', 'gate', 'park'], 1])

  await east.unload('gate')
  const north = await join('north', [actor('gate'), actor('pond')])
  await run('gate', 'Transform.create(engine.addEntity(), at(2))')
  expect(await look()).toEqual([['avatars', 'gate', 'park', 'pond'], 2])

  await north.unload('gate')
  await west.load(actor('gate'))
  await north.unload('pond')
  expect(await look()).toEqual([['avatars', 'gate', 'park'], undefined])
})

test("its clicks and writes reach another kernel's scene, where one renderer in the world drives", async () => {
  const { east, west, run, step } = await gateInTheEast()
  const [far, near] = [await connectRenderer(west), await connectRenderer(east)]
  for (const renderer of [far, near]) await renderer.pull()
  expect(await far.push('gate', moveTo(512, 5, 7))).toEqual([])
  expect(await near.push('gate', moveTo(512, 6, 8))).toEqual([expect.stringContaining('another renderer drives')])
  await step(3)
  expect(await run('gate', 'return Transform.get(512).position.x')).toBe(7)

  far.close()
  await step(2)
  await near.pull()
  expect(await near.push('gate', moveTo(512, 7, 9))).toEqual([])

  const stub = createRendererStub(await connectRenderer(west, { standby: true }))
  await stub.update(0)
  const witness = createRendererStub(await connectRenderer(east, { standby: true }))
  await witness.update(0)
  stub.click('gate', 512)
  await stub.update(0)
  await witness.update(0)
  expect([...witness.scene('gate').get(512, components.PointerEventsResult)]).toHaveLength(2)
})

test("what it meant for a scene's former life is dropped", async () => {
  const { east, west, run, step } = await gateInTheEast()
  const renderer = await connectRenderer(west)
  await renderer.pull()
  await east.reload('gate')
  await run('gate', 'Transform.create(engine.addEntity(), at(2))')
  await step()
  expect(await renderer.push('gate', moveTo(512, 5, 7))).toEqual([expect.stringContaining('has not pulled the scene')])
})

test("it reads the files of another kernel's scene, and none outside its folder", async () => {
  const { join } = await aroundNats()
  const model = Buffer.alloc(3_000_000, 'glTF')
  await join('east', [
    folderOf('hall', {
      'scene.json': { main: 'index.ts' },
      'index.ts': 'export function main() {}',
      'hall.glb': model,
    }),
  ])
  const renderer = await connectRenderer(await join('west'))
  expect(model.equals(await renderer.readFile('hall', 'hall.glb'))).toBe(true)
  await expect(renderer.readFile('hall', '../other')).rejects.toThrow(/outside|no file/i)
})

test('the inspector shows where each scene runs, and the metrics how many kernels there are', async () => {
  const { west } = await gateInTheEast()
  const inspector = await inspectorOf(await west.listen({ port: 0 }))
  const rows = async () => (await inspector.look()).scenes.map(({ name, kernel, ticks }) => [name, kernel, ticks > 0])
  await vi.waitFor(
    async () =>
      expect(await rows()).toEqual([
        ['avatars', '', true],
        ['park', '', true],
        ['gate', 'east', true],
      ]),
    { timeout: 60_000 },
  )
  expect(await west.metrics()).toMatch(/^scenelink_nats_kernels 1$/m)
})
