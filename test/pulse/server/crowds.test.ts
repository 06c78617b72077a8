import { seededRandom } from 'scenelink/pulse'
import { expect, test } from 'vitest'
import { ServerMessage } from '../../../proto/generated/decentraland/pulse/pulse_server.js'
import { SubjectTracker } from '../../../pulse/client/subjects.js'
import { placeOf, positionOf } from '../../../pulse/protocol/parcels.js'
import { decodeState, encodeState } from '../../../pulse/protocol/state.js'
import { at } from '../stage.js'
import { crowdAt } from './crowd.js'

const between = (one, other) => Math.hypot(one.x - other.x, one.z - other.z)

function scattered(count, width, random) {
  return Array.from({ length: count }, () => at(random() * width, random() * width))
}

test('in a crowd an observer gets its budget: the nearest every tick, and everybody in turn', () => {
  const { tick, toldOf } = crowdAt(
    Array.from({ length: 101 }, (_, id) => at(id / 6, 0)),
    { observerBudget: 20 },
  )
  const lastServed = Array(101).fill(0)

  for (let count = 1; count <= 100; count++) {
    tick()
    const served = toldOf(0)
    for (const id of served) lastServed[id] = count
    expect(served).toHaveLength(20)
    expect(lastServed.slice(1, 16)).toEqual(Array(15).fill(count))
    // The other 85 share five places a tick.
    expect(count - Math.min(...lastServed.slice(1))).toBeLessThanOrEqual(17)
  }
})

test('one who shares the search of a neighbour still gets all within two fifths of the radius of its nearest', () => {
  const { players, tick, toldOf } = crowdAt(scattered(300, 14, seededRandom(1)), { observerBudget: 80 })
  for (let count = 0; count < 20; count++) tick()

  for (const [id, { position: here }] of players.entries()) {
    const distances = players.map(({ position }) => between(here, position))
    const radius = distances.toSorted((a, b) => a - b)[60]
    const closest = [...distances.keys()].filter((other) => other !== id && distances[other] < 0.4 * radius)
    expect(toldOf(id)).toHaveLength(80)
    expect(toldOf(id)).toEqual(expect.arrayContaining(closest))
  }
})

test('nobody starves in a far crowd, though the round takes a multiple of their turns', () => {
  const { tick, toldOf } = crowdAt([at(0, 0), ...Array(9).fill(at(1, 0)), ...Array(12).fill(at(80, 0))], {
    observerBudget: 12,
  })
  for (let count = 0; count < 8; count++) tick()

  const served = Array.from({ length: 4 }, () => {
    tick()
    return toldOf(0)
  })

  expect(new Set(served.flat()).size).toBe(21)
})

test('in a crowd that stands still, whoever stirs is seen at once by all', () => {
  const { players, tick, toldOf } = crowdAt(scattered(60, 10, seededRandom(1)), { observerBudget: 10 })
  for (let count = 0; count < 30; count++) tick({ moving: false })

  players[0].subject.move(encodeState({ position: players[0].position, yaw: 90 }), 0)
  tick({ moving: false })

  expect(players.map((_, id) => toldOf(id))).toEqual([[], ...Array(59).fill([0])])
})

test('a player with only far neighbours is written to on one tick in four', () => {
  const { tick, toldOf } = crowdAt([at(0, 0), ...Array(8).fill(at(80, 0))])
  tick()

  const counts = Array.from({ length: 8 }, () => {
    tick()
    return toldOf(0).length
  })

  expect(counts.sort()).toEqual([0, 0, 0, 0, 0, 0, 8, 8])
})

test('a tick whose deltas overflow their buffer still sends each whole', () => {
  const count = 450
  const { players, tick, counters } = crowdAt(Array(count).fill(at(1, 1)), { observerBudget: 0 })
  tick()
  // Each observer misses a different number of ticks, so that few share a baseline.
  for (const [index, { observer }] of players.slice(0, 150).entries()) {
    for (const { subject } of players) subject.move(encodeState({ position: at(1, 1), jumpCount: index }), 0)
    const others = players.filter((player) => player.observer !== observer)
    for (const other of others) other.observer.sink.backlog = () => Number.POSITIVE_INFINITY
    observer.sink.backlog = () => 0
    tick({ moving: false })
  }
  for (const { observer } of players) observer.sink.backlog = () => 0
  const before = counters.deltasEncoded

  tick()

  expect((counters.deltasEncoded - before) * 40).toBeGreaterThan(2 * 1024 * 1024)
  for (const id of [0, 100, 149, 449]) {
    const deltas = players[id].inbox.map((bytes) => ServerMessage.decode(bytes).message.playerStateDelta)
    expect(new Set(deltas.map(({ subjectId }) => subjectId)).size).toBe(count - 1)
    expect(new Set(deltas.map(({ jumpCount }) => jumpCount))).toEqual(new Set([50 * 152]))
  }
})

