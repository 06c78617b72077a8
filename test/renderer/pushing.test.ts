import { components } from 'scenelink/renderer'
import { expect, test, vi } from 'vitest'
import { encode } from '../../crdt/codec.js'
import { MessageWriter } from '../../crdt/framing.js'
import { scene } from '../worlds.js'
import { listening } from './kernels.js'
import { moveTo, put } from './messages.js'

const BOX = 512
const STAGE = scene(
  'stage',
  `const box = engine.addEntity()
  export function main() {
    Transform.create(box)
    shareEntities({ components: [Transform] })
  }
  export function slide() { ecs.Tween.setMove(box, { x: 0, y: 0, z: 0 }, { x: 30, y: 0, z: 0 }, 1000) }
  export const moveTo = (x) => (Transform.getMutable(box).position.x = x)
  export const label = () => ecs.TextShape.create(box, { text: 'mine' })
  export const x = () => Transform.get(box).position.x`,
)
const NOT_DRIVING = expect.stringContaining('another renderer drives')
const xIn = (stub) => stub.scene('stage').get(BOX, 'core::Transform').position.x

async function staged(options = {}) {
  const host = await listening([STAGE], options)
  await host.kernel.step(2)
  async function xInScene() {
    await host.kernel.step(2)
    return host.call('stage', 'x')
  }
  return { ...host, xInScene }
}

test('a write reaches the scene, its mirrors and other renderers, and is not echoed', async () => {
  const { kernel, connect, stub, xInScene } = await staged()
  const asking = kernel.requestEntities({ scene: 'stage' })
  const [writer, other] = [await connect(), await stub()]
  await writer.pull()
  expect(await writer.push('stage', moveTo(BOX, 2, 7))).toEqual([])

  expect(await xInScene()).toBe(7)
  await other.update(0)
  expect(xIn(other)).toBe(7)
  expect((await asking).getComponent(components.Transform).get(BOX).position.x).toBe(7)
  expect(await writer.pull()).toEqual([])
})

test('one renderer drives a scene until it leaves, and one on standby gives way', async () => {
  const { connect } = await staged()
  const [standby, first, second] = [await connect({ standby: true }), await connect(), await connect()]
  expect(await standby.push('stage', moveTo(BOX, 2, 1))).toEqual([])
  expect(await first.push('stage', moveTo(BOX, 3, 2))).toEqual([])
  await Promise.all([standby.pull(), first.pull(), second.pull()])
  expect([standby, first, second].map((it) => it.mayDrive('stage'))).toEqual([false, true, false])
  expect(await standby.push('stage', moveTo(BOX, 4, 3))).toEqual([NOT_DRIVING])
  expect(await second.push('stage', moveTo(BOX, 4, 3))).toEqual([NOT_DRIVING])

  first.close()
  await vi.waitUntil(() => second.pull().then(() => second.mayDrive('stage')), { timeout: 60_000 })
  expect(await second.push('stage', moveTo(BOX, 4, 3))).toEqual([])
})

test('a renderer that was told it may drive, and lost the race, gets a reset', async () => {
  const { connect } = await staged()
  const [winner, loser] = [await connect(), await connect()]
  await loser.pull()
  await winner.push('stage', moveTo(BOX, 2, 1))
  expect(await loser.push('stage', moveTo(BOX, 9, 2))).toEqual([NOT_DRIVING])
  expect(await loser.pull()).toMatchObject([{ scene: 'stage', reset: true }])
})

test('a stub takes a tween over where the former driver left it', async () => {
  const { stub, call, frames, xInScene } = await staged()
  const standby = await stub({ standby: true })
  await call('stage', 'slide')
  await frames(11, standby)
  expect(xIn(standby)).toBeCloseTo(10)

  const heir = await stub()
  await frames(5, heir, standby)
  expect([xIn(heir), xIn(standby)]).toEqual([expect.closeTo(15), expect.closeTo(15)])
  await frames(15, heir, standby)
  expect(await xInScene()).toBe(30)
})

