import { createIdentity, createVirtualClock, type Dial } from 'scenelink/pulse'
import { ClientMessage } from '../../proto/generated/decentraland/pulse/pulse_client.js'
import { ServerMessage } from '../../proto/generated/decentraland/pulse/pulse_server.js'

export const wallet = (n) => `0xa${n.toString(16).padStart(39, '0')}`

/** The middles of parcels 0,0 and 1,0, as Pulse codes them. */
export const INSIDE = { parcelIndex: 48488, positionX: 128, positionZ: 128 }
export const OUTSIDE = { ...INSIDE, parcelIndex: 48489 }

/** Joins the world's kernel to a Pulse server that says only what the test tells it to. */
export async function scriptedPulse(world) {
  const sent = []
  let line: Parameters<Dial>[0]
  const server = (events) => {
    line = events
    return { send: (bytes) => sent.push(ClientMessage.decode(bytes).message.$case), flush() {}, close() {} }
  }
  const say = (kind, body) =>
    line.onMessage(ServerMessage.encode(ServerMessage.create({ message: { $case: kind, [kind]: body } })).finish())
  const ready = world.kernel.joinPulse({
    server,
    area: 'island',
    identity: createIdentity({ clock: createVirtualClock() }),
  })
  line.onOpen()
  say('handshake', { success: true })
  await ready
  return {
    sent,
    say,
    replay: (hex) => line.onMessage(Buffer.from(hex, 'hex')),
    join: (userId, subjectId, state = INSIDE) => say('playerJoined', { userId, state: { subjectId, state } }),
    move: (subjectId, change) => say('playerStateDelta', { subjectId, baselineSeq: 0, newSeq: 1, ...change }),
    leave: (subjectId) => say('playerLeft', { subjectId }),
  }
}
