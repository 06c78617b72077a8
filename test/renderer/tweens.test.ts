import { Quaternion, Vector3 } from '@dcl/ecs-math'
import { expect, test } from 'vitest'
import { scene, worldOf } from '../worlds.js'
import { listening } from './kernels.js'

const BOX = 512
const [ACTIVE, COMPLETED, PAUSED] = [0, 1, 2]
const at = (x = 0, y = 0, z = 0) => ({ x, y, z })
const near = (value: object) =>
  Object.fromEntries(Object.entries(value).map(([key, number]) => [key, expect.closeTo(number, 3)]))
const mode = (name: string, fields: object) => ({ $case: name, [name]: fields })
const move = (from: number, to: number, more = {}) => ({
  mode: mode('move', { start: at(from), end: at(to) }),
  duration: 1000,
  easingFunction: 0,
  ...more,
})

const STAGE = `
  const box = engine.addEntity()
  export function main() {
    Transform.create(box, { position: { x: 1, y: 2, z: 3 }, scale: { x: 2, y: 2, z: 2 } })
    shareEntities({ components: [Transform] })
    engine.addSystem(() => { if (ecs.tweenSystem.tweenCompleted(box)) console.log('completed') })
  }
  export function play(tween, sequence) {
    ecs.Tween.createOrReplace(box, tween)
    if (sequence) ecs.TweenSequence.createOrReplace(box, sequence)
  }
  export function playEach(tweens) { for (const tween of tweens) ecs.Tween.create(engine.addEntity(), tween) }
  export function setPlaying(playing) { ecs.Tween.getMutable(box).playing = playing }
  export function remove() { ecs.Tween.deleteFrom(box) }
  export function destroy() { engine.removeEntity(box) }
  export function place(x) { Transform.getMutable(box).position.x = x }
  export function x() { return Transform.get(box).position.x }`

/** Resolves in the frame in which the renderer has first seen the tween. */
async function playing(tween: object, sequence?: object, others = []) {
  const world = await worldOf([scene('stage', STAGE), ...others])
  const stage = world.scene('stage')
  await world.step()
  await stage.call('play', tween, sequence)
  await world.step()
  return {
    world,
    stage,
    transform: () => stage.get(BOX, 'core::Transform'),
    state: () => stage.getOrNull(BOX, 'core::TweenState'),
  }
}

test('a move takes its duration, ends exactly, completes once and then leaves the world quiet', async () => {
  const { world, stage, transform, state } = await playing(move(0, 10))
  await world.step(15)
  expect(transform()).toMatchObject({ position: near(at(5)), scale: at(2, 2, 2) })
  expect(state()).toEqual({ state: ACTIVE, currentTime: 0.5 })

  await world.step(15)
  expect(state()).toEqual({ state: COMPLETED, currentTime: 1 })
  await world.settle()
  expect(await stage.call('x')).toBe(10)
  expect(stage.logs).toEqual(['completed'])
})

test("a tweened Transform reaches another scene's mirror", async () => {
  const watcher = scene('watcher', `export async function main() { await requestEntities({ scene: 'stage' }) }`)
  const { world } = await playing(move(0, 10), undefined, [watcher])
  await world.settle()
  expect(world.scene('watcher').mirror('stage').get(BOX, 'core::Transform').position).toEqual(at(10))
})

const turn = (degrees: number) => Quaternion.fromEulerDegrees(0, degrees, 0)

test.each([
  ['rotate', { start: turn(0), end: turn(90) }, { rotation: near(turn(45)), position: at(1, 2, 3) }],
  ['scale', { start: at(1, 1, 1), end: at(3, 5, 7) }, { scale: near(at(2, 3, 4)) }],
  [
    'move',
    { start: at(), end: at(4, 2, -4), faceDirection: true },
    { position: near(at(2, 1, -2)), rotation: near(Quaternion.lookRotation(Vector3.create(4, 2, -4))) },
  ],
  [
    'moveRotateScale',
    { positionStart: at(), positionEnd: at(2), rotationStart: turn(0), rotationEnd: turn(60) },
    { position: near(at(1)), rotation: near(turn(30)), scale: at(2, 2, 2) },
  ],
  ['moveContinuous', { direction: at(0, 0, 5), speed: 4 }, { position: near(at(1, 2, 5)) }],
  ['rotateContinuous', { direction: turn(-1), speed: 90 }, { rotation: near(turn(-45)) }],
  ['textureMove', { start: { x: 0, y: 0 }, end: { x: 1, y: 0 } }, { position: at(1, 2, 3) }],
  ['textureMoveContinuous', { direction: { x: 1, y: 0 }, speed: 1 }, { position: at(1, 2, 3) }],
])('the mode %s, half way and at its end', async (name, fields, halfWay) => {
  const { world, transform, state } = await playing({ mode: mode(name, fields), duration: 1000, easingFunction: 0 })
  await world.step(15)
  expect(transform()).toMatchObject(halfWay)
  await world.step(15)
  expect(state().state).toBe(COMPLETED)
})

