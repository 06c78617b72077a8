import { closeCodeOf, reasonOfCloseCode } from '../../pulse/transport/close-codes.js'
import type { Dial } from '../../pulse/transport/connection.js'

export function browserDial(url: string): Dial {
  return (events) => {
    const socket = new WebSocket(url)
    socket.binaryType = 'arraybuffer'
    socket.onopen = () => events.onOpen()
    socket.onmessage = ({ data }) => events.onMessage(new Uint8Array(data))
    socket.onclose = ({ code }) => events.onClose(reasonOfCloseCode(code))
    return {
      send: (message) => socket.send(message as Uint8Array<ArrayBuffer>),
      flush() {},
      backlog: () => socket.bufferedAmount,
      close(reason) {
        socket.onopen = socket.onmessage = socket.onclose = null
        socket.close(closeCodeOf(reason))
      },
    }
  }
}
