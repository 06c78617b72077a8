// @module-tag slow
import { Quaternion } from '@dcl/ecs-math'
import { NodeIO } from '@gltf-transform/core'
import { describe, expect, test } from 'vitest'
import { serveHttp } from '../http.js'
import { scene, worldOf } from '../worlds.js'
import { BUILDER, glbOf, inWorld, modelOf, stageWith } from './media.js'

const [NOT_FOUND, FAILED, FINISHED] = [2, 3, 4]
const [POINTER, PHYSICS, PLAYER, CUSTOM] = [1, 2, 4, 256]
const at = (x = 0, y = 0, z = 0) => ({ x, y, z })
const near = (x = 0, y = 0, z = 0) => ({ x: expect.closeTo(x, 2), y: expect.closeTo(y, 2), z: expect.closeTo(z, 2) })
const BOX = { mesh: { $case: 'box', box: {} } }
const FLOOR = { name: 'floor_collider', size: 8 }
const towards = (direction) => ({ direction: { $case: 'globalDirection', globalDirection: direction } })

async function stageOf(files = {}, options = {}, others = []) {
  const world = await worldOf([stageWith(files), ...others], options)
  const stage = world.scene('stage')
  const add = (components: object) => stage.call('add', components)
  const place = (src: string, more = {}, transform = {}) =>
    add({ GltfContainer: { src, ...more }, Transform: { position: at(8, 0, 8), ...transform } })
  async function hitsFrom(position: object, request = {}, from = stage) {
    const Raycast = { maxDistance: 100, queryType: 1, ...towards(at(0, -1, 0)), ...request }
    const ray = await from.call('add', { Transform: { position }, Raycast })
    await world.step()
    return from.get(ray, 'core::RaycastResult').hits
  }
  async function stateOf(src: string) {
    const model = await place(src)
    await world.step()
    return stage.get(model, 'core::GltfContainerLoadingState').currentState
  }
  return { world, stage, add, place, hitsFrom, stateOf }
}

