import {
  connectPlayer,
  createIdentity,
  createPulseServer,
  createVirtualClock,
  seededRandom,
  watchIsland,
} from 'scenelink/pulse'
import { expect, onTestFinished } from 'vitest'
import { ClientMessage } from '../../proto/generated/decentraland/pulse/pulse_client.js'
import { ServerMessage } from '../../proto/generated/decentraland/pulse/pulse_server.js'
import { Hub } from '../../pulse/server/hub.js'
import { parseSettings } from '../../pulse/server/settings.js'
import { memoryDial } from '../../pulse/transport/memory.js'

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
export function createStage(settings = {}, seed = 1) {
  return stageWith(settings, seed, (options) => {
    const server = createPulseServer(options)
    onTestFinished(() => server.close())
    return { server, dial: server.dial }
  })
}

/** The same without the server's shell, so that a test can put a transport of its own before the hub. */
export function hubStage(settings = {}, seed = 1) {
  return stageWith(settings, seed, ({ clock, ...options }) => {
    const hub = new Hub(parseSettings(options), clock)
    const dialThrough = (wrap) => memoryDial(clock, (connection) => hub.accept(wrap(connection)))
    return { hub, counters: hub.counters, dialThrough, dial: memoryDial(clock, hub.accept) }
  })
}

function stageWith({ clock = createVirtualClock(), ...settings }, seed, start) {
  const random = seededRandom(seed)
  const newIdentity = () => createIdentity({ clock, random })
  const listener = newIdentity()
  const started = start({ clock, listeners: [listener.address], ...settings })
  const { dial } = started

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
    ...started,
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

/** For real sockets. The limit only guards against a hang. */
export const eventually = (read) => expect.poll(read, { timeout: 60_000, interval: 10 })

export const near = ({ x, y, z }) => ({ x: expect.closeTo(x, 1), y: expect.closeTo(y, 1), z: expect.closeTo(z, 1) })

export const CORNER = { parcelIndex: 48488, stateFlags: 1 }
