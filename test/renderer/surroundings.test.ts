import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Quaternion } from '@dcl/ecs-math'
import { connectRenderer, createRendererStub } from 'scenelink/renderer'
import { expect, onTestFinished, test, vi } from 'vitest'
import { scene, worldOf } from '../worlds.js'
import { listening } from './kernels.js'
import { glbOf } from './media.js'

const [NOT_FOUND, FINISHED] = [2, 4]
const CAMERA = 2
const AWAY = { base: '10,-5', parcels: ['10,-5'] }
const near = (value: object) =>
  Object.fromEntries(Object.entries(value).map(([key, number]) => [key, expect.closeTo(number, 3)]))

async function gallery() {
  const root = await mkdtemp(join(tmpdir(), 'scenelink-'))
  onTestFinished(() => rm(root, { recursive: true }))
  const folder = join(root, 'gallery')
  await mkdir(join(folder, 'models'), { recursive: true })
  const { source } = scene(
    '',
    `const statue = engine.addEntity()
    ecs.GltfContainerLoadingState.onChange(statue, (state) => console.log(state?.currentState))
    export function show(src) { src ? ecs.GltfContainer.createOrReplace(statue, { src }) : ecs.GltfContainer.deleteFrom(statue) }
    export function showMany(count) {
      for (let n = 0; n < count; n++) ecs.GltfContainer.create(engine.addEntity(), { src: 'models/' + n + '.glb' })
    }
    export function preload(assets) { ecs.AssetLoad.create(statue, { assets }) }`,
  )
  await writeFile(join(folder, 'scene.json'), JSON.stringify({ main: 'index.ts', scene: AWAY }))
  await writeFile(join(folder, 'index.ts'), source)
  for (const file of ['models/a.glb', 'models/599.glb', '../outside.glb'])
    await writeFile(join(folder, file), await glbOf([]))
  const world = await worldOf([folder])
  return { world, stage: world.scene('gallery') }
}

test("a model has loaded if its file is in the scene's folder, and each new model is announced", async () => {
  const { world, stage } = await gallery()
  for (const src of ['models/a.glb', 'models/599.glb', 'models/b.glb', '../outside.glb', 'models', '']) {
    await stage.call('show', src)
    await world.settle()
  }
  const states = stage.logs.filter((line) => !line.includes('cannot be used'))
  expect(states).toEqual([FINISHED, FINISHED, NOT_FOUND, NOT_FOUND, NOT_FOUND, undefined].map(String))
})

test('hundreds of models, and preloaded assets, are each answered', async () => {
  const { world, stage } = await gallery()
  await stage.call('showMany', 600)
  await stage.call('preload', ['models/a.glb', 'b.mp3'])
  await world.settle()
  const states = stage.getEntitiesWith('core::GltfContainerLoadingState').map(([, it]) => it.currentState)
  expect(states).toEqual([...Array(599).fill(NOT_FOUND), FINISHED])
  expect([...stage.get(512, 'core::AssetLoadLoadingState')]).toMatchObject([
    { asset: 'models/a.glb', currentState: FINISHED },
    { asset: 'b.mp3', currentState: NOT_FOUND },
  ])
})

const STUDIO = scene(
  'studio',
  `const [rig, subject] = [engine.addEntity(), engine.addEntity()]
  export function main() {
    Transform.create(rig, { position: { x: 1, y: 2, z: 3 } })
    Transform.create(subject, { position: { x: 5, y: 2, z: 3 } })
    ecs.VirtualCamera.create(rig, { lookAtEntity: subject })
  }
  export function film(isOn) { ecs.MainCamera.createOrReplace(engine.CameraEntity, { virtualCameraEntity: isOn ? rig : undefined }) }
  export const seen = () => ({ camera: Transform.get(engine.CameraEntity), canvas: ecs.UiCanvasInformation.get(engine.RootEntity) })`,
  AWAY,
)

test('the camera goes to a virtual camera, looks at its subject, and comes back', async () => {
  const world = await worldOf([STUDIO])
  const stage = world.scene('studio')
  const first = stage.get(CAMERA, 'core::Transform')
  await stage.call('film', true)
  await world.settle()
  expect((await stage.call('seen')).camera).toMatchObject({
    position: { x: 1, y: 2, z: 3 },
    rotation: near(Quaternion.fromEulerDegrees(0, 90, 0)),
  })
  await stage.call('film', false)
  await world.settle()
  expect(stage.get(CAMERA, 'core::Transform')).toEqual(first)
})

test("the camera follows the driving renderer's player", async () => {
  const world = await worldOf([STUDIO])
  const player = await world.join({ position: { x: 163, y: 0, z: -76 } })
  const stub = createRendererStub(await connectRenderer(world.kernel, { player: player.address }))
  await world.until(async () => !(await stub.update(1 / 30)))
  await world.step(3)
  await stub.update(1 / 30)
  const { position } = world.scene('studio').get(CAMERA, 'core::Transform')
  expect(position).toEqual({ x: expect.closeTo(3, 0), y: expect.closeTo(1.6, 0), z: expect.closeTo(4, 0) })
})

test("a renderer's viewpoint becomes the scene's canvas and camera", async () => {
  const { stub, frames, call } = await listening([STUDIO])
  const renderer = await stub()
  renderer.setViewpoint({ canvas: { width: 800, height: 600 }, camera: { position: { x: 170, y: 5, z: -70 } } })
  await frames(4, renderer)
  expect(await call('studio', 'seen')).toMatchObject({
    camera: { position: { x: 10, y: 5, z: 10 } },
    canvas: { width: 800, height: 600, devicePixelRatio: 1 },
  })
})

test('a stub with nothing to do pushes nothing, and reads nothing of a large scene', async () => {
  const field = scene(
    'field',
    `export function main() {
      for (let n = 0; n < 2000; n++) {
        const entity = engine.addEntity()
        Transform.create(entity, { position: { x: n, y: 0, z: 5 } })
        ecs.MeshCollider.setBox(entity)
        ecs.GltfContainer.create(entity, { src: 'tree.glb' })
        ecs.Tween.setScale(entity, { x: 0, y: 0, z: 0 }, { x: 1, y: 1, z: 1 }, 50)
      }
      ecs.Raycast.create(engine.addEntity(), { continuous: true, maxDistance: 10, queryType: 0 })
    }`,
  )
  const { stub, frames } = await listening([field, STUDIO])
  const renderer = await stub()
  await frames(6, renderer)
  expect(renderer.scene('field').getEntitiesWith('core::RaycastResult')[0][1].hits).toHaveLength(1)

  const { CrdtState } = await import('../../dist/crdt/state.js')
  const spies = [vi.spyOn(renderer.connection, 'push'), vi.spyOn(CrdtState.prototype, 'cell')]
  onTestFinished(() => void vi.restoreAllMocks())
  expect(await renderer.update(1 / 30)).toBe(false)
  for (const spy of spies) expect(spy).not.toHaveBeenCalled()
})
