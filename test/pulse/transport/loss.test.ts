import { expect, test } from 'vitest'
import { decodeState, encodeState } from '../../../pulse/protocol/state.js'
import { at, hubStage, near } from '../stage.js'
import { createNetwork, HOSTILE } from './network.js'

function randomMotion(random) {
  const upTo = (limit) => random() * limit
  return {
    // A square whose diagonal is within sight, so that all three tiers occur and nobody leaves.
    position: at(160 + upTo(70), -80 + upTo(70), upTo(10)),
    velocity: at(upTo(8) - 4, upTo(8) - 4),
    yaw: upTo(360),
    movementBlend: upTo(3),
    slideBlend: upTo(1),
    headYaw: random() < 0.5 ? upTo(360) : undefined,
    pointAt: random() < 0.5 ? at(upTo(99), upTo(99)) : undefined,
    jumpCount: Math.floor(upTo(3)),
  }
}

function act({ player, truth }, random) {
  const roll = random()
  if (roll < 0.02) player.teleport(randomMotion(random).position)
  if (roll > 0.97) {
    truth.emote = roll > 0.985 ? `emote ${roll}` : undefined
    if (truth.emote) player.emote(truth.emote)
    else player.stopEmote()
  }
  if (roll > 0.5 && roll < 0.52) player.announceProfile(++truth.profileVersion)
  const motion = randomMotion(random)
  player.move(motion)
  truth.state = decodeState(encodeState(motion))
}

const SETTINGS = [{}, { resyncWithDelta: true }, { observerBudget: 2 }]
const RUNS = Array.from({ length: 12 }, (_, seed) => [seed, SETTINGS[seed % SETTINGS.length]])

test.each(RUNS)('with a fifth lost, doubled or late, all end with the truth (seed %i, %j)', (seed, settings) => {
  const { clock, random, hub, join, watch } = hubStage(settings, seed)
  const { dial } = createNetwork(clock, random, hub.accept, HOSTILE)
  const status = []
  const options = { dial, onStatus: (text) => status.push(text) }
  const island = watch(options)
  const actors = Array.from({ length: 6 }, () => ({
    player: join(at(168, -72), options),
    truth: { profileVersion: 0 },
  }))

  for (let tick = 0; tick < 200; tick++) {
    for (const actor of actors) act(actor, random)
    clock.advance(50)
  }
  clock.advance(15_000)

  for (const observer of [island, ...actors.map(({ player }) => player)]) {
    for (const { player, truth } of actors.filter((actor) => actor.player !== observer)) {
      const { state, emote, profileVersion } = observer.subjects.get(player.address)
      expect({ state, emote: emote?.id, profileVersion }).toEqual(truth)
    }
  }
  expect(status).toEqual([])
})

test.each([
  ['the repeated state mends it', { settleMs: 500 }, 9],
  ['nothing else would', { settleMs: 0 }, 2],
])('when the last delta is lost, %s', (_, settings, x) => {
  const { clock, join, dialThrough } = hubStage(settings)
  const dial = dialThrough((connection) => ({
    ...connection,
    send: (bytes, reliable) => reliable && connection.send(bytes),
  }))
  const [watcher, mover] = [join(at(1, 1), { dial }), join(at(2, 2))]

  mover.move({ position: at(9, 2) })
  clock.advance(1000)

  expect(watcher.subjects.get(mover.address).state.position).toEqual(near(at(x, 2)))
})

test('the last input arrives though every unreliable one is lost', () => {
  const { clock, join, dial } = hubStage()
  function lossy(events) {
    const connection = dial(events)
    return { ...connection, send: (bytes, reliable) => reliable && connection.send(bytes) }
  }
  const [watcher, mover] = [join(at(1, 1)), join(at(2, 2), { dial: lossy })]

  mover.move({ position: at(9, 2) })
  clock.advance(1000)

  expect(watcher.subjects.get(mover.address).state.position).toEqual(near(at(9, 2)))
})

test('a player whose network fails for a minute leaves, and comes back dancing', () => {
  const { clock, random, hub, join } = hubStage()
  const network = createNetwork(clock, random, hub.accept)
  const [watcher, dancer] = [join(at(1, 1)), join(at(2, 2), { dial: network.dial })]
  dancer.emote('dance')
  clock.advance(100)

  const { faults } = network
  network.faults = { ...faults, loss: 1 }
  clock.advance(60_000)
  expect([watcher.subjects.size, dancer.subjects.size]).toEqual([0, 0])
  network.faults = faults
  clock.advance(15_000)

  expect(watcher.log.map(([event]) => event)).toEqual(['join', 'emote', 'leave', 'join', 'emote'])
  expect(dancer.subjects.size).toBe(1)
})
