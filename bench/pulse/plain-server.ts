// The baseline: for each observer and each subject near it, diff two states and encode the delta with the generated
// code. It has our ENet, one tier, and no signatures, limits or events.

import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import type { Motion } from 'scenelink/pulse'
import { systemClock } from '../../platform/clock.js'
import { ClientMessage } from '../../proto/generated/decentraland/pulse/pulse_client.js'
import { type PlayerStateDeltaTier0, ServerMessage } from '../../proto/generated/decentraland/pulse/pulse_server.js'
import type { PlayerState } from '../../proto/generated/decentraland/pulse/pulse_shared.js'
import { LINK_HEADER } from '../../pulse/protocol/auth-chain.js'
import { positionOf } from '../../pulse/protocol/parcels.js'
import { STATE_FIELDS } from '../../pulse/protocol/state.js'
import { everyWithRests } from '../../pulse/server/pace.js'
import type { Connection, Receiver } from '../../pulse/transport/connection.js'
import { acceptUdp } from '../../pulse/transport/udp.js'
import { readThisProcess, type Server } from './servers.js'

interface Snapshot {
  sequence: number
  serverTick: number
  state: PlayerState
  position: Motion['position']
}

interface Player {
  subjectId: number
  wallet: string
  connection: Connection
  latest: Snapshot
  /** The snapshot of each subject that it was last sent. */
  views: Map<number, Snapshot>
}

const TICK_MS = 50
const SIGHT_METRES = 100

function send({ connection }: Player, message: ServerMessage['message'], reliable: boolean): void {
  connection.send(ServerMessage.encode({ message }).finish(), reliable)
}

function snapshotOf(state: PlayerState, sequence: number): Snapshot {
  return { sequence, serverTick: Math.floor(performance.now()), state, position: positionOf(state) }
}

function deltaOf(subjectId: number, from: Snapshot, to: Snapshot): PlayerStateDeltaTier0 {
  const delta: PlayerStateDeltaTier0 = {
    subjectId,
    baselineSeq: from.sequence,
    newSeq: to.sequence,
    serverTick: to.serverTick,
  }
  for (const field of STATE_FIELDS) if (to.state[field] !== from.state[field]) delta[field] = to.state[field]
  delta.stateFlags = to.state.stateFlags
  return delta
}

function update(observer: Player, { subjectId, wallet: userId, latest }: Player): void {
  const { x, z } = observer.latest.position
  const known = observer.views.get(subjectId)
  if (known === latest || (latest.position.x - x) ** 2 + (latest.position.z - z) ** 2 > SIGHT_METRES ** 2) return
  observer.views.set(subjectId, latest)
  if (known) {
    send(observer, { $case: 'playerStateDelta', playerStateDelta: deltaOf(subjectId, known, latest) }, false)
  } else {
    const playerJoined = { userId, profileVersion: 0, realm: 'main', state: { subjectId, ...latest } }
    send(observer, { $case: 'playerJoined', playerJoined }, true)
  }
}

async function freePort(): Promise<number> {
  const socket = createSocket('udp4')
  await once(socket.bind(0, '127.0.0.1'), 'listening')
  const { port } = socket.address()
  await once(socket.close(), 'close')
  return port
}

export async function plain(): Promise<Server> {
  const players: Player[] = []
  let ticksMs: number[] = []

  function accept(connection: Connection): Receiver {
    let player: Player | undefined
    function onMessage(bytes: Uint8Array): void {
      const { message } = ClientMessage.decode(bytes)
      if (message?.$case === 'handshake') {
        const { authChain, initialState } = message.handshake
        const wallet = JSON.parse(JSON.parse(new TextDecoder().decode(authChain))[`${LINK_HEADER}0`]).payload
        const latest = snapshotOf(initialState?.state as PlayerState, 0)
        player = { subjectId: players.length, wallet, connection, latest, views: new Map() }
        players.push(player)
        send(player, { $case: 'handshake', handshake: { success: true } }, true)
      } else if (player && message?.$case === 'input') {
        player.latest = snapshotOf(message.input.state as PlayerState, player.latest.sequence + 1)
      } else if (message?.$case === 'resync') {
        player?.views.delete(message.resync.subjectId)
      }
    }
    return { onMessage, onClose() {} }
  }

  everyWithRests(systemClock, TICK_MS, () => {
    const startedAt = performance.now()
    for (const observer of players) {
      for (const subject of players) if (subject !== observer) update(observer, subject)
      observer.connection.flush()
    }
    ticksMs.push(performance.now() - startedAt)
  })

  const port = await freePort()
  await acceptUdp('127.0.0.1', port, accept)
  return {
    url: () => `udp://127.0.0.1:${port}`,
    read() {
      const reading = { ...readThisProcess(), ticksMs }
      ticksMs = []
      return reading
    },
  }
}
