import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { connectPlayer, type Dial, dialUrl } from 'scenelink/pulse'
import { systemClock } from '../../../platform/clock.js'
import { proposeConnectParams, writeConnectParams } from '../../../pulse/transport/enet/connect-params.js'
import { EnetPeer } from '../../../pulse/transport/enet/peer.js'
import { At, Command, createCommand, Kind, readHeader, WANTS_ACK } from '../../../pulse/transport/enet/wire.js'
import { position, row, type Stage, state } from './stage.js'
import type { Provocation } from './trial.js'

/** No peer yet, with a sent time. */
const CONNECT_HEADER = Buffer.of(0x4f, 0xff, 0, 0)
const EMOTE_BYTES = 512

/** A socket to the stage's server, which counts the commands that come back by their kind. */
async function openSocket({ udpUrl }: Stage, address = '127.0.0.1') {
  const socket = createSocket('udp4')
  await once(socket.bind(0, address), 'listening')
  socket.connect(Number(new URL(udpUrl).port), '127.0.0.1')
  await once(socket, 'connect')
  const counts = new Map<Kind, number>()
  socket.on('message', (datagram) => {
    for (let it = Command.read(datagram, readHeader(datagram).size); it; it = it.next())
      counts.set(it.kind, (counts.get(it.kind) ?? 0) + 1)
  })
  return { socket, got: (kind: Kind) => counts.get(kind) ?? 0 }
}

/** Asks for connections and never confirms one. Resolves with how many were answered. */
async function knock(stage: Stage, count: number, address?: string): Promise<number> {
  const { socket, got } = await openSocket(stage, address)
  for (let id = 0; id < count; id++) {
    socket.send([CONNECT_HEADER, writeConnectParams(Kind.Connect, proposeConnectParams(id))])
    if (id % 16 === 15) await sleep(2)
  }
  await sleep(50)
  return got(Kind.VerifyConnect)
}

/** A player on a line that can be cut. */
async function joinOnLine(stage: Stage) {
  const { socket, got } = await openSocket(stage)
  const line = { isCut: false, header: Buffer.alloc(0), socket, got }
  const dial: Dial = (events) => {
    const transmit = (datagram: Buffer): undefined => {
      if (readHeader(datagram).sentTime !== undefined) line.header = Buffer.from(datagram.subarray(0, 4))
      if (!line.isCut) socket.send(datagram)
    }
    const peer = new EnetPeer(systemClock, { ...events, transmit, onGone() {} })
    socket.on('message', (datagram) => line.isCut || peer.receive(readHeader(datagram), datagram))
    peer.connect(proposeConnectParams(1))
    return peer
  }
  const client = stage.raw(dial)
  await client.logIn()
  return Object.assign(line, client)
}

/** Makes so many bytes of news that cannot be sent unreliably, and resolves with the id of the last emote. */
async function emoteFor({ raw }: Stage, bytes: number): Promise<string> {
  const actor = raw()
  await actor.logIn()
  let emoteId = ''
  for (let count = 0; count < bytes / EMOTE_BYTES; count++) {
    emoteId = String(count).padEnd(EMOTE_BYTES, '.')
    await actor.send('emoteStart', { playerState: state, emoteId })
    await sleep(70)
  }
  return emoteId
}

/** What a client on UDP can pass, by docs/pulse-limits.md. */
export const ENET: Record<string, Provocation> = {
  sendBufferBytes: row(
    4096,
    /^1?\d of 80 emotes/,
    async (stage, amount) => {
      const line = await joinOnLine(stage)
      line.isCut = true
      const last = await emoteFor(stage, amount)
      line.isCut = false
      const emotes = () => line.heard.flatMap((it) => it.emoteStarted?.emoteId ?? [])
      await stage.until(() => emotes().at(-1) === last)
      stage.hear(`${emotes().length} of ${amount / EMOTE_BYTES} emotes were kept for it, with the latest`)
    },
    { sendBufferBytes: 4096 },
  ),
  stallTimeoutMs: row(
    2000,
    /^1 stalled peer/,
    async (stage) => {
      ;(await joinOnLine(stage)).isCut = true
      await emoteFor(stage, 2 * 4096)
      await stage.until(() => stage.server.counters.stalledPeersDropped > 0)
      stage.hear(`${stage.server.counters.stalledPeersDropped} stalled peer was dropped`)
    },
    { sendBufferBytes: 4096, stallTimeoutMs: 2000 },
  ),
  silenceMs: row(30_000, /was dropped/, async (stage) => {
    ;(await joinOnLine(stage)).isCut = true
    await stage.until(() => stage.bystander.subjects.size === 1)
    await stage.until(() => stage.bystander.subjects.size === 0)
    stage.hear('the silent player was dropped')
  }),
  'half open, one address': row(64, /^64 /, async (stage, amount) => {
    stage.hear(`${await knock(stage, amount)} of ${amount} were answered`)
  }),
  // There are only 4,095 slots, so all are answered only if the oldest make room.
  'half open, in all': row(512, /^5120 /, async (stage, amount) => {
    let answered = 0
    for (let host = 0; host < amount / 64; host++) answered += await knock(stage, 64, `127.0.0.${2 + host}`)
    await connectPlayer({ dial: dialUrl(stage.udpUrl), position }).ready
    stage.hear(`${answered} were answered, and then a player got in`)
  }),
  'early data': row(400 * 1024, /^[1-9]\d KiB/, async (stage, amount) => {
    const { socket, header, got } = await joinOnLine(stage)
    const payload = new Uint8Array(1024)
    const before = got(Kind.Ack)
    // The handshake was 1, and 2 never comes.
    for (let index = 0; index < amount / payload.length; index++) {
      const command = createCommand(Kind.Reliable, WANTS_ACK, 0, payload)
      command.writeUInt16BE(3 + index, At.sequence)
      socket.send([header, command])
      if (index % 16 === 15) await sleep(2)
    }
    stage.hear(`${got(Kind.Ack) - before} KiB were taken`)
  }),
}