test('a continuous tween without a duration goes on, and one of a texture lets the world settle', async () => {
  const endless = (name, direction) => ({ mode: mode(name, { direction, speed: 1 }), duration: 0, easingFunction: 0 })
  const { world, stage, transform, state } = await playing(endless('moveContinuous', at(1)))
  await world.step(90)
  expect(transform().position.x).toBeCloseTo(4, 3)

  await stage.call('play', endless('textureMoveContinuous', { x: 1, y: 0 }))
  await world.settle()
  expect(state().state).toBe(ACTIVE)
})

test('each easing follows its textbook curve', async () => {
  const power = (n) => (t) => t ** n
  const elastic = (period) => (t) => 2 ** (10 * t - 10) * Math.cos(((t - 1) * 2 * Math.PI) / period)
  const back = (s) => (t) => t * t * ((s + 1) * t - s)
  // Four parabolas, which touch the ground at 1, 3, 7 and 15 elevenths.
  const bounce = (t) => Math.max(...[0.5, 2, 5, 11].map((top, n) => ((2 ** n / 2) ** 2 - (11 * t - top) ** 2) / 16))
  const families = [
    [power(2)],
    [(t) => 1 - Math.cos((t * Math.PI) / 2)],
    [(t) => 2 ** (10 * t - 10)],
    [elastic(0.3), elastic(0.45)],
    [bounce],
    [power(3)],
    [power(4)],
    [power(5)],
    [(t) => 1 - Math.sqrt(1 - t * t)],
    [back(1.70158), back(1.70158 * 1.525)],
  ]
  const curves = families.flatMap(([start, half = start]) => [
    start,
    (t) => 1 - start(1 - t),
    (t) => (t < 0.5 ? half(2 * t) / 2 : 1 - half(2 - 2 * t) / 2),
  ])
  curves.unshift((t) => t)
  const world = await worldOf([scene('stage', STAGE)])
  const stage = world.scene('stage')
  await stage.call(
    'playEach',
    curves.map((_, easingFunction) => move(0, 1, { easingFunction })),
  )
  await world.step()

  for (let frame = 1; frame < 30; frame++) {
    await world.step()
    const places = curves.map((_, index) => stage.get(BOX + 1 + index, 'core::Transform').position.x)
    expect(places).toEqual(curves.map((curve) => expect.closeTo(curve(frame / 30), 2)))
  }
})

test('a paused tween stands still, and resumes where it was', async () => {
  const { world, stage, transform, state } = await playing(move(0, 30))
  await world.step(10)
  await stage.call('setPlaying', false)
  await world.settle()
  expect(state().state).toBe(PAUSED)
  expect(transform().position.x).toBeCloseTo(10)

  await stage.call('setPlaying', true)
  await world.step(6)
  expect(state().state).toBe(ACTIVE)
  expect(transform().position.x).toBeCloseTo(15)
})

test('a tween starts at its currentTime, and the same one written again plays again', async () => {
  const tween = move(0, 10, { currentTime: 0.8 })
  const { world, stage, transform } = await playing(tween)
  expect(transform().position.x).toBeCloseTo(8)
  await world.settle()
  await stage.call('play', tween)
  await world.step()
  expect(transform().position.x).toBeCloseTo(8)
})

test("the SDK's sequence plays each tween to its end, in order", async () => {
  const short = { duration: 200 }
  const { world, stage, transform } = await playing(move(0, 1, short), {
    sequence: [move(1, 2, short), move(2, 3, short)],
  })
  const ends = new Set()
  await world.until(() => Number.isInteger(transform().position.x) && ends.add(transform().position.x).has(3))
  await world.settle()
  expect([...ends]).toEqual([0, 1, 2, 3])
  expect(stage.logs).toEqual(['completed', 'completed', 'completed'])
})

