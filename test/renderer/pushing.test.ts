import { components } from 'scenelink/renderer'
import { expect, test, vi } from 'vitest'
import { MessageWriter } from '../../crdt/framing.js'
import { scene } from '../worlds.js'
import { listening, moveTo, put } from './kernels.js'

const BOX = 512
const STAGE = scene(
  'stage',
  `const box = engine.addEntity()
  export function main() {
    Transform.create(box)
    shareEntities({ components: [Transform] })
  }
  export function slide() { ecs.Tween.setMove(box, { x: 0, y: 0, z: 0 }, { x: 30, y: 0, z: 0 }, 1000) }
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
