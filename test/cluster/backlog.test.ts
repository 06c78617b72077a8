import { expect, test } from 'vitest'
import { entityId } from '../../dist/crdt/entity.js'
import { DELETE_ENTITY, MessageReader, MessageWriter } from '../../dist/crdt/framing.js'
import { Replica } from '../../dist/crdt/mirror/replica.js'
import { EVERYTHING, Filter } from '../../dist/crdt/store/filter.js'
import { Store } from '../../dist/crdt/store/store.js'
import { Subscription } from '../../dist/crdt/store/subscription.js'
import { Backlog } from '../../dist/kernel/cluster/backlog.js'
import { limitsWith } from '../../dist/kernel/limits.js'
import { seededRandom } from '../../dist/platform/random.js'

const [VALUE, MARK, EVENTS] = [3001, 3002, 3003]
const MARKED = new Filter([{ from: 0, to: 600, componentIds: [VALUE, EVENTS], having: [MARK] }])
const WRITER = { writer: 1, onMessageError: expect.unreachable }
const SEEDS = Array.from({ length: 20 }, (_, index) => index + 1)

/** Returns a function that makes one tick's random changes, and returns the batch that `filter` lets through. */
function changing(seed, filter) {
  const random = seededRandom(seed)
  const store = new Store(limitsWith())
  const subscription = new Subscription(store, filter)
  const versions = [0, 0, 0]
  let clock = 0
  return () => {
    const out = new MessageWriter()
    for (let change = 0; change < 3; change++) {
      const at = Math.floor(random() * versions.length)
      const entity = entityId(512 + at, versions[at])
      const value = Buffer.from(String(++clock))
      const kind = random()
      if (kind < 0.08) out.deleteEntity(entityId(512 + at, versions[at]++))
      else if (kind < 0.3) out.append(entity, EVENTS, value)
      else out.write(entity, kind < 0.6 ? MARK : VALUE, clock, random() < 0.25 ? undefined : value)
    }
    store.commit([out.take()], WRITER)
    return subscription.pull() ?? { reset: false, bytes: new Uint8Array(), missedEvents: false }
  }
}

const contentOf = (replica) =>
  [...replica.entities()].sort().map((it) => [it, replica.value(it, VALUE), replica.setOf(it, EVENTS)])

test.each(SEEDS)('a mirror that pulls now and then equals one that gets every batch (seed %i)', (seed) => {
  const [tick, random] = [changing(seed, MARKED), seededRandom(seed + 100)]
  const [prompt, slow] = [new Replica(expect.unreachable), new Replica(expect.unreachable)]
  const backlog = new Backlog(limitsWith())
  for (let ticks = 0; ticks < 300; ticks++) {
    const batch = tick()
    prompt.feed(batch.bytes, batch.reset)
    backlog.add(batch)
    const pulled = random() < 0.15 && backlog.pull()
    if (!pulled) continue
    slow.feed(pulled.bytes, pulled.reset)
    expect(contentOf(slow)).toEqual(contentOf(prompt))
  }
})

test.each(SEEDS)('a renderer is told of each death by the very id that it holds (seed %i)', (seed) => {
  const tick = changing(seed, EVERYTHING)
  const backlog = new Backlog(limitsWith())
  const held = new Set()
  for (let ticks = 1; ticks <= 300; ticks++) {
    backlog.add(tick())
    if (ticks % 20 > 0) continue
    for (const message = new MessageReader(backlog.pull().bytes, expect.unreachable); message.next(); ) {
      if (message.type === DELETE_ENTITY) held.delete(message.entity)
      else held.add(message.entity)
    }
    expect(new Set([...held].map((entity) => entity & 0xffff)).size).toBe(held.size)
  }
})

test('a reader that stalls costs the state and the last events, and is told of those that it missed', () => {
  const backlog = new Backlog(limitsWith({ appendLogEntries: 2 }))
  for (let tick = 1; tick <= 20_000; tick++) {
    const out = new MessageWriter().write(entityId(513, tick), VALUE, tick, Uint8Array.of(1))
    const bytes = out
      .deleteEntity(entityId(513, tick))
      .write(512, VALUE, tick, Uint8Array.of(1))
      .append(512, EVENTS, Uint8Array.of(tick))
      .take()
    backlog.add({ reset: false, bytes, missedEvents: false })
  }
  expect(backlog.bytes).toBeLessThan(70_000)
  const { bytes, missedEvents } = backlog.pull()
  expect([bytes.length, missedEvents]).toEqual([12 + 3 * 25, true])
})