const raw = (write: (writer: MessageWriter) => unknown) => {
  const writer = new MessageWriter()
  write(writer)
  return writer.take()
}
const { PointerEventsResult, TweenState } = components

test.each([
  ['a cut message', moveTo(BOX, 9, 1).subarray(0, 30), 'claims 68 of 30 bytes'],
  ['a length of zero', new Uint8Array(8), 'claims 0 of 8 bytes'],
  ['an unknown type', Uint8Array.of(8, 0, 0, 0, 99, 0, 0, 0), 'unknown type 99'],
  ["a mirror's own message", raw((it) => it.forget(BOX, 1)), 'unknown type 128'],
  ['an entity delete', raw((it) => it.deleteEntity(BOX)), 'cannot delete entities'],
  ['a custom component', raw((it) => it.write(BOX, 3_000_000_000, 9, new Uint8Array(4))), 'not a core component'],
  ['an entity that is not there', moveTo(700, 9, 1), 'no entity 700:0'],
  ['a position that is no number', moveTo(BOX, 9, Number.NaN), 'not finite'],
  ['a short Transform', raw((it) => it.write(BOX, 1, 9, new Uint8Array(4))), '4 bytes in place of 44'],
  ['a broken value', raw((it) => it.write(BOX, TweenState.componentId, 9, Uint8Array.of(21, 1))), 'does not fit'],
  ['a put to a set', put(BOX, PointerEventsResult, 9, {}), 'can only be appended'],
  ['an append to a value', raw((it) => it.append(BOX, TweenState.componentId, new Uint8Array())), 'cannot be appended'],
])('%s is dropped with its reason, and what came before it stands', async (_name, bad, reason) => {
  const { connect, logs, xInScene } = await staged()
  const connection = await connect()
  const dropped = await connection.push('stage', Uint8Array.of(...moveTo(BOX, 2, 7), ...bad))
  expect(dropped).toEqual([expect.stringContaining(reason)])
  expect(await xInScene()).toBe(7)
  expect(logs).toEqual([])
})

test('the avatar scene takes no writes, an unknown scene is named, and an oversized push ends the connection', async () => {
  const { connect } = await staged({ limits: { pushBytes: 10_000 } })
  const connection = await connect()
  expect(await connection.push('avatars', moveTo(1000, 1, 1))).toEqual(['the avatar scene is written by Pulse alone'])
  await expect(connection.push('stag', moveTo(BOX, 1, 1))).rejects.toThrow('No scene "stag" is loaded. There are:')
  await expect(connection.push('stage', new Uint8Array(20_000))).rejects.toThrow('closed')
  expect(await connection.pull()).toMatchObject([{ reset: true }, { reset: true }])
})

test.each([2 ** 32 - 1, 2 ** 32 - 20, 2 ** 31 + 1])(
  'the timestamp %i is refused, and freezes nothing',
  async (stamp) => {
    const { kernel, connect, stub, call, frames } = await staged()
    const asking = kernel.requestEntities({ scene: 'stage' })
    const [writer, other] = [await connect(), await stub()]
    await writer.pull()
    expect(await writer.push('stage', moveTo(BOX, stamp, -1))).toEqual([expect.stringContaining(`timestamp ${stamp}`)])
    expect(await writer.pull()).toMatchObject([{ scene: 'stage', reset: true }])

    for (let x = 1; x <= 30; x++) await call('stage', 'moveTo', x)
    await frames(2, other)
    expect([(await asking).getComponent(components.Transform).get(BOX).position.x, xIn(other)]).toEqual([30, 30])
  },
)

test('after the highest timestamp that is taken, the scene and the renderer both go on writing', async () => {
  const { connect, call, xInScene } = await staged()
  const writer = await connect()
  expect(await writer.push('stage', moveTo(BOX, 2 ** 31, 1))).toEqual([])
  expect(await xInScene()).toBe(1)
  await call('stage', 'moveTo', 2)
  expect(await writer.push('stage', moveTo(BOX, 2 ** 31 + 2, 3))).toEqual([])
  expect(await xInScene()).toBe(3)
})

