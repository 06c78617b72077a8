import { connectPlayer } from 'scenelink/pulse'
import { expect, test } from 'vitest'
import { at, createStage, near } from './stage.js'

test('a step, far from parcel 0,0, reaches another player and a listener', async () => {
  const { join, watch, clock } = createStage()
  const island = watch()
  const a = join(at(168, -72))
  const b = join(at(170, -72))
  await Promise.all([island.ready, a.ready, b.ready])

  a.move({ position: at(169, -71, 2), yaw: -90, velocity: at(1, 0), headYaw: 180, pointAt: at(100, -100) })
  clock.advance(50)

  for (const observer of [b, island]) {
    expect(observer.subjects.get(a.address).state).toMatchObject({
      position: near(at(169, -71, 2)),
      velocity: near(at(1, 0)),
      yaw: expect.closeTo(270, -0.5),
      headYaw: expect.closeTo(180, -0.6),
      pointAt: near(at(100, -100)),
    })
  }
  expect([...a.subjects.keys()]).toEqual([b.address])
})

test('head angles and a point go away when the player drops them', () => {
  const { join, clock } = createStage()
  const [a, b] = [join(at(1, 1)), join(at(2, 2))]
  a.move({ position: at(1, 1), headYaw: 10, headPitch: 20, pointAt: at(5, 5) })
  clock.advance(50)
  expect(Object.keys(b.subjects.get(a.address).state)).toEqual(expect.arrayContaining(['headPitch', 'pointAt']))

  a.move({ position: at(1, 1) })
  clock.advance(50)

  const { headYaw, headPitch, pointAt } = b.subjects.get(a.address).state
  expect([headYaw, headPitch, pointAt]).toEqual([undefined, undefined, undefined])
})

test('moves at any rate are paced, and the last one arrives', () => {
  const { join, clock } = createStage()
  const [a, b] = [join(at(1, 1)), join(at(2, 2))]

  for (let step = 1; step <= 3000; step++) {
    a.move({ position: at(step / 300, 1) })
    clock.advance(1)
  }
  clock.advance(100)

  expect(b.log).toEqual([['join', a.address]])
  expect(b.subjects.get(a.address).state.position).toEqual(near(at(10, 1)))
})

test('teleports and emotes at any rate are paced, and the last of each arrives', () => {
  const { join, clock, server } = createStage()
  const [a, b] = [join(at(1, 1)), join(at(2, 2))]

  for (let step = 1; step <= 100; step++) {
    a.teleport(at(step / 10, 1), step % 2 ? 'other' : 'main')
    a.emote(`emote ${step}`)
    clock.advance(5)
  }
  clock.advance(300)

  expect(b.subjects.get(a.address)).toMatchObject({ emote: { id: 'emote 100' }, state: { position: near(at(10, 1)) } })
  expect(server.counters.discreteEventThrottled).toBe(0)
})

test('a disconnect and a change of realm are a leave within a tick', () => {
  const { join, clock } = createStage()
  const [a, b, c] = [join(at(1, 1)), join(at(2, 2)), join(at(3, 3))]

  b.close()
  c.teleport(at(3, 3), 'other')
  clock.advance(50)

  expect(a.log.slice(2)).toEqual([
    ['leave', b.address],
    ['leave', c.address],
  ])
  expect(c.subjects.size).toBe(0)
})

test('a teleport within the realm is told as one', () => {
  const { join, clock } = createStage()
  const [a, b] = [join(at(1, 1)), join(at(2, 2))]

  b.teleport(at(40, 40))
  clock.advance(50)

  expect(a.log.at(-1)).toEqual(['teleport', b.address])
  expect(a.subjects.get(b.address).state.position).toEqual(near(at(40, 40)))
})

test('a late joiner sees a looping emote once, and a finished one not at all', () => {
  const { join, clock } = createStage()
  const [dancer, waver] = [join(at(1, 1)), join(at(2, 2))]
  dancer.emote('dance')
  waver.emote('wave', { durationMs: 500 })
  clock.advance(1000)

  const late = join(at(3, 3))
  clock.advance(1000)
  dancer.stopEmote()
  clock.advance(50)

  const emotes = ({ log }) => log.filter(([event]) => event !== 'join')
  expect(emotes(dancer)).toEqual([
    ['emote', waver.address, 'wave'],
    ['emote-stop', waver.address, 'completed'],
  ])
  expect(emotes(late)).toEqual([
    ['emote', dancer.address, 'dance'],
    ['emote-stop', dancer.address, 'cancelled'],
  ])
})

test('what a player does before it is connected is not lost', () => {
  const { join, clock, server, newIdentity } = createStage()
  const watcher = join(at(1, 1), { realm: 'other' })
  const early = connectPlayer({ dial: server.dial, clock, identity: newIdentity(), position: at(900, 900) })

  early.teleport(at(5, 5), 'other')
  early.emote('dance')
  early.announceProfile(7)
  clock.advance(100)

  expect(watcher.subjects.get(early.address)).toMatchObject({
    realm: 'other',
    emote: { id: 'dance' },
    profileVersion: 7,
  })
})

test('a second login of a wallet ends the first for good', () => {
  const { join, clock, newIdentity } = createStage()
  const identity = newIdentity()
  const status = []
  const watcher = join(at(1, 1))
  join(at(2, 2), { identity, onStatus: (text) => status.push(text) })

  join(at(9, 9), { identity })
  clock.advance(60_000)

  expect(status).toEqual(['No connection to Pulse: this wallet logged in elsewhere. Giving up.'])
  expect([...watcher.subjects.values()].map(({ state }) => state.position)).toEqual([near(at(9, 9))])
})

test('what the server would disconnect for is refused at the call', () => {
  const { join } = createStage()
  const player = join(at(1, 1))

  expect(() => player.move({ position: at(9999, 0) })).toThrow(/outside the world/)
  expect(() => player.move({ position: at(1, 1), jumpCount: -1 })).toThrow(/jumpCount/)
  expect(() => player.teleport(at(1, 1), '')).toThrow(/realm/)
  expect(() => player.emote('wave', { durationMs: 60_001 })).toThrow(/0 to 60000/)
})
