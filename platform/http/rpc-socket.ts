import type { Transport } from '@dcl/rpc'
import type { WebSocket } from 'ws'
import { transportOver } from '../rpc-transport.js'

/** `@dcl/rpc` over WebSocket, one binary frame to a message. A client that leaves `mostUnread` bytes unread is dropped. */
export function transportOf(socket: WebSocket, mostUnread: number): Transport {
  const transport = transportOver(
    (bytes) => (socket.bufferedAmount > mostUnread ? transport.close() : socket.send(bytes)),
    () => socket.terminate(),
  )
  socket.on('message', (data: Buffer, isBinary) => (isBinary ? transport.emit('message', data) : transport.close()))
  socket.on('close', transport.close).on('error', transport.close)
  return transport
}