test('512 unknown kinds of component are refused, and the scene loses none of its own', async () => {
  const { connect, stub, call, logs } = await staged()
  const kinds = raw((it) => {
    for (let id = 1500; id < 2012; id++) it.write(BOX, id, 1, new Uint8Array(1))
  })
  const dropped = await (await connect()).push('stage', kinds)
  expect(dropped).toHaveLength(100)
  expect(dropped[0]).toBe('component 1516 is not known here: the limit "unknownKinds" is 16')

  await call('stage', 'label')
  expect((await stub()).scene('stage').get(BOX, 'core::TextShape').text).toBe('mine')
  expect(logs).toEqual([])
})

test("the kinds that a renderer writes do not count against the scene's", async () => {
  const { connect, stub, call, logs } = await staged({ limits: { components: 8 } })
  const kinds = raw((it) => Array.from({ length: 10 }, (_, index) => it.write(BOX, 1500 + index, 1, new Uint8Array(1))))
  expect(await (await connect()).push('stage', kinds)).toEqual([])
  await call('stage', 'label')
  expect((await stub()).scene('stage').dump()[BOX]).toHaveProperty(['core::TextShape', 'text'], 'mine')
  expect(logs).toEqual([])
})

test('a reset has what the renderer itself wrote', async () => {
  const { connect } = await staged()
  const [standby, heir] = [await connect({ standby: true }), await connect()]
  await standby.push('stage', moveTo(BOX, 2, 7))
  await standby.pull()
  await heir.push('stage', put(BOX, TweenState, 1, {}))
  await standby.push('stage', moveTo(BOX, 3, 8))

  const [{ reset, bytes }] = await standby.pull()
  expect(reset).toBe(true)
  expect(Buffer.from(bytes).includes(Buffer.from(moveTo(BOX, 2, 7)))).toBe(true)
})

const hitOn = (nameLength) => ({ meshName: 'x'.repeat(nameLength), length: 1 })
const longText = (length) => ({ text: 'x'.repeat(length) })

test('a renderer cannot fill a scene with appends, in one push or in many', async () => {
  const { kernel, connect } = await staged({ limits: { writerBytes: 50_000 } })
  const event = encode(PointerEventsResult.schema, { ...PointerEventsResult.schema.create(), hit: hitOn(20_000) })
  const appends = (count) =>
    raw((it) => Array.from({ length: count }, () => it.append(BOX, PointerEventsResult.componentId, event)))
  const connection = await connect()
  const tooMuch = expect.stringContaining('the limit "writerBytes" is 50000')

  expect(await connection.push('stage', appends(4))).toEqual([tooMuch, tooMuch])
  await kernel.step()
  expect(await connection.push('stage', appends(1))).toEqual([tooMuch])
})

test('a write that loses to a newer value refunds nothing', async () => {
  const { kernel, connect } = await staged({ limits: { writerBytes: 50_000 } })
  const { TextShape, UiText } = components
  const connection = await connect()
  await connection.push('stage', put(BOX, TextShape, 5, longText(40_000)))
  await connection.push('stage', put(BOX, TextShape, 1, longText(1)))
  await kernel.step()
  const more = put(BOX, UiText, 1, { value: 'x'.repeat(40_000) })
  expect(await connection.push('stage', more)).toEqual([expect.stringContaining('"writerBytes"')])

  await connection.push('stage', put(BOX, TextShape, 6, longText(1)))
  await kernel.step()
  expect(await connection.push('stage', more)).toEqual([])
})

test('renderers that come and go share one limit', async () => {
  const { connect } = await staged({ limits: { foreignBytes: 50_000 } })
  const event = encode(PointerEventsResult.schema, { ...PointerEventsResult.schema.create(), hit: hitOn(20_000) })
  const click = raw((it) => it.append(BOX, PointerEventsResult.componentId, event))
  const answers = []
  for (let visit = 0; visit < 3; visit++) answers.push(await (await connect()).push('stage', click))
  expect(answers).toEqual([[], [], [expect.stringContaining('the limit "foreignBytes" is 50000')]])
})