describe("a model's colliders", () => {
  test.each([undefined, 'draco', 'meshopt'])(
    'a ray hits a mesh named as one, compressed by %s',
    async (compression) => {
      const { place, hitsFrom } = await stageOf({ 'floor.glb': await glbOf([FLOOR], { compression }) })
      const entityId = await place('floor.glb')

      expect(await hitsFrom(at(9, 2, 7))).toMatchObject([
        { entityId, meshName: 'floor_collider', position: near(9, 0, 7), normalHit: near(0, 1, 0) },
      ])
      expect(await hitsFrom(at(12.5, 2, 7))).toEqual([])
    },
  )

  test('a .gltf finds its buffer beside it, and both are found in any case', async () => {
    const { json, resources } = await new NodeIO().writeJSON(modelOf([FLOOR]), { basename: 'Big Floor' })
    const files = { 'Models/Big_Floor.gltf': json, 'Models/BIG FLOOR.bin': Object.values(resources)[0] }
    const { place, hitsFrom } = await stageOf(files)
    await place('models/big_floor.gltf')

    expect(await hitsFrom(at(9, 2, 7))).toHaveLength(1)
  })

  test("glTF's x is mirrored, and the entity's rotation and scale apply", async () => {
    const { place, hitsFrom } = await stageOf({ 'tile.glb': await glbOf([{ name: 'a_collider', at: [2, 1, 0] }]) })
    await place('tile.glb')
    await place('tile.glb', {}, { rotation: Quaternion.fromEulerDegrees(0, 90, 0), scale: at(2, 2, 2) })

    expect(await hitsFrom(at(6, 5, 8))).toMatchObject([{ position: near(6, 1, 8), length: expect.closeTo(4) }])
    expect(await hitsFrom(at(10, 5, 8))).toEqual([])
    expect(await hitsFrom(at(8, 5, 12))).toMatchObject([{ position: near(8, 2, 12), length: expect.closeTo(3) }])
  })

  test.each([
    [{}, POINTER | PHYSICS, ['floor_collider']],
    [{ visibleMeshesCollisionMask: POINTER }, POINTER, ['rug', 'floor_collider']],
    [{ visibleMeshesCollisionMask: POINTER }, PHYSICS, ['floor_collider']],
    [{ visibleMeshesCollisionMask: CUSTOM, invisibleMeshesCollisionMask: 0 }, CUSTOM | PHYSICS, ['rug']],
    [{ invisibleMeshesCollisionMask: CUSTOM }, POINTER | PHYSICS, []],
  ])('with the masks %j, a ray on the layers %i hits %j', async (masks, collisionMask, names) => {
    const files = { 'room.glb': await glbOf([FLOOR, { name: 'rug', size: 4, at: [0, 1, 0] }]) }
    const { place, hitsFrom } = await stageOf(files)
    await place('room.glb', masks)

    expect((await hitsFrom(at(9, 2, 7), { collisionMask })).map(({ meshName }) => meshName)).toEqual(names)
  })

  test('a continuous ray follows a model that comes, changes its mask and goes', async () => {
    const { world, stage, add, place } = await stageOf({ 'floor.glb': await glbOf([FLOOR]) })
    const Raycast = { maxDistance: 9, continuous: true, queryType: 0, ...towards(at(0, -1, 0)) }
    const ray = await add({ Transform: { position: at(9, 2, 7) }, Raycast })
    const count = () => world.settle().then(() => stage.get(ray, 'core::RaycastResult').hits.length)
    const counts = [await count()]

    const model = await place('floor.glb')
    counts.push(await count())
    await stage.call('set', model, { GltfContainer: { src: 'floor.glb', invisibleMeshesCollisionMask: 0 } })
    counts.push(await count())
    await stage.call('set', model, { GltfContainer: { src: 'floor.glb' } })
    counts.push(await count())
    await stage.call('remove', model)

    expect([...counts, await count()]).toEqual([0, 1, 0, 1, 0])
  })

  test('a ray hits the triangles, and not the box around them', async () => {
    const corners = [-3, 3].map((x) => ({ name: 'tile', at: [x, 0, x] }))
    const document = modelOf([{ name: 'both_collider' }, ...corners])
    const [joined, ...tiles] = document.getRoot().listNodes()
    const [moved, other] = tiles.map((tile) => tile.getMesh().listPrimitives()[0])
    const points = moved.getAttribute('POSITION')
    points.setArray(points.getArray().map((it, index) => (index % 3 === 1 ? it : it + 3)))
    joined.getMesh().addPrimitive(moved).addPrimitive(other)
    const { place, hitsFrom } = await stageOf({ 'two.glb': await new NodeIO().writeBinary(document) })
    await place('two.glb')

    expect(await hitsFrom(at(5, 2, 11))).toHaveLength(1)
    expect(await hitsFrom(at(6.5, 2, 9.5))).toEqual([])
  })

  test('a click names the mesh', async () => {
    const files = { 'door.glb': await glbOf([{ name: 'door_collider', size: 2, at: [0, 1, 0], isUpright: true }]) }
    const { world, stage, place } = await stageOf(files)
    const door = await place('door.glb')
    await world.step()

    stage.click(door)
    await world.step()

    const [{ hit }] = stage.get(door, 'core::PointerEventsResult')
    expect(hit).toMatchObject({ meshName: 'door_collider', position: near(8, 1, 8) })
  })
})

