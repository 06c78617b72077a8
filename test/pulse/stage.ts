import {
  connectPlayer,
  createIdentity,
  createPulseServer,
  createVirtualClock,
  seededRandom,
  watchIsland,
} from 'scenelink/pulse'
import { onTestFinished } from 'vitest'
import { ClientMessage } from '../../proto/generated/decentraland/pulse/pulse_client.js'
import { ServerMessage } from '../../proto/generated/decentraland/pulse/pulse_server.js'

export const at = (x, z, y = 0) => ({ x, y, z })

/** Callbacks that write what they are told into `log`, as `[event, address, detail?]`. Moves are left out. */
export function logging(log) {
  return {
    onJoin: (subject) => log.push(['join', subject.address]),
    onLeave: (subject) => log.push(['leave', subject.address]),
    onTeleport: (subject) => log.push(['teleport', subject.address]),
    onEmoteStart: (subject) => log.push(['emote', subject.address, subject.emote.id]),
    onEmoteStop: (subject, reason) => log.push(['emote-stop', subject.address, reason]),
    onProfile: (subject) => log.push(['profile', subject.address, subject.profileVersion]),
  }
}

/** A connection with no client behind it: the test says what is sent, and reads what comes back. */
export function rawClient(dial) {
  const raw = {
    received: [],
    reason: undefined,
    sendBytes(bytes, reliable = true) {
      raw.connection.send(bytes, reliable)
      raw.connection.flush()
    },
    send: (kind, body = {}) =>
      raw.sendBytes(ClientMessage.encode(ClientMessage.create({ message: { $case: kind, [kind]: body } })).finish()),
    all: (kind) => raw.received.filter((message) => message.$case === kind).map((message) => message[kind]),
    connection: dial({
      onOpen() {},
      onMessage: (bytes) => raw.received.push(ServerMessage.decode(bytes).message),
      onClose(reason) {
        raw.reason = reason
      },
    }),
  }
  return raw
}

/** A server on a virtual clock, with ways to put clients on it. */
export function createStage(settings = {}) {
  const clock = createVirtualClock()
  const random = seededRandom(1)
  const newIdentity = () => createIdentity({ clock, random })
  const listener = newIdentity()
  const server = createPulseServer({ clock, listeners: [listener.address], ...settings })
  const { dial } = server
  onTestFinished(() => server.close())

  function settled(client, log) {
    clock.advance(100)
    return Object.assign(client, { log })
  }

  function connectRaw() {
    const raw = rawClient(dial)
    clock.advance(0)
    return raw
  }

  return {
    clock,
    random,
    server,
    listener,
    newIdentity,
    connectRaw,
    join(position, options = {}) {
      const log = []
      return settled(
        connectPlayer({ dial, clock, random, identity: newIdentity(), position, ...logging(log), ...options }),
        log,
      )
    },
    watch(options = {}) {
      const log = []
      return settled(watchIsland({ dial, clock, random, identity: listener, ...logging(log), ...options }), log)
    },
    /** A raw client that has logged in and stands at the corner of parcel 0,0. */
    joinRaw(identity = newIdentity()) {
      const raw = connectRaw()
      raw.send('handshake', { authChain: identity.signHandshake(), initialState: { state: CORNER, realm: 'main' } })
      clock.advance(100)
      return raw
    },
    /** Lets time pass for clients that wait on promises. */
    async pass(ms) {
      for (let passed = 0; passed < ms; passed += 50) {
        clock.advance(50)
        await new Promise(setImmediate)
      }
    },
  }
}

export const CORNER = { parcelIndex: 48488, stateFlags: 1 }
