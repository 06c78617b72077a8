import { randomInt } from 'node:crypto'
import { createSocket, type Socket } from 'node:dgram'
import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { isIP } from 'node:net'
import { systemClock } from '../../platform/clock.js'
import { Reason } from '../protocol/reasons.js'
import type { Accept, Dial } from './connection.js'
import { proposeConnectParams } from './enet/connect-params.js'
import { EnetHost, type Remote } from './enet/host.js'
import { EnetPeer } from './enet/peer.js'
import { readHeader } from './enet/wire.js'

export const DEFAULT_PORT = 7777
/** Buffer sizes to ask for. A larger receive buffer would only make an overloaded server read older inputs. */
const RECEIVE_BYTES = 1024 * 1024
const SEND_BYTES = 4 * 1024 * 1024

function openSocket(address: string): Socket {
  const family = isIP(address)
  return createSocket({
    type: family === 6 ? 'udp6' : 'udp4',
    // Addresses are already numeric. Node's default lookup would delay each datagram to a later event-loop turn.
    lookup: (numeric, _options, done) => done(null, numeric, family),
  })
}

function enlargeBuffers(socket: Socket): void {
  try {
    socket.setRecvBufferSize(RECEIVE_BYTES)
    socket.setSendBufferSize(SEND_BYTES)
  } catch {
    // Some systems refuse a large size instead of reducing it. The default size then has to do.
  }
}

/** Sends a datagram. Returns false if the socket had to queue it, and so still needs its buffer. */
function sendNow(socket: Socket, datagram: Buffer, to?: Remote): boolean {
  if (to) socket.send(datagram, to.port, to.address)
  else socket.send(datagram)
  return socket.getSendQueueCount() === 0
}

/** Prefers IPv4, which is what a server listens on unless told otherwise. */
async function resolve(host: string): Promise<string> {
  const found = await lookup(host, { all: true })
  return (found.find(({ family }) => family === 4) ?? found[0])?.address ?? host
}

export function udpDial(url: URL): Dial {
  const host = url.hostname.replace(/^\[|\]$/g, '')
  const port = url.port === '' ? DEFAULT_PORT : Number(url.port)

  return (events) => {
    let socket: Socket | undefined
    let gone = false
    const peer = new EnetPeer(systemClock, {
      ...events,
      transmit: (datagram) => socket && sendNow(socket, datagram),
      onGone() {
        gone = true
        socket?.close()
      },
    })

    function fail({ code, message }: NodeJS.ErrnoException): void {
      peer.abort(Reason.None, code === 'ECONNREFUSED' ? `nothing listens on ${host}, UDP port ${port}` : message)
    }

    async function open(): Promise<void> {
      const address = await resolve(host)
      if (gone) return
      const opened = openSocket(address)
      socket = opened
      opened.on('error', fail)
      opened.on('message', (datagram) => {
        const header = readHeader(datagram)
        if (header) peer.receive(header, datagram)
      })
      opened.once('connect', () => {
        if (gone) return
        enlargeBuffers(opened)
        peer.connect(proposeConnectParams(randomInt(2 ** 32)))
      })
      opened.connect(port, address)
    }

    open().catch(fail)
    return peer
  }
}

/** Accepts ENet clients at a numeric address. Resolves with a function that disconnects them and closes the port. */
export async function acceptUdp(address: string, port: number, accept: Accept): Promise<() => Promise<void>> {
  const socket = openSocket(address)
  const host = new EnetHost(systemClock, (datagram, to) => sendNow(socket, datagram, to), accept)
  socket.on('message', (datagram, from) => {
    // Sending to port 0 throws.
    if (from.port !== 0) host.receive(datagram, from)
  })
  // Once the socket is bound, an error concerns a single datagram, which ENet handles like a lost one.
  socket.on('error', () => {})
  try {
    const listening = once(socket, 'listening')
    socket.bind(port, address)
    await listening
  } catch (error) {
    socket.close()
    throw error
  }
  enlargeBuffers(socket)
  return async () => {
    await host.close()
    await once(socket.close(), 'close')
  }
}
