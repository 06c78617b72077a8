// @module-tag slow
import { Quaternion } from '@dcl/ecs-math'
import fc from 'fast-check'
import { connectRenderer, createRendererStub } from 'scenelink/renderer'
import { Box3, Matrix4, Sphere, Quaternion as Turn, Vector3 } from 'three'
import { OBB } from 'three/addons/math/OBB.js'
import { describe, expect, onTestFinished, test } from 'vitest'
import { worldOf } from '../worlds.js'
import { BUILDER, glbOf, inWorld, stageWith } from './media.js'

const [PHYSICS, PLAYER, MAIN_PLAYER, CUSTOM] = [2, 4, 8, 256]
const at = (x = 0, y = 0, z = 0) => ({ x, y, z })
const shape = (name: string, fields = {}) => ({ mesh: { $case: name, [name]: fields } })
const PORCH = { position: at(8, 1, 8), scale: at(4, 2, 4) }

const WATCHER = `${BUILDER}
  import { movePlayerTo } from '~system/RestrictedActions'
  const events = []
  export const take = () => events.splice(0)
  export const moveGuest = (newRelativePosition) => movePlayerTo({ newRelativePosition })
  export function area(Transform, TriggerArea = {}) {
    const entity = add({ Transform, TriggerArea })
    const note = (kind) => ({ trigger }) => events.push([kind, actingPlayer() ?? trigger.entity])
    ecs.triggerAreaEventsSystem.onTriggerEnter(entity, note('enter'))
    ecs.triggerAreaEventsSystem.onTriggerExit(entity, note('exit'))
    return entity
  }
  onInput(({ player, entity, state }) => console.log(player, entity, state))`

async function watching(files = {}) {
  const world = await worldOf([stageWith(files, WATCHER)])
  const stage = world.scene('stage')
  const events = () => world.settle({ quietTicks: 5 }).then(() => stage.call('take'))
  return { world, stage, events }
}

describe('a trigger area and players', () => {
  test('each player who walks through makes one enter, then one exit', async () => {
    const { world, stage, events } = await watching()
    const area = await stage.call('area', PORCH)
    const [ada, bob] = [
      await world.join({ position: inWorld(2, 0, 7) }),
      await world.join({ position: inWorld(1, 0, 9) }),
    ]

    for (let x = 2; x <= 14; x += 0.25) {
      ada.move(inWorld(x, 0, 7))
      bob.move(inWorld(x - 1, 0, 9))
      await world.step()
    }

    const [a, b] = [ada.address, bob.address]
    expect(await events()).toEqual([
      ['enter', a],
      ['enter', b],
      ['exit', a],
      ['exit', b],
    ])
    expect(stage.logs).toEqual([`${a} ${area} 4`, `${b} ${area} 4`, `${a} ${area} 5`, `${b} ${area} 5`])
    const [{ trigger, triggeredEntity }] = stage.get(area, 'core::TriggerAreaResult')
    expect({ triggeredEntity, ...trigger }).toMatchObject({ triggeredEntity: area, entity: 32, layers: PLAYER })
    expect(trigger.position).toMatchObject({ x: expect.closeTo(6, 0), z: expect.closeTo(7, 0) })
  })

  test('one who leaves the world, or whose area is removed, exits', async () => {
    const { world, stage, events } = await watching()
    const area = await stage.call('area', PORCH)
    const [ada, bob] = [
      await world.join({ position: inWorld(8, 0, 8) }),
      await world.join({ position: inWorld(8, 0, 8) }),
    ]
    await events()

    ada.leave()
    expect(await events()).toEqual([['exit', ada.address]])
    await stage.call('set', area, { TriggerArea: null })
    expect(await events()).toEqual([['exit', bob.address]])
  })

  test.each([
    [PLAYER, 1],
    [MAIN_PLAYER, 1],
    [PHYSICS, 0],
    [0, 0],
  ])('with the mask %i the guest enters %i times', async (collisionMask, count) => {
    const { stage, events } = await watching()
    await stage.call('area', PORCH, { collisionMask })

    await stage.call('moveGuest', at(8, 0, 8))

    expect(await events()).toEqual(Array(count).fill(['enter', 1]))
  })

  test('a player who is not shown the area does not trigger it', async () => {
    const world = await worldOf([stageWith({}, `${WATCHER}; export const hide = (entity) => showTo(entity, [])`)])
    const stage = world.scene('stage')
    await stage.call('hide', await stage.call('area', PORCH))

    await world.join({ position: inWorld(8, 0, 8) })
    await world.settle()

    expect(await stage.call('take')).toEqual([])
  })

  test('a change of driver makes no second enter, and loses no exit', async () => {
    const { world, stage, events } = await watching()
    await stage.call('area', PORCH)
    const ada = await world.join({ position: inWorld(8, 0, 8) })
    expect(await events()).toEqual([['enter', ada.address]])

    const connection = await connectRenderer(world.kernel)
    onTestFinished(() => connection.close())
    await createRendererStub(connection).update(0)
    expect(await events()).toEqual([])
    ada.teleport(inWorld(1, 0, 14))
    await world.step(5)
    connection.close()
    await world.step(20)

    expect(await events()).toEqual([['exit', ada.address]])
  })
})