/** A clock on which looking at the time takes time, as updating a player would. */
function slowClock(msPerLook) {
  let now = 0
  const clock = { msPerLook, now: () => (now += clock.msPerLook) }
  return clock
}

test.each([
  { name: 'in one spot', positions: Array(40).fill(at(1, 1)) },
  { name: 'in far pairs', positions: Array.from({ length: 40 }, (_, id) => at(80 * (id & 1), 110 * (id >> 1))) },
])('when time runs out, all players $name are updated equally often, and miss no turn', ({ positions }) => {
  const { tick, toldOf, counters } = crowdAt(positions, { observerBudget: 8 }, slowClock(2.9))
  const updates = Array(40).fill(0)

  for (let count = 0; count < 64; count++) {
    tick()
    for (const id of updates.keys()) if (toldOf(id).length > 0) updates[id]++
  }

  expect(counters.playerUpdates).toBeLessThanOrEqual(64 * 10)
  expect(Math.min(...updates)).toBeGreaterThanOrEqual(4)
  expect(Math.max(...updates) - Math.min(...updates)).toBeLessThanOrEqual(1)
})

test('the budget shrinks to a quarter while time runs out, and comes back when it no longer does', () => {
  const clock = slowClock(2)
  const { players, tick } = crowdAt(Array(30).fill(at(1, 1)), { observerBudget: 20 }, clock)
  function mostAfter(ticks) {
    for (let count = 0; count < ticks; count++) tick()
    return Math.max(...players.map(({ inbox }) => inbox.length))
  }

  expect([mostAfter(1), mostAfter(20)]).toEqual([20, 5])
  clock.msPerLook = 0
  expect([mostAfter(1), mostAfter(160)]).toEqual([5, 20])
})

test('with no budget nobody is put off, however long a tick takes', () => {
  const { players, tick } = crowdAt(Array(30).fill(at(1, 1)), { observerBudget: 0 }, slowClock(100))

  tick()

  expect(players.map(({ inbox }) => inbox.length)).toEqual(Array(30).fill(29))
})

test.each([
  { seed: 1, width: 10, observerBudget: 4 },
  { seed: 2, width: 60, observerBudget: 8 },
  { seed: 3, width: 220, observerBudget: 12 },
  { seed: 4, width: 220, observerBudget: 0 },
  { seed: 5, width: 40, observerBudget: 16, msPerLook: 2 },
])(
  'after any commotion and loss, each sees those in range as they are: %o',
  ({ seed, width, observerBudget, msPerLook = 0 }) => {
    const random = seededRandom(seed)
    const { world, players, tick } = crowdAt(scattered(30, width, random), { observerBudget }, slowClock(msPerLook))
    let now = 0
    const trackers = players.map(() => new SubjectTracker({ now: () => now }, {}))

    function stir({ subject }) {
      const [position] = scattered(1, width, random)
      const state = encodeState({ position, slideBlend: random(), movementBlend: random() })
      const act = random()
      if (act < 0.7) subject.move(state, now)
      else if (act < 0.8) subject.teleport(placeOf(position), now)
      else if (act < 0.9) subject.startEmote({ id: `emote ${now}`, startedAt: now }, state, now)
      else if (act < 0.95) subject.stopEmote(1, now)
      else subject.announceProfile(now)
      world.locate(subject, subject.ring.state(subject.ring.latest))
    }

    function pass(loss) {
      now += 50
      tick({ moving: false })
      for (const [id, { inbox, observer }] of players.entries()) {
        for (const message of inbox.map((bytes) => ServerMessage.decode(bytes))) {
          if (message.message.playerStateDelta && random() < loss) continue
          trackers[id].receive(message, (subjectId, known) => observer.askResync(subjectId, known))
        }
      }
    }

    for (let count = 0; count < 150; count++) {
      for (const player of players) if (random() < (count % 50 < 25 ? 0.5 : 0.01)) stir(player)
      pass(0.1)
    }
    for (let count = 0; count < 125; count++) pass(0)

    const truth = players.map(({ subject: { wallet, ring, emote, profileVersion } }) => {
      const codes = ring.state(ring.latest)
      return { address: wallet, here: positionOf(codes), state: decodeState(codes), emote: emote?.id, profileVersion }
    })
    for (const [id, { subjects }] of trackers.entries()) {
      const expected = truth.filter(({ here }, other) => other !== id && between(here, truth[id].here) <= 100)
      const seen = [...subjects.values()].sort((a, b) => a.id - b.id)
      expect(
        seen.map(({ address, state, emote, profileVersion }) => [address, state, emote?.id, profileVersion]),
      ).toEqual(expected.map(({ address, state, emote, profileVersion }) => [address, state, emote, profileVersion]))
    }
  },
)
