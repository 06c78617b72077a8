import fc from 'fast-check'
import { expect, test } from 'vitest'
import { EVERYTHING } from '../../crdt/store/filter.js'
import { Subscription } from '../../crdt/store/subscription.js'
import {
  contents,
  createMirror,
  createStock,
  createStore,
  id,
  joined,
  put,
  remove,
  serialized,
  unset,
} from './stock.js'

const SETTINGS = { seed: 117, numRuns: 150 }
const { components } = createStock()
const names = fc.constantFrom(...Object.keys(components))
const small = fc.nat(5)

function valueFor(name, seed) {
  if (name === 'Transform')
    return { ...components.Transform.schema.create(), position: { x: seed / 3, y: 0, z: -seed } }
  return name === 'Note' ? { text: 'ñ😀'.repeat(seed), marks: Array(seed).fill(-seed) } : { text: 'a'.repeat(seed) }
}

const edit = fc.record({
  kind: fc.constantFrom('add', 'add', 'set', 'set', 'set', 'unset', 'remove'),
  pick: fc.nat(),
  name: names,
  seed: small,
})

function perform({ engine, components: own }, entities, { kind, pick, name, seed }) {
  if (kind === 'add') entities.push(engine.addEntity())
  const at = kind === 'add' ? entities.length - 1 : pick % entities.length
  if (entities.length === 0) return
  if (kind === 'remove') engine.removeEntity(entities.splice(at, 1)[0])
  else if (kind === 'unset') own[name].deleteFrom(entities[at])
  else own[name].createOrReplace(entities[at], valueFor(name, seed))
}

test('a mirror and a stock engine that pull at any pace both equal a stock owner', async () => {
  const ticks = fc.array(fc.record({ edits: fc.array(edit, { maxLength: 6 }), pulls: fc.boolean() }), {
    maxLength: 25,
    size: 'max',
  })
  const property = fc.asyncProperty(ticks, async (history) => {
    const owner = createStock()
    const { store, commit } = createStore()
    const [mirror, stockReader, entities] = [createMirror(), createStock(), []]
    const [forMirror, forStock] = [new Subscription(store, EVERYTHING), new Subscription(store, EVERYTHING)]

    for (const { edits, pulls } of [...history, { edits: [], pulls: true }]) {
      for (const each of edits) perform(owner, entities, each)
      await owner.feed()
      commit(...owner.sent.splice(0))
      if (!pulls) continue
      mirror.feed(forMirror.pull()?.bytes ?? new Uint8Array())
      await stockReader.feed(forStock.pull()?.bytes)

      const expected = contents(owner.engine, owner.components)
      expect(contents(mirror, components)).toEqual(expected)
      expect(contents(stockReader.engine, stockReader.components)).toEqual(expected)
    }
  })
  await fc.assert(property, SETTINGS)
})

function messagesOver(entities) {
  const write = fc.record({
    entity: entities,
    name: names,
    timestamp: fc.constantFrom(0, 1, 2, 2 ** 32 - 1),
    seed: small,
  })
  const toPut = ({ entity, name, timestamp, seed }) =>
    put(entity, components[name].componentId, timestamp, serialized(components[name].schema, valueFor(name, seed)))
  const message = fc.oneof(
    { weight: 8, arbitrary: write.map(toPut) },
    {
      weight: 3,
      arbitrary: write.map(({ entity, name, timestamp }) => unset(entity, components[name].componentId, timestamp)),
    },
    { weight: 1, arbitrary: entities.map(remove) },
  )
  return fc.array(message, { maxLength: 30, size: 'max' })
}

/** What a mirror shows when fed these directly, and when fed from a store that was. */
function outcomes(messages) {
  const direct = createMirror()
  const follower = createMirror()
  const { store, commit } = createStore()
  const subscription = new Subscription(store, EVERYTHING)
  for (const message of messages) {
    direct.feed(message)
    commit(message)
    follower.feed(subscription.pull()?.bytes ?? new Uint8Array())
  }
  return [contents(direct, components), contents(follower, components)]
}

test('competing writes, ties included, resolve as in the stock engine', async () => {
  const property = fc.asyncProperty(messagesOver(fc.constantFrom(512, 513, 514)), async (messages) => {
    const stock = createStock()
    await stock.feed(joined(...messages))
    const expected = contents(stock.engine, stock.components)
    expect(outcomes(messages)).toEqual([expected, expected])
  })
  await fc.assert(property, SETTINGS)
})

test('any order and duplication of messages converges, across versions too', () => {
  const entities = fc
    .tuple(fc.constantFrom(512, 513), fc.constantFrom(0, 1, 65535))
    .map(([number, version]) => id(number, version))
  const scrambled = messagesOver(entities).chain((messages) =>
    fc.subarray(messages).chain((repeats) => {
      const all = [...messages, ...repeats]
      return fc.tuple(fc.constant(messages), fc.shuffledSubarray(all, { minLength: all.length }))
    }),
  )
  const property = fc.property(scrambled, ([messages, shuffled]) => {
    const [expected] = outcomes(messages)
    expect(outcomes(shuffled)).toEqual([expected, expected])
  })
  fc.assert(property, SETTINGS)
})
