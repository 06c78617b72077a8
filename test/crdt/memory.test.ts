import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createMirror, createStock, joined, put, serialized } from './stock.js'

const { Transform } = createStock().components
const transformAt = (x) => ({ ...Transform.schema.create(), position: { x, y: 2, z: -x }, parent: 70_000 })

test('a value that outlives the rest of its batch does not keep the batch in memory', () => {
  const mirror = createMirror()
  for (let batch = 0; batch < 300; batch++) {
    mirror.feed(joined(put(600 + batch, 7, 1, [batch % 256]), put(512, 7, batch, Array(10_000).fill(1))))
    expect(mirror.replica.arena.heldBytes).toBeLessThan(50_000)
  }
  for (let batch = 0; batch < 300; batch++) expect([...mirror.replica.value(600 + batch, 7)]).toEqual([batch % 256])
})

test('mirrors that share their batches each keep their own values, and change no batch', () => {
  const writes = fc.array(fc.record({ entity: fc.integer({ min: 512, max: 520 }), size: fc.nat(3000) }))
  const property = fc.property(fc.array(fc.tuple(writes, fc.boolean())), (history) => {
    const [all, some] = [0, 1].map(() => ({ mirror: createMirror(), expected: new Map() }))
    let stamp = 0
    for (const [batch, isForBoth] of history) {
      const values = batch.map(({ entity, size }) => [entity, Array(size).fill(++stamp % 256), stamp])
      const bytes = joined(...values.map(([entity, value, timestamp]) => put(entity, 7, timestamp, value)))
      const before = Buffer.from(bytes)
      for (const { mirror, expected } of isForBoth ? [all, some] : [all]) {
        mirror.feed(bytes)
        for (const [entity, value] of values) expected.set(entity, value)
      }
      expect(before.equals(bytes)).toBe(true)
    }
    for (const { mirror, expected } of [all, some]) {
      for (const [entity, value] of expected)
        expect(Buffer.from(value).equals(mirror.replica.value(entity, 7))).toBe(true)
    }
  })
  fc.assert(property, { seed: 117, numRuns: 50 })
})

test.each([0, 1, 2, 3].flatMap((before) => [0, 1].map((start) => [before, start])))(
  'a Transform reads the same behind a value of %i bytes, in a batch that starts at byte %i',
  (before, start) => {
    const mirror = createMirror()
    const messages = [
      put(512, 7, 1, Array(before).fill(9)),
      put(512, 1, 1, serialized(Transform.schema, transformAt(1.5))),
    ]
    mirror.feed(joined(new Uint8Array(start), ...messages).subarray(start))
    expect(mirror.getComponent(Transform).get(512)).toEqual(transformAt(1.5))
  },
)
