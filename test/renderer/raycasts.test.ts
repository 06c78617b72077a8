import { Quaternion } from '@dcl/ecs-math'
import fc from 'fast-check'
import * as three from 'three'
import { expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'

const [FIRST, ALL, NONE] = [0, 1, 2]
const at = (x = 0, y = 0, z = 0) => ({ x, y, z })
const near = ({ x, y, z }, digits = 3) => ({
  x: expect.closeTo(x, digits),
  y: expect.closeTo(y, digits),
  z: expect.closeTo(z, digits),
})
const shape = (name: string, fields = {}) => ({ $case: name, [name]: fields })
const along = (kind: string, value: unknown) => ({ $case: kind, [kind]: value })

const RANGE = `
  export function add(transform, collider) {
    const entity = engine.addEntity()
    Transform.create(entity, transform)
    if (collider) ecs.MeshCollider.create(entity, collider)
    return entity
  }
  export function place(entity, transform) { Transform.createOrReplace(entity, transform) }
  export function cast(entity, request) { ecs.Raycast.createOrReplace(entity, { maxDistance: 100, queryType: 0, ...request }) }
  export function castBySystem(entity, continuous) {
    ecs.raycastSystem.registerLocalDirectionRaycast({ entity, opts: { continuous } }, ({ hits }) => console.log(hits[0]?.length))
  }
  export function crowd(count) {
    for (let n = 0; n < count; n++) cast(add({ position: { x: 0, y: 0, z: 2 * n } }, { mesh: { $case: 'box', box: {} } }), {})
  }`

async function range() {
  // Away from parcel 0,0, where the scene's frame and the world's would be the same.
  const world = await worldOf([scene('range', RANGE, { base: '10,-5', parcels: ['10,-5'] })])
  const stage = world.scene('range')
  const add = (transform: object, mesh?: object, collisionMask?: number) =>
    stage.call('add', transform, mesh && { mesh, collisionMask })
  const result = (entity: number) => stage.getOrNull(entity, 'core::RaycastResult')
  async function cast(entity: number, request: object) {
    await stage.call('cast', entity, request)
    await world.step()
    return result(entity)
  }
  return { world, stage, add, cast, result }
}

test('each kind of direction finds a box, through the parents of both', async () => {
  const { add, cast } = await range()
  const base = await add({ position: at(1, 0, 0), scale: at(2, 2, 2) })
  const box = await add({ position: at(4, 1, 1), parent: base }, shape('box'))
  const turret = await add({ position: at(2, 2, 2), rotation: Quaternion.fromEulerDegrees(0, 90, 0) })
  const eye = await add({ position: at(0, 0, 1), parent: turret })

  for (const [timestamp, direction] of [
    along('localDirection', at(0, 0, 3)),
    along('globalDirection', at(2, 0, 0)),
    along('globalTarget', at(5, 2, 2)),
    along('targetEntity', box),
  ].entries()) {
    const ray = { globalOrigin: near(at(3, 2, 2)), direction: near(at(1)) }
    const hit = { entityId: box, length: expect.closeTo(5), position: near(at(8, 2, 2)), normalHit: near(at(-1)) }
    expect(await cast(eye, { direction, timestamp })).toMatchObject({ ...ray, timestamp, hits: [{ ...ray, ...hit }] })
  }
})

test('query type, mask, distance and offset choose the hits', async () => {
  const { stage, add, cast } = await range()
  const far = await add({ position: at(0, 0, 9) }, shape('sphere'))
  const custom = await add({ position: at(0, 0, 2) }, shape('box'), 256)
  const close = await add({ position: at(0, 0, 5) }, shape('plane'), 2)
  const eye = await add({}, shape('box'))
  const hitsOf = async (request) => (await cast(eye, request)).hits.map(({ entityId }) => entityId)

  expect(await hitsOf({ queryType: FIRST })).toEqual([close])
  expect(await hitsOf({ queryType: ALL })).toEqual([close, far])
  expect(await hitsOf({ queryType: NONE })).toEqual([])
  expect(await hitsOf({ queryType: ALL, collisionMask: 257 })).toEqual([custom, far])
  expect(await hitsOf({ queryType: ALL, maxDistance: 8 })).toEqual([close])
  expect(await hitsOf({ originOffset: at(0, 0, 6) })).toEqual([far])
  expect(await hitsOf({ direction: along('globalDirection', at()) })).toEqual([])
  expect((await cast(eye, {})).tickNumber).toBe(stage.status.ticks)
})

test('a flat box is hit, one scaled to nothing is not, and a ring of parents does no harm', async () => {
  const { stage, add, cast } = await range()
  const floor = await add({ scale: at(16, 0, 16) }, shape('box'))
  await add({ position: at(0, 1), scale: at() }, shape('box'))
  const eye = await add({ position: at(0, 3) })
  const ring = await add({ position: at(50) }, shape('box'))
  await stage.call('place', ring, { position: at(50), parent: await add({ parent: ring }) })

  const { hits } = await cast(eye, { direction: along('globalDirection', at(0, -1)), queryType: ALL })
  expect(hits).toMatchObject([{ entityId: floor, length: expect.closeTo(3), normalHit: near(at(0, 1)) }])
})

test('a continuous ray follows what moves and is quiet otherwise, and a single one is not cast again', async () => {
  const { world, stage, add, cast, result } = await range()
  const box = await add({ position: at(0, 0, 5) }, shape('box'))
  const [once, always] = [await add({}), await add({})]
  await cast(once, {})
  await cast(always, { continuous: true })
  await stage.call('place', box, { position: at(0, 0, 8) })
  await world.settle()
  expect([result(once).hits[0].length, result(always).hits[0].length]).toEqual([4.5, 7.5])
})

test("the SDK's raycastSystem is called back once for each single ray, and on every tick for a continuous one", async () => {
  const { world, stage, add } = await range()
  await add({ position: at(0, 0, 5) }, shape('box'))
  const eye = await add({})
  for (let times = 0; times < 2; times++) {
    await stage.call('castBySystem', eye, false)
    await world.settle()
  }
  expect(stage.logs).toEqual(['4.5', '4.5'])

  await stage.call('castBySystem', eye, true)
  await world.until(() => stage.logs.length === 3)
  await world.step(5)
  expect(stage.logs).toHaveLength(8)
})

test('more rays than a frame has room for are all answered, over several', async () => {
  const { world, stage } = await range()
  await stage.call('crowd', 300)
  await world.step()
  expect(stage.getEntitiesWith('core::RaycastResult').length).toBeLessThan(100)
  await world.settle()
  expect(stage.getEntitiesWith('core::RaycastResult')).toHaveLength(300)
})

test.each([
  ['box', {}, new three.BoxGeometry()],
  ['plane', {}, new three.PlaneGeometry()],
  ['sphere', {}, new three.SphereGeometry(0.5, 192, 96)],
  ['cylinder', {}, new three.CylinderGeometry(0.5, 0.5, 1, 512)],
  ['cylinder', { radiusTop: 0, radiusBottom: 0.8 }, new three.CylinderGeometry(0, 0.8, 1, 512)],
])('a %s %o under any transform is hit where three.js hits its mesh', async (name, fields, geometry) => {
  const { stage, add, cast } = await range()
  const [solid, eye] = [await add({}, shape(name, fields)), await add({})]
  const mesh = new three.Mesh(geometry, new three.MeshBasicMaterial({ side: three.DoubleSide }))
  const number = (min, max) => fc.noBias(fc.integer({ min: min * 1000, max: max * 1000 })).map((it) => it / 1000)
  const vector = (min, max) => fc.tuple(number(min, max), number(min, max), number(min, max))
  const cases = fc.sample(fc.tuple(vector(-1, 1), vector(-3, 3), vector(1, 4), vector(-1, 1)), { seed: 7, numRuns: 40 })

  let hitCount = 0
  for (const [position, angles, scale, side] of cases) {
    mesh.position.set(...position)
    mesh.rotation.set(...angles)
    mesh.scale.set(...scale)
    mesh.updateMatrixWorld()
    const origin = new three.Vector3(...side).setLength(9)
    const [expected] = new three.Raycaster(origin, origin.clone().negate().normalize()).intersectObject(mesh)
    const { x, y, z, w } = mesh.quaternion
    await stage.call('place', solid, { position: at(...position), rotation: { x, y, z, w }, scale: at(...scale) })
    const { hits } = await cast(eye, { originOffset: origin, direction: along('globalTarget', at()) })

    expect(hits.map((hit) => hit.position)).toEqual(expected ? [near(expected.point, 2)] : [])
    if (!expected) continue
    hitCount++
    const normal = expected.face.normal.applyNormalMatrix(new three.Matrix3().getNormalMatrix(mesh.matrixWorld))
    expect(normal.dot(hits[0].normalHit) * Math.sign(normal.dot(origin))).toBeGreaterThan(0.995)
  }
  expect(hitCount).toBeGreaterThan(10)
  expect(hitCount).toBeLessThan(cases.length)
})
