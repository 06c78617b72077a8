import fc from 'fast-check'
import { expect, test } from 'vitest'
import { EVERYTHING } from '../../crdt/store/filter.js'
import { Subscription } from '../../crdt/store/subscription.js'
import {
  append,
  createMirror,
  createStock,
  createStore,
  joined,
  lines,
  put,
  remove,
  serialized,
  unset,
} from './stock.js'

const words = (...values) => new Uint8Array(Uint32Array.from(values).buffer)
const before = put(512, 7, 1, [1])
const after = put(513, 7, 1, [2])

function survivors(...messages) {
  const { store, commit, faults } = createStore({ valueBytes: 100 })
  commit(...messages)
  return { kept: lines(new Subscription(store, EVERYTHING).pull().bytes), faults }
}

test.each([
  ['a frame of length 0', words(0, 99), /claims 0 of/],
  ['a frame longer than the buffer', words(9999, 1), /claims 9999 of/],
  ['an inner length that is too long', words(28, 1, 600, 7, 1, 5, 0), /content needs 29/],
  ['an inner length that is too short', words(28, 1, 600, 7, 1, 0, 0), /content needs 24/],
  ['an inner length of 2^32-1', words(28, 1, 600, 7, 1, 2 ** 32 - 1, 0), /content needs/],
  ['a put without its fields', words(12, 1, 600), /content needs 24/],
  ['an entity delete with more in it', words(16, 3, 512, 0), /content needs 12/],
])('%s is one fault, and ends the buffer', (_name, bad, reason) => {
  expect(survivors(before, bad, after)).toEqual({ kept: ['put 512:0 7 1'], faults: [expect.stringMatching(reason)] })
})

test.each([
  ['a 4-byte Transform', put(600, 1, 1, [0, 0, 0, 0]), /Transform has 4 bytes/],
  ['an appended Transform', append(600, 1, Array(44).fill(0)), /cannot be appended/],
  ['an unknown type', words(12, 99, 0), /unknown type 99/],
  ["a type that is the kernel's own", words(20, 128, 512, 7, 0), /unknown type 128/],
  ['a value over the limit', put(600, 7, 1, Array(101).fill(0)), /"valueBytes" is 100/],
])('%s is one fault, and the messages around it stand', (_name, bad, reason) => {
  expect(survivors(before, bad, after)).toEqual({
    kept: ['put 512:0 7 1', 'put 513:0 7 2'],
    faults: [expect.stringMatching(reason)],
  })
})

test('a buffer cut anywhere keeps exactly its whole messages', () => {
  const whole = joined(before, after)
  for (let length = before.length + 1; length < whole.length; length++) {
    expect(survivors(whole.subarray(0, length))).toEqual({ kept: ['put 512:0 7 1'], faults: [expect.any(String)] })
  }
})

test('whatever damaged bytes leave in a store, readers get as sound messages', () => {
  const sound = joined(
    before,
    append(512, 8, [1, 2]),
    unset(512, 7, 2),
    put(513, 1, 1, Array(44).fill(0)),
    remove(513),
    after,
  )
  const damage = fc.array(fc.tuple(fc.nat(sound.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 })
  const property = fc.property(damage, (changes) => {
    const bytes = sound.slice()
    for (const [at, byte] of changes) bytes[at] = byte
    const { store, commit } = createStore()
    const subscription = new Subscription(store, EVERYTHING)
    commit(bytes)
    const faults = []
    createMirror(faults).feed(subscription.pull().bytes)
    expect(faults).toEqual([])
  })
  fc.assert(property, { seed: 19, numRuns: 2000 })
})

test('a value that does not fit its schema reads as absent, and never as its neighbour', () => {
  const { Note } = createStock().components
  const good = serialized(Note.schema, { text: 'fine', marks: [] })
  const faults = []
  const mirror = createMirror(faults)
  mirror.feed(joined(put(512, Note.componentId, 1, [4, 0, 0, 0]), put(513, Note.componentId, 1, good)))

  expect([...mirror.getEntitiesWith(Note)]).toEqual([[513, { text: 'fine', marks: [] }]])
  expect(faults).toEqual([expect.stringMatching(/test::Note of entity 512:0 does not fit/)])
  expect(mirror.getComponent(Note).has(512)).toBe(false)
})

test('a batch that ends in a component delete removes it from a stock engine', async () => {
  const stock = createStock()
  const { TextShape } = stock.components
  const { store, commit } = createStore()
  const subscription = new Subscription(store, EVERYTHING)
  commit(put(512, TextShape.componentId, 1, serialized(TextShape.schema, { text: 'hello' })))
  await stock.feed(subscription.pull().bytes)
  expect(TextShape.get(512).text).toBe('hello')

  commit(unset(512, TextShape.componentId, 2))
  await stock.feed(subscription.pull().bytes)
  expect(TextShape.has(512)).toBe(false)
})
