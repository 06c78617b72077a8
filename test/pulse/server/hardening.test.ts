import { createPulseServer, createVirtualClock } from 'scenelink/pulse'
import { expect, test } from 'vitest'
import { Hub } from '../../../pulse/server/hub.js'
import { parseSettings } from '../../../pulse/server/settings.js'
import { at, CORNER, createStage, hubStage, logging, near } from '../stage.js'

test('one address may have only so many connections logging in, and gets them back', () => {
  const hub = new Hub(parseSettings({ preAuthPerAddress: 2, preAuthBudget: 3 }), createVirtualClock())
  const reasons = []
  const connect = (address) => hub.accept({ close: (reason) => reasons.push(reason) }, address)

  const [first] = ['a', 'a', 'a', 'b', 'c'].map(connect)
  expect(reasons).toEqual([7, 8])

  first.onClose(0)
  connect('a')
  expect(hub.counters).toMatchObject({ preAuthInFlight: 3, preAuthIpLimitRefused: 1, preAuthRefused: 1 })
})

test('those who have logged in leave the pre-auth budget to others', () => {
  const { joinRaw } = createStage({ preAuthBudget: 1 })

  expect([joinRaw().reason, joinRaw().reason]).toEqual([undefined, undefined])
})

test('the third handshake of a connection ends it', () => {
  const { joinRaw, newIdentity, clock } = createStage()
  const raw = joinRaw()

  const reasons = [1, 2].map(() => {
    raw.send('handshake', { authChain: newIdentity().signHandshake() })
    clock.advance(50)
    return raw.reason
  })

  expect(reasons).toEqual([undefined, 3])
})

test.each([
  ['input', { state: { ...CORNER, positionY: 8192 } }, 11],
  ['input', { state: { ...CORNER, parcelIndex: -1 } }, 11],
  ['input', { state: { ...CORNER, headYaw: 128 } }, 11],
  ['input', { state: { ...CORNER, pointAtZ: 2 ** 17 } }, 11],
  ['input', { state: { ...CORNER, stateFlags: 2 ** 16 } }, 11],
  ['input', { state: { ...CORNER, jumpCount: -1 } }, 11],
  ['emoteStart', { emoteId: 'x'.repeat(513), playerState: CORNER }, 12],
  ['emoteStart', { emoteId: '', playerState: CORNER }, 12],
  ['emoteStart', { emoteId: 'wave' }, 12],
  ['teleport', { ...CORNER, realm: 'x'.repeat(256) }, 13],
  ['teleport', { ...CORNER, positionZ: 256, realm: 'main' }, 13],
])('an invalid %s ends the connection (%#)', (kind, body, reason) => {
  const { joinRaw, clock } = createStage()
  const raw = joinRaw()

  raw.send(kind, body)
  clock.advance(50)

  expect(raw.reason).toBe(reason)
})

test('a message of an unknown kind costs nothing, and one too large counts as corrupt', () => {
  const { joinRaw, clock, server } = createStage()
  const raw = joinRaw()

  for (let count = 0; count < 20; count++) raw.sendBytes(Uint8Array.of(0xfa, 0x01, 0))
  raw.send('emoteStart', { emoteId: 'x'.repeat(5000) })
  clock.advance(50)

  expect([raw.reason, server.counters.corruptedPacket]).toEqual([undefined, 1])
})

test('excess teleports are discarded, and excess resyncs too', () => {
  const { joinRaw, clock, server } = createStage({ resyncsPerSecond: 10 })
  const [watcher, raw] = [joinRaw(), joinRaw()]

  for (let positionX = 1; positionX <= 30; positionX++) {
    raw.send('teleport', { ...CORNER, positionX, realm: 'main' })
    raw.send('resync', { subjectId: 0 })
  }
  clock.advance(50)

  expect(watcher.all('teleported').map(({ state }) => state.positionX)).toEqual([16])
  expect(raw.all('playerStateFull')).toHaveLength(1)
  expect(server.counters).toMatchObject({ activePeers: 2, discreteEventThrottled: 14, resyncThrottled: 20 })
})

