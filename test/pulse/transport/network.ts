import { proposeConnectParams } from '../../../pulse/transport/enet/connect-params.js'
import { EnetHost } from '../../../pulse/transport/enet/host.js'
import { EnetPeer } from '../../../pulse/transport/enet/peer.js'
import { readHeader } from '../../../pulse/transport/enet/wire.js'

export const PERFECT = { loss: 0, duplication: 0, reordering: 0 }
export const HOSTILE = { loss: 0.2, duplication: 0.2, reordering: 0.2 }

const LATENCY_MS = 10
const MAX_DETOUR_MS = 150

/** An ENet host and a dial to it, over a network on a virtual clock whose `faults` may be changed at any time. */
export function createNetwork(clock, random, accept, faults = PERFECT) {
  const clients = []
  const network = { faults, toClients: [], toServer: [] }

  function carry(arrive) {
    const { loss, duplication, reordering } = network.faults
    for (let copies = random() < duplication ? 2 : 1; copies > 0; copies--) {
      if (random() >= loss) clock.after(LATENCY_MS + (random() < reordering ? random() * MAX_DETOUR_MS : 0), arrive)
    }
  }

  function sendToClient(datagram, { port }) {
    network.toClients.push({ datagram, port, time: clock.now() })
    carry(() => clients[port]?.receive(readHeader(datagram), datagram))
  }

  /** Hands a datagram to both ends of a connection, as if each had it from the other. */
  network.inject = (port, datagram) => {
    network.host.receive(datagram, { address: `client ${port}`, port })
    const header = readHeader(datagram)
    if (header) clients[port].receive(header, datagram)
  }
  network.host = new EnetHost(clock, sendToClient, accept)
  network.dial = (events) => {
    const from = { address: `client ${clients.length}`, port: clients.length }
    function transmit(datagram) {
      network.toServer.push({ datagram, from, time: clock.now() })
      carry(() => network.host.receive(datagram, from))
    }
    const peer = new EnetPeer(clock, { ...events, transmit, onGone() {} })
    clients.push(peer)
    peer.connect(proposeConnectParams(Math.floor(random() * 2 ** 32)))
    return peer
  }
  return network
}
