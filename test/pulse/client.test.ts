// The client against a scripted server, which does what the real Pulse may do and ours does not.
import { connectPlayer, createIdentity, createVirtualClock, seededRandom } from 'scenelink/pulse'
import { expect, test } from 'vitest'
import { ClientMessage } from '../../proto/generated/decentraland/pulse/pulse_client.js'
import { ServerMessage } from '../../proto/generated/decentraland/pulse/pulse_server.js'
import { at, CORNER, logging } from './stage.js'

function scripted() {
  const clock = createVirtualClock()
  const random = seededRandom(1)
  const [log, sent, dials] = [[], [], []]
  function dial(events) {
    dials.push({ events, time: clock.now() })
    return { send: (bytes) => sent.push(ClientMessage.decode(bytes).message), flush() {}, close() {} }
  }
  const identity = createIdentity({ clock, random })
  const player = connectPlayer({ dial, clock, random, identity, position: at(1, 1), ...logging(log) })

  const events = () => dials.at(-1).events
  const say = (kind, body) =>
    events().onMessage(ServerMessage.encode(ServerMessage.create({ message: { $case: kind, [kind]: body } })).finish())
  function accept() {
    events().onOpen()
    say('handshake', { success: true })
  }
  const join = (userId, subjectId, rest = {}) =>
    say('playerJoined', { userId, realm: 'main', state: { subjectId, state: CORNER, ...rest } })
  const step = (subjectId, baselineSeq, positionX) =>
    say('playerStateDelta', { subjectId, baselineSeq, newSeq: baselineSeq + 1, positionX })
  const resyncs = () => sent.filter(({ resync }) => resync).map(({ resync }) => resync)
  const xOf = (address) => player.subjects.get(address).state.position.x

  accept()
  return { clock, player, log, sent, dials, events, say, accept, join, step, resyncs, xOf }
}

test('a delta for a subject that has left makes no subject and no resync', () => {
  const { join, say, step, player, resyncs } = scripted()
  join('a', 3)
  say('playerLeft', { subjectId: 3 })

  step(3, 0, 255)

  expect([player.subjects.size, resyncs()]).toEqual([0, []])
})

test('a gap asks for one resync, and again only if no answer comes', () => {
  const { join, say, step, resyncs, clock, xOf } = scripted()
  join('a', 3)

  for (let baseline = 1; baseline < 10; baseline++) step(3, baseline, 255)
  expect([xOf('a'), resyncs()]).toEqual([0, [{ subjectId: 3, knownSeq: 0 }]])
  clock.advance(1000)
  step(3, 10, 255)
  say('playerStateFull', { subjectId: 3, sequence: 11, state: CORNER })
  step(3, 11, 255)

  expect([xOf('a'), resyncs().length]).toEqual([16, 2])
})

test('an event that a delta overtook counts, but its state does not', () => {
  const { join, say, step, log, xOf } = scripted()
  join('a', 3)

  step(3, 0, 255)
  say('emoteStarted', { subjectId: 3, sequence: 0, emoteId: 'dance', playerState: CORNER })

  expect([xOf('a'), log.at(-1)]).toEqual([16, ['emote', 'a', 'dance']])
})

test.each([
  ['in order', [3, 7]],
  ['the dead one last', [7, 3]],
])('a wallet under two ids, %s, is one subject that follows the newer', (_, ids) => {
  const { join, say, step, player, log, xOf } = scripted()
  for (const id of ids) join('A', id, { serverTick: id * 1000 })

  step(7, 0, 255)
  step(3, 0, 1)
  say('playerLeft', { subjectId: 3 })

  expect([...player.subjects.values()]).toMatchObject([{ address: 'a', id: 7 }])
  expect(xOf('a')).toBe(16)
  expect(log.filter(([event]) => event !== 'teleport')).toEqual([['join', 'a']])
})

test('an id that passes to another wallet is a leave, then a join with nothing of the first', () => {
  const { join, say, player, log } = scripted()
  join('a', 3, { state: { ...CORNER, jumpCount: 2 } })
  say('emoteStarted', { subjectId: 3, emoteId: 'dance' })

  join('b', 3)

  expect(log.slice(2)).toEqual([
    ['leave', 'a'],
    ['join', 'b'],
  ])
  expect(player.subjects.get('b').emote).toBeUndefined()
  expect(player.subjects.get('b').state.jumpCount).toBe(0)
})

test('a lost connection is a leave for everybody, and the next resumes where the player is', () => {
  const { join, events, accept, clock, player, log, sent } = scripted()
  join('a', 3)
  player.emote('dance')
  player.announceProfile(4)

  events().onClose(0)
  player.teleport(at(16, 0), 'other')
  clock.advance(500)
  accept()

  expect(log.at(-1)).toEqual(['leave', 'a'])
  const initialState = { realm: 'other', emoteId: 'dance', emoteStartOffsetMs: 500, state: { parcelIndex: 48489 } }
  expect(sent.slice(-2)).toMatchObject([{ handshake: { initialState } }, { profileAnnouncement: { version: 4 } }])
})

test('reconnecting backs off to 10 s at most, and stops when the player closes', () => {
  const { events, clock, dials, player } = scripted()

  const delays = Array.from({ length: 8 }, () => {
    const lostAt = clock.now()
    events().onClose(1)
    clock.advance(10_000)
    return dials.at(-1).time - lostAt
  })
  events().onClose(1)
  player.close()
  clock.advance(60_000)

  const ceilings = [500, 1000, 2000, 4000, 8000, 10_000, 10_000, 10_000]
  expect(delays.map((delay, index) => delay >= ceilings[index] / 2 && delay <= ceilings[index])).not.toContain(false)
  expect(dials).toHaveLength(9)
})

test("a server's words cannot steer a terminal", async () => {
  const refusal = ServerMessage.encode({
    message: { $case: 'handshake', handshake: { success: false, error: 'no\x1b[2J' } },
  })
  const clock = createVirtualClock()
  function dial(events) {
    clock.after(0, () => {
      events.onMessage(refusal.finish())
      events.onClose(3)
    })
    return { close() {} }
  }
  const { ready } = connectPlayer({ dial, clock, position: at(1, 1) })

  clock.advance(0)

  await expect(ready).rejects.toThrow('Pulse refused the handshake: no [2J')
})