test.each([
  ['restart', 0, [0, 1, 0, 1, 0, 1]],
  ['yoyo', 1, [0, 1, 0, 1, 0, 1]],
])("the SDK's %s loop keeps going", async (name, loop, expected) => {
  const { world, transform } = await playing(move(0, 1, { duration: 200 }), { sequence: [], loop })
  const ends = []
  let wentBack = false
  let last = 0
  await world.until(() => {
    const { x } = transform().position
    wentBack ||= x < last && x > 0
    last = x
    if (Number.isInteger(x) && ends.at(-1) !== x) ends.push(x)
    return ends.length === expected.length
  })
  expect({ ends, wentBack }).toEqual({ ends: expected, wentBack: name === 'yoyo' })
})

test.each(['remove', 'destroy'])('a tween stops, and its state goes, after %s()', async (action) => {
  const { world, stage, state } = await playing(move(0, 10, { duration: 60_000 }))
  await stage.call(action)
  await world.settle({ maxTicks: 30 })
  expect(state()).toBeNull()
})

test('no duration jumps to the end, and numbers that overflow leave the Transform alone', async () => {
  const { world, stage, transform, state } = await playing(move(0, 10, { duration: 0 }))
  expect([transform().position.x, state().state]).toEqual([10, COMPLETED])
  await stage.call('play', move(1e39, -1e39))
  await world.settle()
  expect(world.renderer.scene('stage').get(BOX, 'core::Transform').position.x).toBe(10)
})

test('an entity that is placed two ticks after its tween was removed stays there', async () => {
  const { world, stage } = await playing(move(0, 10))
  await world.step(5)
  await stage.call('remove')
  await world.step(2)
  await stage.call('place', 0)
  await world.settle()
  expect(await stage.call('x')).toBe(0)
})

test('the identity spins about the up axis, as in explorers', async () => {
  const spin = mode('rotateContinuous', { direction: Quaternion.Identity(), speed: 90 })
  const { world, stage } = await playing({ mode: spin, duration: 1000, easingFunction: 0 })

  await world.settle()

  expect(stage.get(BOX, 'core::Transform').rotation).toEqual(near(Quaternion.fromEulerDegrees(0, 90, 0)))
})

test('an end that moveRotateScale leaves out is where the entity was', async () => {
  const ends = mode('moveRotateScale', { positionEnd: at(5, 2, 3), scaleStart: at(4, 4, 4) })
  const { world, stage } = await playing({ mode: ends, duration: 1000, easingFunction: 0 })

  await world.step(15)

  expect(stage.get(BOX, 'core::Transform')).toMatchObject({ position: near(at(3, 2, 3)), scale: near(at(3, 3, 3)) })
})

test.each([
  ['a system', 'engine.addSystem(() => place())'],
  ['a timer', 'ecs.timers.setInterval(place, 1)'],
])('whichever side is ahead, spinning entities keep the positions that %s gives them', async (_, driver) => {
  const source = `
    const spin = { $case: 'rotateContinuous', rotateContinuous: { direction: { x: 0, y: 1, z: 0, w: 0 }, speed: 45 } }
    const boxes = Array.from({ length: 40 }, () => engine.addEntity())
    for (const box of boxes) Transform.create(box), ecs.Tween.create(box, { mode: spin, duration: 0, easingFunction: 0 })
    let next = -5
    const place = () => boxes[next++] && (Transform.getMutable(boxes[next - 1]).position.x = next)
    export const main = () => void ${driver}
    export const xs = () => boxes.map((box) => Transform.get(box).position.x)`
  const { kernel, stub } = await listening([scene('stage', source)])
  const renderer = await stub()
  const { pull } = renderer.connection

  // In real time a tick can come between a frame's pull and its push, and a frame can come twice between two ticks.
  for (let frame = 0; frame < 90; frame++) {
    renderer.connection.pull = frame % 3 ? pull : () => pull().finally(() => kernel.step())
    if (frame % 4) await kernel.step()
    await renderer.update(1 / 30)
  }

  const transforms = renderer.scene('stage').getEntitiesWith('core::Transform', 'core::Tween')
  expect(transforms.map(([, { position }]) => position.x)).toEqual(transforms.map((_, index) => index + 1))
  expect(transforms.filter(([, { rotation }]) => Math.abs(rotation.y) > 0.5)).toHaveLength(40)
})