describe('a trigger area and entities', () => {
  test('a tweened ball passes through, on a layer that the area names', async () => {
    const { world, stage, events } = await watching()
    await stage.call('area', PORCH, { collisionMask: CUSTOM })
    const Tween = {
      duration: 1000,
      easingFunction: 0,
      mode: { $case: 'move', move: { start: at(1, 1, 8), end: at(15, 1, 8) } },
    }
    const roll = (collisionMask) =>
      stage.call('add', { Transform: {}, Tween, MeshCollider: { ...shape('sphere'), collisionMask } })

    const [ball] = [await roll(CUSTOM | PHYSICS), await roll(PHYSICS)]
    await world.step(30)

    expect(await events()).toEqual([
      ['enter', ball],
      ['exit', ball],
    ])
  })

  test("a model enters once, by its triangles, and an area's own collider never", async () => {
    const tiles = [0, 0.5].map((y) => ({ name: `${y}_collider`, size: 2, at: [0, y, 0] }))
    const { stage, events } = await watching({ 'tiles.glb': await glbOf(tiles) })
    const area = await stage.call(
      'area',
      { position: at(8, 0.25, 8), scale: at(2, 2, 2) },
      { mesh: 1, collisionMask: PHYSICS },
    )
    await stage.call('set', area, { MeshCollider: shape('box') })
    const model = await stage.call('add', {
      GltfContainer: { src: 'tiles.glb' },
      Transform: { position: at(9.9, 0, 9.9) },
    })
    expect(await events()).toEqual([])

    await stage.call('set', model, { Transform: { position: at(9.5, 0, 9.5) } })
    expect(await events()).toEqual([['enter', model]])
    await stage.call('remove', model)
    expect(await events()).toEqual([['exit', model]])
  })

  test("boxes and spheres meet where three.js's oriented boxes say that they do", async () => {
    const { world, stage } = await watching()
    const number = (min: number, max: number) => fc.integer({ min: 100 * min, max: 100 * max }).map((it) => it / 100)
    const vector = (min: number, max: number) =>
      fc.record({ x: number(min, max), y: number(min, max), z: number(min, max) })
    const rotation = vector(0, 360).map(({ x, y, z }) => Quaternion.fromEulerDegrees(x, y, z))
    const placement = fc.record({ position: vector(-2, 2), rotation, scale: vector(0.2, 4) })
    const cases = fc.sample(fc.tuple(placement, placement, fc.boolean()), { seed: 7, numRuns: 300, unbiased: true })
    const boxOf = ({ position, rotation, scale }, growth: number) => {
      const turn = new Matrix4().makeRotationFromQuaternion(new Turn().copy(rotation))
      const box = new Box3().setFromCenterAndSize(new Vector3(), new Vector3().copy(scale).multiplyScalar(growth))
      const turned = new OBB().fromBox3(box).applyMatrix4(turn)
      turned.center.copy(position)
      return turned
    }

    const pairs = []
    for (const [index, [area, other, isBall]] of cases.entries()) {
      const apart = ({ position, ...rest }) => ({ ...rest, position: { ...position, y: position.y + 20 * index } })
      const size = other.scale.x
      const solid = isBall ? { ...other, scale: at(size, size, size) } : other
      const meets = (growth: number) =>
        isBall
          ? boxOf(area, growth).intersectsSphere(new Sphere(new Vector3().copy(other.position), size / 2))
          : boxOf(area, growth).intersectsOBB(boxOf(other, 1))
      // Shapes that all but touch could go either way.
      if (meets(0.999) !== meets(1.001)) continue
      await stage.call('add', { Transform: apart(solid), MeshCollider: shape(isBall ? 'sphere' : 'box') })
      pairs.push([
        await stage.call('add', { Transform: apart(area), TriggerArea: { collisionMask: PHYSICS } }),
        meets(1),
      ])
    }
    await world.settle()

    expect(pairs.map(([area]) => [area, stage.get(area, 'core::TriggerAreaResult').size > 0])).toEqual(pairs)
    expect(pairs.filter(([, meets]) => meets).length).toBeGreaterThan(100)
    expect(pairs.filter(([, meets]) => !meets).length).toBeGreaterThan(50)
  })
})

test('a CameraModeArea has its own size, whatever its scale, and the last one entered holds', async () => {
  const { world, stage } = await watching()
  await stage.call('add', {
    Transform: { position: at(8, 1, 8), scale: at(9, 9, 9) },
    CameraModeArea: { area: at(6, 2, 6), mode: 1 },
  })
  await stage.call('add', { Transform: { position: at(10, 1, 8) }, CameraModeArea: { area: at(1, 2, 1), mode: 0 } })

  const modes = []
  for (const x of [2, 6, 10, 6, 2]) {
    await stage.call('moveGuest', at(x, 0, 8))
    await world.step(2)
    modes.push((await stage.call('get', 2, 'CameraMode')).mode)
  }

  expect(modes).toEqual([0, 1, 0, 1, 0])
})
