// A renderer written from docs/renderer-protocol.md alone: `ws`, and bytes put together by hand.
import { on } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import { scene } from '../worlds.js'
import { listening } from './kernels.js'

const varint = (n: number) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)])
const uint32s = (...numbers: number[]) => [...new Uint8Array(Uint32Array.from(numbers).buffer)]
const number = (field: number, n: number) => [field << 3, ...varint(n)]
const fixed32 = (field: number, n: number) => [(field << 3) | 5, ...uint32s(n)]
const bytes = (field: number, data) => [(field << 3) | 2, ...varint(Buffer.from(data).length), ...Buffer.from(data)]

/** Each field's values, by field number. */
function fieldsOf(data: Buffer = Buffer.alloc(0)) {
  const fields = {}
  let at = 0
  const readVarint = () => (data[at] < 128 ? data[at++] : (data[at++] & 127) + 128 * readVarint())
  const take = (length: number) => {
    at += length
    return data.subarray(at - length, at)
  }
  const readers = {
    0: readVarint,
    1: () => take(8).readDoubleLE(),
    2: () => take(readVarint()),
    5: () => take(4).readUInt32LE(),
  }
  while (at < data.length) {
    const tag = readVarint()
    fields[tag >> 3] = [...(fields[tag >> 3] ?? []), readers[tag & 7]()]
  }
  return fields
}

function* crdtMessages(data: Buffer) {
  for (let at = 0; at < data.length; at += data.readUInt32LE(at)) {
    const [length, type, entity, component, timestamp] = [0, 4, 8, 12, 16].map((offset) =>
      data.readUInt32LE(at + offset),
    )
    yield { type, entity, component, timestamp, value: data.subarray(at + 24, at + length) }
  }
}

test('a client with none of our code attaches, pulls, moves an entity and clicks it', async () => {
  const source = `export function main() {
    const box = engine.addEntity()
    Transform.create(box, { position: { x: 3, y: 0, z: 0 } })
    ecs.pointerEventsSystem.onPointerDown({ entity: box }, () => console.log('clicked at', Transform.get(box).position.x))
  }`
  const shop = scene('shop', source, { base: '10,-5', parcels: ['10,-5'] })
  const { kernel, endpoint, logs } = await listening([shop], { token: 'sesame' })
  await kernel.step(2)
  const socket = new WebSocket(endpoint.url)
  onTestFinished(() => socket.terminate())
  const frames = on(socket, 'message')
  let lastNumber = 0

  async function ask(type: number, fields: number[]) {
    socket.send(Buffer.from([...fixed32(1, (type << 27) | ++lastNumber), ...fields]))
    const answer = fieldsOf((await frames.next()).value[0])
    expect(answer[1][0] & 0x07ffffff).toBe(lastNumber)
    if (answer[1][0] >>> 27 === 9) throw new Error(String(answer[3]))
    expect(answer[1][0] >>> 27).toBe(type + 1)
    return answer
  }

  expect((await frames.next()).value[0].toString('hex')).toBe('0d00000058')
  const [port] = (await ask(5, bytes(4, 'renderer')))[2]
  const procedures = (await ask(7, [...fixed32(2, port), ...bytes(4, 'RendererService')]))[5].map((it) => fieldsOf(it))
  const ids = Object.fromEntries(procedures.map((it) => [String(it[2]), it[1][0]]))
  expect(Object.keys(ids)).toEqual(['Attach', 'Pull', 'Push', 'ReadFile', 'FindFiles'])
  const call = async (name: string, request: number[] = []) =>
    fieldsOf((await ask(1, [...fixed32(2, port), ...fixed32(4, ids[name]), ...bytes(6, request)]))[6]?.[0])

  await expect(call('Pull')).rejects.toThrow('Call Attach first.')
  await call('Attach', bytes(1, 'sesame'))
  const pulled = await call('Pull')
  const info = fieldsOf(pulled[1][1])
  expect([String(info[2]), fieldsOf(info[3][0])]).toEqual(['shop', { 1: [160], 3: [-80] }])
  expect(pulled[3].map(String)).toEqual(['shop'])
  const update = pulled[2].map((it) => fieldsOf(it)).find((it) => String(it[1]) === 'shop')
  expect(update[2]).toEqual([1])
  const { timestamp, value } = [...crdtMessages(update[3][0])].find((it) => it.entity === 512 && it.component === 1)
  expect(value.readFloatLE(0)).toBe(3)

  value.writeFloatLE(4, 0)
  const press = [...bytes(2, number(7, 512)), ...number(4, 1)]
  const data = [
    ...[...uint32s(24 + value.length, 1, 512, 1, timestamp + 1, value.length), ...value],
    ...[...uint32s(24 + press.length, 4, 512, 1063, 0, press.length), ...press],
  ]
  expect(await call('Push', [...bytes(1, 'shop'), ...bytes(2, data)])).toEqual({})
  await kernel.step(2)
  expect(logs).toEqual(['clicked at 4'])
})
