import type { Server } from 'node:http'
import type { Duplex } from 'node:stream'
import { WebSocket, WebSocketServer } from 'ws'
import { closeCodeOf, reasonOfCloseCode } from './close-codes.js'
import { type Accept, type Connection, type Dial, LINGER_MS, MAX_TRANSPORT_BYTES, type Receiver } from './connection.js'

const OPEN_TIMEOUT_MS = 10_000
/** A socket that is silent for two ping intervals is closed as dead, which TCP alone may take hours to notice. */
const PING_MS = 15_000
const OPTIONS = { maxPayload: MAX_TRANSPORT_BYTES, perMessageDeflate: false, autoPong: false }
/** No pong is sent past this backlog, or pongs would pile up for a client that pings and never reads. */
const MAX_BACKLOG_FOR_PONG = 1024 * 1024

/** Sends each message as one binary frame. With `stream`, the TCP socket, frames are corked until the next flush. */
export function connectionOver(
  socket: WebSocket,
  receiverOf: (connection: Connection) => Receiver,
  stream?: Duplex,
): Connection {
  let closed = false
  let isAlive = true
  let detail: string | undefined

  const pings = setInterval(() => {
    if (!isAlive) socket.terminate()
    else if (socket.readyState === WebSocket.OPEN) socket.ping()
    isAlive = false
  }, PING_MS).unref()

  const connection: Connection = {
    send(message) {
      if (socket.readyState !== WebSocket.OPEN) return
      if (stream && !stream.writableCorked) stream.cork()
      socket.send(message)
    },
    flush: () => stream?.uncork(),
    backlog: () => socket.bufferedAmount,
    close(reason) {
      if (closed) return
      closed = true
      connection.flush()
      socket.close(closeCodeOf(reason))
      setTimeout(() => socket.terminate(), LINGER_MS).unref()
    },
  }

  const receiver = receiverOf(connection)
  socket.on('message', (data: Buffer) => {
    isAlive = true
    if (!closed) receiver.onMessage(data)
  })
  socket.on('ping', (data) => {
    if (socket.bufferedAmount < MAX_BACKLOG_FOR_PONG) socket.pong(data)
  })
  socket.on('pong', () => {
    isAlive = true
  })
  socket.on('error', (error: NodeJS.ErrnoException) => {
    detail = error.message || error.code
  })
  socket.on('close', (code) => {
    clearInterval(pings)
    if (closed) return
    closed = true
    receiver.onClose(reasonOfCloseCode(code), detail)
  })
  return connection
}

export function webSocketDial(url: URL): Dial {
  return (events) => {
    const socket = new WebSocket(url, { ...OPTIONS, handshakeTimeout: OPEN_TIMEOUT_MS })
    socket.on('open', () => events.onOpen())
    return connectionOver(socket, () => events)
  }
}

export function acceptWebSockets(http: Server, accept: Accept): void {
  const upgrader = new WebSocketServer({ ...OPTIONS, noServer: true, clientTracking: false })
  http.on('upgrade', (request, stream, head) => {
    upgrader.handleUpgrade(request, stream, head, (socket) => {
      connectionOver(socket, (connection) => accept(connection, request.socket.remoteAddress), stream)
    })
  })
}