test('a flood of profile versions is thinned, and its last one arrives', () => {
  const { join, clock } = createStage()
  const [watcher, player] = [join(at(1, 1)), join(at(2, 2))]

  for (let version = 1; version <= 400; version++) {
    player.announceProfile(version)
    clock.advance(5)
  }
  clock.advance(250)

  expect(watcher.log.length).toBeLessThan(20)
  expect(watcher.log.at(-1)).toEqual(['profile', player.address, 400])
})

test("inputs that pile up during a pause of the server's own are not held against the player", () => {
  const virtual = createVirtualClock()
  let paused = 0
  const { joinRaw, clock } = createStage({ clock: { ...virtual, now: () => virtual.now() + paused } })
  const raw = joinRaw()
  const burst = () => {
    for (let count = 0; count < 40; count++) raw.send('input', { state: CORNER })
    clock.advance(2000)
  }

  paused = 2000
  burst()
  expect(raw.reason).toBeUndefined()
  burst()
  expect(raw.reason).toBe(9)
})

test('a player at the full rate has its whole burst again after a backlog', () => {
  const virtual = createVirtualClock()
  let paused = 0
  const { joinRaw, clock } = createStage({ clock: { ...virtual, now: () => virtual.now() + paused } })
  const raw = joinRaw()
  const send = (inputs) => {
    for (let count = 0; count < inputs; count++) raw.send('input', { state: CORNER })
    clock.advance(50)
  }

  paused = 2000
  send(40)
  for (let tick = 0; tick < 60; tick++) send(1)
  send(10)

  expect(raw.reason).toBeUndefined()
})

test('a server that ticks on time but is never idle forgives a backlog of inputs, and still not a flood', () => {
  const { joinRaw, clock } = createStage({ clock: { ...createVirtualClock(), idleMs: () => 0 } })
  const raw = joinRaw()
  const burst = (inputs) => {
    clock.advance(2000)
    for (let count = 0; count < inputs; count++) raw.send('input', { state: CORNER })
    clock.advance(0)
  }

  burst(40)
  expect(raw.reason).toBeUndefined()
  burst(700)
  expect(raw.reason).toBe(9)
})

test('a server that is never idle gives the players a fifth of each tick, and 60% again once it has caught up', () => {
  const virtual = createVirtualClock()
  let busy = 0
  let idleMs = () => 0
  const clock = { ...virtual, now: () => virtual.now() + busy, idleMs: () => idleMs() }
  const { join, dialThrough, counters } = hubStage({ clock })
  const dial = dialThrough((connection) => ({ ...connection, flush: () => (busy += 8) }))
  for (let count = 0; count < 6; count++) join(at(1, 1), { dial })
  function updatesPerTickAfter(ms) {
    clock.advance(ms)
    const { ticks, playerUpdates } = counters
    clock.advance(500)
    return (counters.playerUpdates - playerUpdates) / (counters.ticks - ticks)
  }

  expect(updatesPerTickAfter(2000)).toBe(2)
  idleMs = virtual.now
  expect(updatesPerTickAfter(2000)).toBe(4)
})

test('ticks that overrun leave a third of the time to the sockets', () => {
  const virtual = createVirtualClock()
  let busy = 0
  const clock = { ...virtual, now: () => virtual.now() + busy }
  const { join, dialThrough, counters } = hubStage({ clock })
  const dial = dialThrough((connection) => ({ ...connection, flush: () => (busy += 200) }))
  join(at(1, 1), { dial })
  const ticksBefore = counters.ticks

  // Only idle time passes here: 100 ms of it for each tick of 200 ms.
  clock.advance(1000)

  expect(counters.ticks - ticksBefore).toBe(10)
})

test('a long tick does not delay the next if the sockets have been read by then', () => {
  const virtual = createVirtualClock()
  let busy = 0
  const clock = { ...virtual, now: () => virtual.now() + busy, idleMs: virtual.now }
  const { join, dialThrough, counters } = hubStage({ clock })
  const dial = dialThrough((connection) => ({ ...connection, flush: () => (busy += 40) }))
  join(at(1, 1), { dial })
  const ticksBefore = counters.ticks

  // Each tick of 40 ms leaves 10 ms, where a whole rest would be 20.
  clock.advance(200)

  expect(counters.ticks - ticksBefore).toBe(20)
})

