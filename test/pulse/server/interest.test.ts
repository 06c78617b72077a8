import fc from 'fast-check'
import { expect, test } from 'vitest'
import { at, CORNER, createStage, near } from '../stage.js'
import { crowdAt } from './crowd.js'

test('the tiers reach 20, 50 and 100 m, and update 20, 10 and 5 times a second', () => {
  const { tick, toldOf } = crowdAt([0, 19.9, 20.1, 49.9, 50.1, 99.9, 100.1].map((x) => at(x, 0)))
  tick()

  const updates = Array(7).fill(0)
  for (let count = 0; count < 20; count++) {
    tick()
    for (const id of toldOf(0)) updates[id]++
  }

  expect(updates).toEqual([0, 20, 10, 10, 5, 5, 0])
})

test('the spatial hash finds those whom measuring every pair finds', () => {
  const metres = fc.integer({ min: -250, max: 250 })
  fc.assert(
    fc.property(fc.array(fc.tuple(metres, metres), { minLength: 30, maxLength: 40 }), (points) => {
      const { players, tick, toldOf } = crowdAt(points.map(([x, z]) => at(x, z)))
      tick()
      for (const [id, { position: here }] of players.entries()) {
        const isInSight = ({ position: { x, z } }, other) => other !== id && Math.hypot(x - here.x, z - here.z) <= 100
        const expected = players.flatMap((player, other) => (isInSight(player, other) ? [other] : []))
        expect(toldOf(id).sort((a, b) => a - b)).toEqual(expected)
      }
    }),
    { seed: 1, numRuns: 20 },
  )
})

test('a delta is encoded once for all who share its baseline and tier', () => {
  const { tick, counters } = crowdAt(Array(50).fill(at(1, 1)))
  tick()

  tick()

  expect(counters).toMatchObject({ deltasSent: 50 * 49, deltasEncoded: 50 })
})

test('4,095 players fit, and the last of them sees its neighbours', () => {
  const { tick, toldOf } = crowdAt(
    Array.from({ length: 4095 }, (_, id) => at((id % 64) * 72 - 2300, (id >> 6) * 72 - 2300)),
  )

  tick()

  expect(new Set(toldOf(4094))).toEqual(new Set([4093, 4030]))
  expect(toldOf(4030)).toContain(4094)
})

test('a subject out of range leaves after the stale time, and not if it is back before', () => {
  const { join, clock } = createStage()
  const [watcher, walker] = [join(at(0, 0)), join(at(90, 0))]

  walker.move({ position: at(110, 0) })
  clock.advance(4000)
  walker.move({ position: at(95, 0) })
  clock.advance(4000)
  expect(watcher.log).toEqual([['join', walker.address]])

  walker.move({ position: at(110, 0) })
  clock.advance(6100)
  expect(watcher.log.at(-1)).toEqual(['leave', walker.address])
})

test('an observer who comes near gets what the far tier left out, though the subject stands still', () => {
  const { join, clock } = createStage({ settleMs: 0 })
  const [watcher, subject] = [join(at(0, 0)), join(at(80, 0))]
  const seen = () => watcher.subjects.get(subject.address).state
  subject.move({ position: at(80, 0), slideBlend: 1, jumpCount: 1 })
  clock.advance(1000)
  expect(seen()).toMatchObject({ slideBlend: 0, jumpCount: 1 })

  watcher.move({ position: at(75, 0) })
  clock.advance(50)

  expect(seen()).toMatchObject({ slideBlend: 1 })
})

test('events within one tick collapse to the last of each kind, and no sequence goes back', () => {
  const { joinRaw, clock } = createStage()
  const [watcher, actor] = [joinRaw(), joinRaw()]
  watcher.received.length = 0

  actor.send('emoteStart', { emoteId: 'one', playerState: CORNER })
  actor.send('teleport', { ...CORNER, positionX: 1, realm: 'main' })
  actor.send('emoteStart', { emoteId: 'two', playerState: CORNER })
  actor.send('teleport', { ...CORNER, positionX: 2, realm: 'main' })
  actor.send('input', { state: { ...CORNER, positionX: 3 } })
  clock.advance(100)

  expect(watcher.received).toMatchObject([
    { teleported: { sequence: 4, state: { positionX: 2 } } },
    { emoteStarted: { sequence: 4, emoteId: 'two' } },
    { playerStateDelta: { baselineSeq: 4, newSeq: 5, positionX: 3 } },
  ])
})

test('an emote that came with the handshake is backdated, and ends on time', () => {
  const { joinRaw, connectRaw, newIdentity, clock } = createStage()
  const watcher = joinRaw()
  clock.advance(900)
  const emote = { emoteId: 'wave', emoteDurationMs: 1000, emoteStartOffsetMs: 600 }
  const initialState = { state: CORNER, realm: 'main', ...emote }

  connectRaw().send('handshake', { authChain: newIdentity().signHandshake(), initialState })
  clock.advance(1000)

  expect(watcher.all('emoteStarted')).toMatchObject([{ serverTick: 400 }])
  expect(watcher.all('emoteStopped')).toMatchObject([{ serverTick: 1400, reason: 0 }])
})

test('with the self-mirror a player sees itself, across realms too', () => {
  const { join, clock } = createStage({ selfMirror: true })
  const player = join(at(1, 1))

  player.teleport(at(5, 5), 'other')
  clock.advance(50)

  expect(player.log).toEqual(['join', 'leave', 'join'].map((event) => [event, 'self_mirror']))
  expect(player.subjects.get('self_mirror').state.position).toEqual(near(at(5, 5)))
})
