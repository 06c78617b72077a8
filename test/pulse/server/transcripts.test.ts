// Each recorded exchange with the real Pulse is played to our server, which must answer each client with the same
// bytes. Where it is meant to answer otherwise, DIFFERENCES turns the recording into what is expected.
import { expect, test } from 'vitest'
import { createVirtualClock } from '../../../platform/clock.js'
import { ClientMessage } from '../../../proto/generated/decentraland/pulse/pulse_client.js'
import { ServerMessage } from '../../../proto/generated/decentraland/pulse/pulse_server.js'
import { Hub } from '../../../pulse/server/hub.js'
import { parseSettings } from '../../../pulse/server/settings.js'
import transcripts from '../recordings/pulse-transcripts.json'

const HANDSHAKE_TAG = 0x0a
const SIGNED_AT = 1767225600000
/** Pulse's shipped radii. It never repeats a state. */
const AS_RECORDED = { nearMetres: 30, midMetres: 60, farMetres: 200, settleMs: 0 }

/** A message without what varies between runs, once its bytes are known to be what an encoder makes of it. */
function heard(bytes, reliable) {
  const decoded = ServerMessage.decode(bytes)
  expect(Buffer.from(ServerMessage.encode(decoded).finish())).toEqual(Buffer.from(bytes))
  const { $case: kind, [kind]: body } = decoded.message
  const plain = JSON.stringify(body, (key, value) => (key === 'serverTick' || key === 'error' ? undefined : value))
  return { kind, reliable, ...JSON.parse(plain) }
}

function recorded(steps) {
  const clients = {}
  const flags = new Map()
  for (const { client, event, reason, dir, hex, reliable } of steps.filter((step) => step.client)) {
    clients[client] ??= []
    if (event === 'disconnected' && reason !== 0) clients[client].push(closed(reason))
    if (dir !== 's2c') continue
    const message = heard(Buffer.from(hex, 'hex'), reliable)
    // Ours are in every delta. In the recordings every subject starts out with these.
    if (message.kind === 'playerStateDelta') message.stateFlags ??= flags.get(client) ?? 1
    if (message.stateFlags) flags.set(client, message.stateFlags)
    clients[client].push(message)
  }
  return clients
}

/** Without its profile version, which that server ignores and ours does not. */
function handshakeOf(ref) {
  const bytes = Buffer.from(transcripts.handshakes[ref].hex, 'hex')
  if (bytes[0] !== HANDSHAKE_TAG) return bytes
  const { handshake } = ClientMessage.decode(bytes).message
  return ClientMessage.encode({
    message: { $case: 'handshake', handshake: { ...handshake, profileVersion: 0 } },
  }).finish()
}

function play({ steps, config }) {
  const clock = createVirtualClock(SIGNED_AT)
  const hub = new Hub(parseSettings({ ...AS_RECORDED, resyncWithDelta: config?.['Peers:ResyncWithDelta'] }), clock)
  const clients = {}
  const receivers = {}
  for (const { t, client, event, call, note, dir, hex, ref } of steps) {
    clock.advance(Math.max(0, SIGNED_AT + t - clock.now()))
    if (note?.includes('shut down')) hub.stop()
    if (event === 'connected') {
      clients[client] = []
      receivers[client] = hub.accept({
        send: (bytes, reliable) => clients[client].push(heard(bytes, reliable)),
        close: (reason) => reason !== 0 && clients[client].push(closed(reason)),
        flush() {},
        backlog: () => 0,
      })
    }
    if (call === 'disconnect') receivers[client].onClose(0)
    const isConnected = clients[client]?.at(-1)?.kind !== 'closed'
    if (dir === 'c2s' && isConnected) receivers[client].onMessage(hex ? Buffer.from(hex, 'hex') : handshakeOf(ref))
  }
  clock.advance(250)
  return clients
}

const closed = (reason) => ({ kind: 'closed', reason })
const left = (subjectId) => ({ kind: 'playerLeft', reliable: true, subjectId })
const REFUSED = { kind: 'handshake', reliable: true, success: false }

const FULL = { kind: 'playerStateFull', reliable: true }

/** docs/pulse-compatibility.md gives the reason for each. */
const DIFFERENCES = {
  // What the far tiers left out is made up for on coming near.
  'tier-change'({ A }) {
    const moved = {
      velocityX: 60,
      rotationY: 3,
      movementBlend: 3,
      slideBlend: 3,
      headYaw: 3,
      headPitch: 3,
      jumpCount: 3,
    }
    A.splice(-1, 1, { ...FULL, subjectId: 1, sequence: 4, state: { ...A[1].state.state, ...moved } })
  },
  // No difference, but which inputs share a delta depends on the phase of the tick. The recording's ticks also ran late.
  'tier-cadence'(expected, actual) {
    const sequences = actual.A.filter(({ newSeq }) => newSeq).map(({ newSeq }) => newSeq)
    expect(sequences).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 18, 22, 24])
    const isInPhase = ({ newSeq = 0 }) => newSeq <= 8 || newSeq === 16 || newSeq === 24
    expected.A = expected.A.filter(isInPhase)
    actual.A = actual.A.filter(isInPhase)
  },
  // The teleport is not told twice.
  'emote-edge-cases': ({ A }) => A.splice(-2, 1),
  // Excess events are discarded.
  'discrete-rate-exceeded': ({ A }) => A.pop(),
  // Every refusal is an answer, then a disconnect.
  'handshake-failures': (expected) =>
    Object.assign(expected, { A: [REFUSED, closed(3)], B: [REFUSED, closed(3)], D: [REFUSED, closed(14)] }),
  // Nothing counts before the handshake, and a connection keeps its wallet.
  'before-handshake'({ A, B }) {
    A.splice(1, 3, { ...A[1], profileVersion: 0 })
    B.pop()
  },
  // A change of realm is a leave at once, so following is a join.
  'cross-realm-teleport'({ A, B }) {
    for (const messages of [A, B]) {
      const [, joined, { kind, reliable, realm, ...state }] = messages
      messages.splice(2, 1, left(state.subjectId), { ...joined, realm, state })
    }
  },
  // Each login ends the one before, which leaves at once.
  'duplicate-wallet'({ A, B2 }) {
    A.splice(2, 2, left(1), A[2], left(2))
    B2.push(closed(4))
  },
  // A player who disconnects leaves at once, and newcomers never hear of it.
  disconnect({ A, C }) {
    A.splice(2, 0, A.pop())
    C.splice(2)
  },
}

test.each(transcripts.scenarios)('$name', (scenario) => {
  const expected = recorded(scenario.steps)
  const actual = play(scenario)
  DIFFERENCES[scenario.name]?.(expected, actual)

  expect(actual).toEqual(expected)
})