test('a rest ends as soon as the sockets have been read, and the ticks after a late one keep the beat', () => {
  const virtual = createVirtualClock()
  let busy = 0
  let readUntil = 0
  const clock = { ...virtual, now: () => virtual.now() + busy, idleMs: () => Math.max(virtual.now(), readUntil) }
  const { join, dialThrough } = hubStage({ clock })
  const costs = []
  const startedAt = []
  function flush() {
    if (costs.length === 0) return
    startedAt.push(clock.now())
    busy += costs.shift()
    readUntil = virtual.now() + 4.5
  }
  join(at(1, 1), { dial: dialThrough((connection) => ({ ...connection, flush })) })

  costs.push(60, 10, 10)
  clock.advance(200)

  expect(startedAt.map((time) => time - startedAt[0])).toEqual([0, 65, 100])
})

test('a ban ends a connection, and a bad list changes nothing', async () => {
  const { joinRaw, join, newIdentity, server, clock } = createStage()
  const identity = newIdentity()
  const raw = joinRaw(identity)

  server.setBanned([identity.address.toUpperCase().replace('X', 'x')])
  expect(() => server.setBanned(['nobody'])).toThrow(/list of wallets/)
  clock.advance(0)

  expect(raw.reason).toBe(5)
  await expect(join(at(1, 1), { identity }).ready).rejects.toThrow('banned')
})

test('a subject id rests before it is used again', () => {
  const { joinRaw, clock } = createStage({ maxPeers: 2 })
  const watcher = joinRaw()
  joinRaw().connection.close(0)

  expect(joinRaw().reason).toBe(6)
  clock.advance(5000)
  joinRaw()

  expect(watcher.all('playerJoined').map(({ state }) => state.subjectId)).toEqual([1, 1])
})

function stalledReader() {
  const stage = hubStage({ stallTimeoutMs: 10_000 })
  const reader = { backlog: 0, log: [] }
  const dial = stage.dialThrough((connection) => ({ ...connection, backlog: () => reader.backlog }))
  return { ...stage, reader, slow: stage.join(at(1, 1), { dial, ...logging(reader.log) }) }
}

test('a peer that stops reading is sent nothing more, and then the present', () => {
  const { join, clock, reader, slow, counters } = stalledReader()
  const mover = join(at(2, 2))
  reader.backlog = 1_000_000
  join(at(3, 3)).close()
  clock.advance(50)
  const sentBefore = counters.total('messagesSent')

  for (let step = 1; step <= 100; step++) {
    mover.move({ position: at(step / 10, 2) })
    clock.advance(50)
  }
  expect(counters.total('messagesSent')).toBe(sentBefore)
  reader.backlog = 0
  clock.advance(50)

  expect(reader.log).toEqual([['join', mover.address]])
  expect(slow.subjects.get(mover.address).state.position).toEqual(near(at(10, 2)))
})

test('a peer that never reads again is dropped', () => {
  const { clock, reader, counters } = stalledReader()

  reader.backlog = 1_000_000
  clock.advance(9900)
  expect(counters.stalledPeersDropped).toBe(0)
  clock.advance(200)
  expect(counters.stalledPeersDropped).toBe(1)
})

test('a drain refuses newcomers, and spreads its disconnects', async () => {
  const { joinRaw, server, clock } = createStage({ drainMs: 1000 })
  const peers = Array.from({ length: 10 }, () => joinRaw())

  const drained = server.drain()
  clock.advance(500)
  expect(server.counters.activePeers).toBe(5)
  expect(joinRaw().reason).toBe(1)
  clock.advance(500)

  await drained
  expect(peers.map(({ reason }) => reason)).toEqual(Array(10).fill(1))
})

test('a wrong setting is named, with what it may be', () => {
  expect(() => createPulseServer({ maxPeers: 4096 })).toThrow('"maxPeers" must be a whole number from 1 to 4095')
  expect(() => createPulseServer({ tick: 50 })).toThrow('"tick" does not exist')
  expect(() => createPulseServer({ nearMetres: 60 })).toThrow('must not exceed midMetres, which is 50')
})
