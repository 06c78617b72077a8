// @module-tag slow
// Recorded traffic with seeded damage. Nothing may throw or hang, and a bystander must not notice.
import { connectPlayer } from 'scenelink/pulse'
import { expect, test } from 'vitest'
import { MAX_TRANSPORT_BYTES } from '../../../pulse/transport/connection.js'
import captures from '../recordings/enet-captures.json'
import transcripts from '../recordings/pulse-transcripts.json'
import { at, createStage, hubStage, near } from '../stage.js'
import { createNetwork } from '../transport/network.js'

const bytesOf = (entries) => entries.filter(({ hex }) => hex).map(({ hex }) => Buffer.from(hex, 'hex'))
const STEPS = transcripts.scenarios.flatMap(({ steps }) => steps)
const DATAGRAMS = bytesOf(captures.scenarios.flatMap(({ log }) => log))
const HANDSHAKES = bytesOf(Object.values(transcripts.handshakes))
const FROM_CLIENTS = bytesOf(STEPS.filter(({ dir }) => dir === 'c2s'))
const FROM_SERVER = bytesOf(STEPS.filter(({ dir }) => dir === 's2c'))
const SEEDS = [1, 2, 3]
/** Far above what the limits allow one connection, and far below what a length field can ask for. */
const MAX_GROWTH_BYTES = 64 * 1024 * 1024

function mutator(random, samples) {
  const below = (limit) => Math.floor(random() * limit)
  const damages = [
    (bytes, index) => bytes.fill(below(256), index, Math.min(index + 1, bytes.length)),
    (bytes, index) => bytes.fill(0xff, index, Math.min(index + 1 + below(5), bytes.length)),
    (bytes, index) => bytes.fill(0, index, Math.min(index + 1 + below(5), bytes.length)),
    (bytes, index) => bytes.subarray(0, index),
    (bytes, index) => Buffer.concat([bytes.subarray(0, index), samples[below(samples.length)].subarray(below(5))]),
    (bytes) => Buffer.concat([bytes, Buffer.alloc(below(4200), below(256))]),
  ]
  return () => {
    let bytes = Buffer.from(samples[below(samples.length)])
    for (let count = below(4); count > 0; count--) {
      // Most of the structure is in the first bytes.
      const index = below(random() < 0.7 ? Math.min(bytes.length, 28) : bytes.length)
      bytes = damages[below(damages.length)](bytes, index)
    }
    return bytes
  }
}

test.each(SEEDS)('damaged datagrams, to both ends of a connection (seed %i)', (seed) => {
  const { clock, random } = hubStage({}, seed)
  const next = mutator(random, DATAGRAMS)
  const before = process.memoryUsage().arrayBuffers
  const sizes = []
  const receiver = { onOpen() {}, onClose() {}, onMessage: (message) => sizes.push(message.length) }

  for (let round = 0; round < 500; round++) {
    const network = createNetwork(clock, random, () => receiver)
    const client = network.dial(receiver)
    // Some connections are hit before they are open.
    clock.advance(round % 5 === 0 ? 10 : 50)
    for (let count = 0; count < 40; count++) network.inject(0, next())
    client.close(0)
    network.host.close()
    clock.advance(5000)
  }

  expect(sizes.length).toBeGreaterThan(1000)
  expect(Math.max(...sizes)).toBeLessThanOrEqual(MAX_TRANSPORT_BYTES)
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(MAX_GROWTH_BYTES)
})

test.each(SEEDS)('damaged messages from players and strangers (seed %i)', (seed) => {
  const limits = { corruptPerMinute: 1000, inputBurst: 1000, eventBurst: 1000, maxHandshakes: 100, slotGraceMs: 0 }
  const { clock, random, join, joinRaw, connectRaw, server } = createStage(limits, seed)
  const [message, handshake] = [mutator(random, FROM_CLIENTS), mutator(random, HANDSHAKES)]
  const [a, b] = [join(at(1, 1)), join(at(2, 2))]

  for (let round = 0; round < 100; round++) {
    const [player, stranger] = [joinRaw(), connectRaw()]
    stranger.sendBytes(handshake())
    for (let count = 0; count < 50; count++) player.sendBytes(message())
    clock.advance(100)
    for (const { connection } of [player, stranger]) connection.close(0)
  }
  a.move({ position: at(5, 5) })
  clock.advance(100)

  expect([...b.subjects.values()].map(({ state }) => state.position)).toEqual([near(at(5, 5))])
  const { activePeers, preAuthInFlight, corruptedPacket, fieldValidationFailed, handshakeRejected } = server.counters
  expect([activePeers, preAuthInFlight]).toEqual([2, 0])
  expect(Math.min(corruptedPacket, fieldValidationFailed, handshakeRejected)).toBeGreaterThan(10)
})

test.each(SEEDS)('damaged messages from a server (seed %i)', (seed) => {
  const { clock, random, newIdentity } = hubStage({}, seed)
  const next = mutator(random, FROM_SERVER)
  const present = new Set()
  let events = null
  const player = connectPlayer({
    dial(given) {
      events = given
      return { send() {}, flush() {}, close() {} }
    },
    clock,
    identity: newIdentity(),
    position: at(1, 1),
    onJoin: (subject) => present.add(subject),
    onLeave: (subject) => expect(present.delete(subject)).toBe(true),
  })
  events.onOpen()

  for (let count = 0; count < 20_000; count++) events.onMessage(next())

  expect(present.size).toBeGreaterThan(0)
  expect(new Set(player.subjects.values())).toEqual(present)
  player.close()
  expect(present.size).toBe(0)
})
