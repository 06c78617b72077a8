import { expect, test } from 'vitest'
import { EVERYTHING, Filter } from '../../crdt/store/filter.js'
import { Subscription } from '../../crdt/store/subscription.js'
import { append, createStore, id, lines, put, remove } from './stock.js'

function subscribed(selection = {}, limits = {}) {
  const { store, commit } = createStore(limits)
  const subscribe = () => new Subscription(store, new Filter([{ from: 0, to: 65535, ...selection }]))
  const subscription = subscribe()
  subscription.pull()
  return { store, commit, subscribe, subscription, pull: () => lines(subscription.pull()?.bytes) }
}

test('a slow reader gets the latest value only', () => {
  const { commit, pull } = subscribed()
  for (let timestamp = 1; timestamp <= 100; timestamp++) commit(put(512, 7, timestamp, [timestamp]))
  expect(pull()).toEqual(['put 512:0 7 100'])
  expect(pull()).toEqual([])
})

test('a range is inclusive, and applies to the number at every version', () => {
  const { commit, pull } = subscribed({ from: 1000, to: 1010 })
  commit(...[id(999), id(1000), id(1010, 40_000), id(1011), id(5, 1005)].map((entity) => put(entity, 7, 1, [1])))
  expect(pull()).toEqual(['put 1000:0 7 1', 'put 1010:40000 7 1'])
})

test('a reader is told of no delete but those of entities that it holds', () => {
  const { commit, subscription } = subscribed({ from: 1000, to: 1010, componentIds: [7] })
  commit(put(2000, 7, 1, [1]), put(1001, 8, 1, [1]))
  expect(subscription.pull()).toBeUndefined()
  commit(remove(2000), remove(1001))
  expect(subscription.pull()).toBeUndefined()
})

test('a reader is sent the exact id that it holds, however often the number was recycled', () => {
  const { commit, pull } = subscribed()
  commit(put(id(512, 0), 7, 1, [0]))
  pull()
  for (let version = 1; version <= 3; version++)
    commit(remove(id(512, version - 1)), put(id(512, version), 7, 1, [version]))
  expect(pull()).toEqual(['remove 512:0', 'put 512:3 7 3'])
})

test('a delete kills every version up to its own', () => {
  const { commit, pull } = subscribed()
  commit(remove(id(512, 5)), put(id(512, 2), 7, 1, [2]), put(id(512, 5), 7, 1, [5]))
  expect(pull()).toEqual([])
})

test('equal readers share a batch, but ever new filters do not keep theirs for good', () => {
  const { store, commit } = createStore()
  commit(put(512, 7, 1, Array(10_000).fill(1)))
  const snapshotTo = (to) => new Subscription(store, new Filter([{ from: 0, to }])).pull().bytes
  const first = snapshotTo(1000)
  expect(snapshotTo(1000)).toBe(first)

  for (let to = 1001; to < 1020; to++) snapshotTo(to)
  const later = snapshotTo(1000)
  expect(later).not.toBe(first)
  expect(later).toEqual(first)
})

test('10,000 lives leave an empty snapshot, and a store that grew with numbers alone', () => {
  const { store, commit, subscribe } = subscribed()
  for (let cycle = 0; cycle < 10_000; cycle++) {
    const entity = id(512 + (cycle % 4), cycle >> 2)
    commit(put(entity, 7, 1, Array(40).fill(1)))
    commit(remove(entity))
  }
  expect(subscribe().pull()).toEqual({ reset: true, bytes: new Uint8Array(), missedEvents: false })
  expect(store.bytes).toBe(0)
  expect(store.arena.heldBytes).toBe(0)
  let deaths = 0
  for (let death = store.deaths.firstAfter(0); death; death = death.newer) deaths++
  expect(deaths).toBe(4)
})

test('readers with an equal filter and cursor share one batch, and still know what they hold', () => {
  const { commit, subscription, subscribe } = subscribed({ componentIds: [7] })
  const other = subscribe()
  other.pull()
  commit(put(512, 7, 1, [1]))
  expect(other.pull().bytes).toBe(subscription.pull().bytes)

  commit(remove(512))
  expect(lines(subscription.pull().bytes)).toEqual(['remove 512:0'])
})

test('a new subscription starts at the end of the append log', () => {
  const { commit, subscribe, pull } = subscribed()
  commit(append(512, 9, [1]))
  const late = subscribe()
  commit(append(512, 9, [2]), append(512, 9, [2]))
  expect(lines(late.pull().bytes)).toEqual(['append 512:0 9 2', 'append 512:0 9 2'])
  expect(pull()).toEqual(['append 512:0 9 1', 'append 512:0 9 2', 'append 512:0 9 2'])
})

test('a reader that falls off the log is told, but only about components that it reads', () => {
  const { store, commit, subscription } = subscribed({ componentIds: [9] }, { appendLogEntries: 3 })
  const unconcerned = new Subscription(store, new Filter([{ from: 0, to: 65535, componentIds: [7] }]))
  for (let value = 1; value <= 5; value++) commit(append(512, 9, [value]))

  const batch = subscription.pull()
  expect(lines(batch.bytes)).toEqual(['append 512:0 9 3', 'append 512:0 9 4', 'append 512:0 9 5'])
  expect(batch.missedEvents).toBe(true)
  expect(unconcerned.pull().missedEvents).toBe(false)
})

test('an append set keeps its latest hundred values', () => {
  const { store, commit } = subscribed()
  for (let value = 0; value < 250; value++) commit(append(512, 9, [value]))
  expect(store.setOf(512, 9).map(([value]) => value)).toEqual(Array.from({ length: 100 }, (_, index) => 150 + index))
})

test('a standing value reaches old and late readers once each', () => {
  const { store, commit, subscribe, pull } = subscribed()
  commit(append(512, 9, [1]))
  store.retainLatest(512, 9)
  expect(pull()).toEqual(['append 512:0 9 1'])
  expect(lines(subscribe().pull().bytes)).toEqual(['append 512:0 9 1'])

  commit(append(512, 9, [2]))
  expect(lines(subscribe().pull().bytes)).toEqual([])
})

test('what was appended while an entity was outside a share stays outside', () => {
  const { commit, pull } = subscribed({ componentIds: [9], having: [7] })
  commit(append(512, 9, [1]))
  commit(put(512, 7, 1, []), append(512, 9, [2]))
  expect(pull()).toEqual(['append 512:0 9 2'])
})

test('a writer is not sent what it wrote, except in its first batch', () => {
  const { store, commit } = createStore()
  const own = new Subscription(store, EVERYTHING, 1)
  commit(put(512, 6, 1, [1]))
  expect(lines(own.pull().bytes)).toEqual(['put 512:0 6 1'])
  commit(put(512, 7, 1, [1]), append(512, 9, [1]))
  store.commit([put(512, 8, 1, [2])], { writer: 2, onMessageError: expect.unreachable })
  expect(lines(own.pull().bytes)).toEqual(['put 512:0 8 2'])
})
