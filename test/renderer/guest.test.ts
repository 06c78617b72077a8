// The stand-in who is a scene's PlayerEntity, its camera, and what the SDK tells of players who come and go.
import { Quaternion } from '@dcl/ecs-math'
import { expect, test } from 'vitest'
import { worldOf } from '../worlds.js'
import { AWAY, BUILDER, inWorld, stageWith } from './media.js'

const [PLAYER, CAMERA] = [1, 2]
const at = (x = 0, y = 0, z = 0) => ({ x, y, z })
const near = (value: object) =>
  Object.fromEntries(Object.entries(value).map(([key, number]) => [key, expect.closeTo(number, 3)]))
const EAST = near(Quaternion.fromEulerDegrees(0, 90, 0))

const SOURCE = `${BUILDER}
  import { movePlayerTo } from '~system/RestrictedActions'
  import { readFile } from '~system/Runtime'
  export const move = (request) => void movePlayerTo(request).then(({ success }) => console.log('arrived', success))
  export const read = (fileName) => readFile({ fileName }).then(({ content }) => new TextDecoder().decode(content))
  export const wereKeysPressed = () => keys
  let keys = false
  engine.addSystem(() => (keys ||= [1, 2].every((button) => ecs.inputSystem.isTriggered(button, 1))))`

async function staged(manifest = {}, files = {}) {
  const world = await worldOf([stageWith(files, SOURCE, { scene: AWAY, ...manifest })])
  const stage = world.scene('stage')
  await world.step()
  return { world, stage, placeOf: (entity: number) => stage.call('get', entity, 'Transform') }
}

test("the guest and the camera face a spawn point's cameraTarget", async () => {
  const { placeOf } = await staged({ spawnPoints: [{ position: at(2, 0, 8), cameraTarget: at(14, 1.6, 8) }] })

  expect(await placeOf(PLAYER)).toMatchObject({ position: at(2, 0, 8), rotation: EAST })
  expect(await placeOf(CAMERA)).toMatchObject({ position: near(at(2, 1.6, 8)), rotation: EAST })
})

test('a move with a duration takes that long, and one without a target keeps the way that the guest faces', async () => {
  const { world, stage, placeOf } = await staged()
  await stage.call('move', { newRelativePosition: at(2, 0, 2), avatarTarget: at(9, 5, 2) })
  await world.step(2)

  await stage.call('move', { newRelativePosition: at(8, 0, 2), duration: 1 })
  await world.step(15)
  expect((await placeOf(PLAYER)).position.x).toBeCloseTo(5, 0)
  expect(stage.logs).toEqual(['arrived true'])
  await world.step(20)

  expect(await placeOf(PLAYER)).toMatchObject({ position: at(8, 0, 2), rotation: EAST })
  expect(stage.logs).toEqual(['arrived true', 'arrived true'])
})

test.each([
  [{ $case: 'time', time: 2 }, 4],
  [{ $case: 'speed', speed: 2 }, 2],
  [{ $case: 'speed', speed: 0 }, 8],
  [{ $case: 'time', time: 0 }, 8],
])('with the transition %j, the camera is %d m along after a second', async (transitionMode, x) => {
  const { world, stage, placeOf } = await staged()
  const rig = await stage.call('add', {
    Transform: { position: at(8, 1.6, 0) },
    VirtualCamera: { defaultTransition: { transitionMode } },
  })

  await stage.call('set', CAMERA, { MainCamera: { virtualCameraEntity: rig } })
  await world.step(32)
  expect((await placeOf(CAMERA)).position.x).toBeCloseTo(x, 1)
  await world.settle()
  expect([(await placeOf(CAMERA)).position.x, await stage.call('get', CAMERA, 'CameraMode')]).toEqual([8, { mode: 2 }])

  await stage.call('set', CAMERA, { MainCamera: {} })
  await world.settle()
  expect([(await placeOf(CAMERA)).position.x, await stage.call('get', CAMERA, 'CameraMode')]).toEqual([0, { mode: 0 }])
})

test('two keys in one frame reach the scene in one tick', async () => {
  const { world, stage } = await staged()

  stage.click(0, { button: 'primary', gesture: 'down', analog: 0.5 })
  stage.click(0, { button: 'secondary', gesture: 'down' })
  await world.settle()

  expect(await stage.call('wereKeysPressed')).toBe(true)
  expect([...stage.get(0, 'core::PointerEventsResult')].map(({ analog }) => analog)).toEqual([0.5, undefined])
})

test('readFile finds a file in any case', async () => {
  const { stage } = await staged({}, { 'Texts/Big_Tree.txt': 'oak' })

  expect(await stage.call('read', 'texts/big_tree.TXT')).toBe('oak')
})

test('a player outside the parcels keeps their entity, and loses what the SDK takes for being inside', async () => {
  const { world, stage } = await staged()
  const ada = await world.join({ position: inWorld(8, 0, 8) })
  async function partsAt(x: number) {
    ada.teleport(inWorld(x, 0, 8))
    await world.settle()
    const values = ['PlayerIdentityData', 'Transform', 'AvatarBase'].map((name) => stage.call('get', 32, name))
    return (await Promise.all(values)).map(Boolean)
  }

  expect([await partsAt(8), await partsAt(20), await partsAt(8)]).toEqual([
    [true, true, true],
    [true, true, false],
    [true, true, true],
  ])
})
