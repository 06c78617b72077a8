import { engine, NetworkEntity, NetworkParent, Transform } from '@dcl/ecs'
import { expect, test } from 'vitest'
import { createCrdtTransport } from '../../scenes/library/crdt-transport.js'
import { lines } from './stock.js'

const wants = ({ componentId = 1 }) => componentId === 1
const eager = { before: false, after: false }
const sent = { ours: [], stock: [] }
const keepIn = (name) => async (bytes) => void sent[name].push(...lines(bytes))

engine.addTransport({ filter: () => eager.before, send: async () => {} })
engine.addTransport({ type: 'renderer', ...createCrdtTransport(wants, keepIn('ours')) })
engine.addTransport({ filter: () => eager.after, send: async () => {} })
engine.addTransport({ type: 'renderer', filter: wants, send: keepIn('stock') })

test.each([
  { before: false, after: false },
  { before: true, after: false },
  { before: false, after: true },
])('an outlet sends what a stock transport does, once, beside others that want %o', async (others) => {
  Object.assign(eager, others)
  const [kept, emptied, removed, parent, child] = Array.from({ length: 5 }, () => engine.addEntity())
  for (const entity of [kept, emptied, removed, child]) Transform.create(entity)
  NetworkEntity.create(parent, { networkId: 1, entityId: parent })
  NetworkEntity.create(child, { networkId: 1, entityId: child })
  NetworkParent.create(child, { networkId: 1, entityId: parent })
  await engine.update(0)
  Transform.getMutable(kept).position.x = 3
  Transform.deleteFrom(emptied)
  engine.removeEntity(removed)
  await engine.update(0)

  expect(sent.ours).toHaveLength(8)
  expect(sent.ours.splice(0).sort()).toEqual(sent.stock.splice(0).sort())
})