describe('what else a ray meets', () => {
  test('players, on their layers alone', async () => {
    const { world, hitsFrom } = await stageOf()
    const player = await world.join({ position: inWorld(4, 0, 4) })
    await world.settle()

    expect(await hitsFrom(at(4, 5, 4))).toEqual([])
    expect(await hitsFrom(at(4, 5, 4), { collisionMask: PLAYER })).toMatchObject([{ position: near(4, 2, 4) }])
    expect(await hitsFrom(at(0, 5, 0), { collisionMask: 8 })).toMatchObject([{ entityId: 1 }])
    player.leave()
    await world.settle()
    expect(await hitsFrom(at(4, 5, 4), { collisionMask: PLAYER })).toEqual([])
  })

  test("another scene's colliders, from a scene without parcels alone", async () => {
    const others = [scene('portable', BUILDER), scene('next', BUILDER, { base: '11,-5', parcels: ['11,-5'] })]
    const { world, add, place, hitsFrom } = await stageOf({ 'floor.glb': await glbOf([FLOOR]) }, {}, others)
    await add({ Transform: { position: at(9, 2, 7) }, MeshCollider: BOX })
    await place('floor.glb')

    const hits = await hitsFrom(inWorld(9, 5, 7), {}, world.scene('portable'))

    expect(hits.map(({ position, entityId, meshName }) => [position, entityId, meshName])).toEqual([
      [near(169, 2.5, -73), undefined, undefined],
      [near(169, 0, -73), undefined, undefined],
    ])
    expect(await hitsFrom(at(-7, 5, 7), {}, world.scene('next'))).toEqual([])
  })

  test.each([
    [{}, 1],
    [{ billboardMode: 0 }, 0],
    [{ billboardMode: 2 }, 1],
    [{ targetEntity: 999 }, 0],
  ])('a plane with the billboard %j, edge-on to the camera, is hit %i times', async (Billboard, count) => {
    const { add, hitsFrom } = await stageOf()
    await add({
      Transform: { position: at(8, 1.6, 0) },
      MeshCollider: { mesh: { $case: 'plane', plane: {} } },
      Billboard,
    })

    expect(await hitsFrom(at(0, 1.6, 0.3), towards(at(1, 0, 0)))).toHaveLength(count)
  })

  test("what is attached to a player's head, with its children, until they leave", async () => {
    const { world, stage, add, hitsFrom } = await stageOf()
    const player = await world.join({ position: inWorld(4, 0, 4) })
    const hat = await add({ AvatarAttach: { avatarId: player.address, anchorPointId: 4 } })
    const entityId = await add({ Transform: { parent: hat, position: at(0, 1, 0) }, MeshCollider: BOX })
    await world.settle()
    expect((await stage.call('get', hat, 'Transform')).position).toEqual(near(0, 1.62, 0))

    player.teleport(inWorld(12, 0, 4))
    await world.settle()
    expect(await hitsFrom(at(12, 9, 4))).toMatchObject([{ entityId, position: near(12, 3.12, 4) }])
    player.leave()
    await world.settle()
    expect([await hitsFrom(at(12, 9, 4)), await hitsFrom(at(0, 9, 0))]).toEqual([[], []])
  })
})

describe('a model that cannot be used', () => {
  const gltf = (fields: object) => ({ asset: { version: '2.0' }, ...fields })
  const withBuffer = (uri: string) => gltf({ buffers: [{ uri, byteLength: 4 }] })

  test('is a warning with its name, once, and the others load', async () => {
    const whole = await glbOf([FLOOR])
    const huge = { accessors: [{ count: 1e9, type: 'VEC3', componentType: 5126 }] }
    const files = {
      'whole.glb': whole,
      'cut.glb': whole.slice(0, -40),
      'text.glb': 'version https://git-lfs.github.com/spec/v1',
      'empty.glb': '',
      'huge.gltf': gltf({ ...huge, meshes: [{ primitives: [{ attributes: { POSITION: 0 } }] }] }),
      'loop.gltf': gltf({ scenes: [{ nodes: [0] }], nodes: [{ children: [1] }, { children: [0] }] }),
    }
    const { stage, stateOf } = await stageOf(files)

    for (const name of ['cut.glb', 'text.glb', 'empty.glb', 'huge.gltf', 'cut.glb'])
      expect(await stateOf(name), name).toBe(FAILED)
    expect([await stateOf('none.glb'), await stateOf('whole.glb')]).toEqual([NOT_FOUND, FINISHED])
    expect([FAILED, FINISHED]).toContain(await stateOf('loop.gltf'))
    expect(stage.logs.slice(0, 5)).toEqual([
      expect.stringMatching(/^"cut.glb" cannot be used/),
      '"text.glb" cannot be used. It is not a whole glTF or GLB file.',
      expect.stringMatching(/^"empty.glb" cannot be used/),
      expect.stringMatching(/^"huge.gltf" cannot be used.*"modelTriangles"/),
      expect.stringMatching(/^"none.glb" cannot be used. There is no file/),
    ])
  })

  test('cannot make the kernel read or fetch anything outside its scene', async () => {
    const requests = []
    const { url } = await serveHttp((request) => [200, String(requests.push(request.url))])
    const uris = [`${url}/a.bin`, '../outside.bin', '%2e%2e/outside.bin', '/etc/hostname', '.env', 'index.ts']
    const models = Object.fromEntries(uris.map((uri, index) => [`${index}.gltf`, withBuffer(uri)]))
    const image = gltf({ images: [{ uri: `${url}/a.png` }] })
    const { stateOf } = await stageOf({ ...models, '../outside.bin': 'data', '.env': 'data', 'image.gltf': image })

    for (const name of Object.keys(models)) expect(await stateOf(name), name).toBe(FAILED)
    expect(await stateOf('image.gltf')).toBe(FINISHED)
    expect(requests).toEqual([])
  })
})
