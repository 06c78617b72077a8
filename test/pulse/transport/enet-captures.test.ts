// Each capture is played twice: once with our host in the library server's place, once with our peer in the client's.
import { describe, expect, test } from 'vitest'
import { createVirtualClock } from '../../../platform/clock.js'
import { proposeConnectParams } from '../../../pulse/transport/enet/connect-params.js'
import { EnetHost } from '../../../pulse/transport/enet/host.js'
import { EnetPeer } from '../../../pulse/transport/enet/peer.js'
import { Command, Kind, readHeader } from '../../../pulse/transport/enet/wire.js'
import captures from '../recordings/enet-captures.json'

const hex = (bytes) => Buffer.from(bytes).toString('hex')
const OUTGOING = { server: 's2c', client: 'c2s' }
const CONNECT_ID_AT = 44
const OMITTED_MESSAGES = 65_533
/** We send neither unsequenced messages nor unreliable fragments, and have no throttle to configure. */
const NEVER_SENT = [Kind.Unsequenced, Kind.UnreliableFragment, Kind.ThrottleConfigure]

/** The distinct commands of some datagrams, each with the peer id and session of its header. */
function commandsOf(datagrams) {
  const commands = new Set()
  for (const datagram of datagrams) {
    const { peerId, session, size } = readHeader(datagram)
    for (let start = size; start < datagram.length; start = Command.read(datagram, start).end) {
      const { kind, end } = Command.read(datagram, start)
      const bytes = Buffer.from(datagram.subarray(start, end))
      if (kind === Kind.Ping || NEVER_SENT.includes(kind)) continue
      // The connect data and a client's earlier sessions mean nothing to Pulse.
      if (kind === Kind.Connect) bytes.fill(0, 6, 8).fill(0, 44)
      // Its number depends on how many pings went before, and we always ask for an acknowledgement.
      if (kind === Kind.Disconnect) bytes.fill(0, 2, 4).fill(0x84, 0, 1)
      commands.add(`${peerId}/${session} ${hex(bytes)}`)
    }
  }
  return [...commands].sort()
}

function createSide(side) {
  const clock = createVirtualClock()
  const ours = { sent: [], events: [], peer: undefined }
  const transmit = (datagram) => ours.sent.push(datagram)
  const receiver = {
    onMessage: (message) => ours.events.push(`receive ${hex(message)}`),
    onClose: (reason) => ours.events.push(`disconnect ${reason}`),
  }
  const onOpen = () => ours.events.push('connect')
  const host = new EnetHost(clock, transmit, (peer) => {
    ours.peer = peer
    onOpen()
    return receiver
  })
  ours.connect = (connectId) => {
    ours.peer = new EnetPeer(clock, { ...receiver, transmit, onOpen, onGone() {} })
    ours.peer.connect(proposeConnectParams(connectId))
  }
  ours.receive = (datagram) =>
    side === 'server'
      ? host.receive(datagram, { address: 'a', port: 1 })
      : ours.peer.receive(readHeader(datagram), datagram)
  return ours
}

function perform(ours, entry, following) {
  if (entry.call === 'connect') {
    ours.connect(Buffer.from(following.find((later) => later.hex).hex, 'hex').readUInt32BE(CONNECT_ID_AT))
  } else if (entry.call.startsWith('disconnect')) {
    ours.peer.close(entry.data)
  } else if (['reliable', 'unreliable', 'unthrottled'].includes(entry.mode)) {
    ours.peer.send(Buffer.from(entry.payload, 'hex'), entry.mode === 'reliable', entry.channel)
    ours.peer.flush()
  }
}

function play(log, side) {
  const ours = createSide(side)
  for (const [index, entry] of log.entries()) {
    if (entry.call && entry.side === side) perform(ours, entry, log.slice(index))
    if (entry.hex && entry.dir !== OUTGOING[side] && !entry.dropped) ours.receive(Buffer.from(entry.hex, 'hex'))
    if (entry.note && side === 'server') {
      ours.peer.flush()
      const before = ours.sent.length
      for (let count = 0; count < OMITTED_MESSAGES; count++) ours.peer.send(Uint8Array.of(0), false)
      ours.peer.flush()
      ours.sent.length = before
    }
  }
  return ours
}

describe.each(['server', 'client'])('as the %s', (side) => {
  test.each(captures.scenarios)('$name', ({ name, log }) => {
    const ours = play(log, side)

    // The library also tells the side that disconnects, where we tell only the other.
    const startsDisconnect = log.some((entry) => entry.side === side && entry.call?.startsWith('disconnect'))
    const events = log
      .filter((entry) => entry.side === side && entry.event && !(startsDisconnect && entry.event === 'disconnect'))
      .map(({ event, payload, data }) => (event === 'connect' ? event : `${event} ${payload ?? data}`))
    expect(ours.events).toEqual(events)

    const recorded = log.filter((entry) => entry.dir === OUTGOING[side]).map((entry) => Buffer.from(entry.hex, 'hex'))
    // There the library throws away the message that was queued, where we deliver it before we disconnect.
    const isLastWord = name === 'disconnect-by-server' && side === 'server'
    const expected = isLastWord
      ? [...commandsOf(recorded).slice(0, -1), '0/0 8600000100046c6f7374']
      : commandsOf(recorded)
    expect(commandsOf(ours.sent)).toEqual(expected)
  })
})
