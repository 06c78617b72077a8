// The CPU cost of one UDP datagram in Node, without Pulse. It is the lower bound for any server on `node:dgram`.
import { createSocket, type Socket } from 'node:dgram'
import { once } from 'node:events'
import { figureOf, type Section } from '../report.js'
import { cpuOf } from '../trials.js'

/** Datagrams sent at once: few enough to fit a socket's default receive buffer. */
const BURST = 100
const BURSTS = 100
const ROUNDS = 9
const SIZE = 40
const LOOPBACK = '127.0.0.1'

async function open(): Promise<Socket> {
  const socket = createSocket({ type: 'udp4', lookup: (address, _options, done) => done(null, address, 4) })
  const listening = once(socket, 'listening')
  socket.bind(0, LOOPBACK)
  await listening
  return socket
}

export async function datagrams(): Promise<Section> {
  const [sender, receiver] = [await open(), await open()]
  const { port } = receiver.address()
  const datagram = Buffer.alloc(SIZE)
  let received = 0
  receiver.on('message', () => ++received % BURST === 0 && receiver.emit('burst'))

  const rounds = Array.from({ length: ROUNDS }, () => ({ sending: 0, receiving: 0 }))
  for (const round of rounds) {
    for (let burst = 0; burst < BURSTS; burst++) {
      round.sending += await cpuOf(() => {
        for (let count = 0; count < BURST; count++) sender.send(datagram, port, LOOPBACK)
      })
      round.receiving += await cpuOf(() => once(receiver, 'burst'))
    }
  }
  sender.close()
  receiver.close()

  const figures = (['sending', 'receiving'] as const).map((name) =>
    figureOf(
      name,
      'µs',
      rounds.map((round) => round[name] / (BURST * BURSTS)),
    ),
  )
  return { title: `CPU for one bare UDP datagram of ${SIZE} bytes`, figures }
}
