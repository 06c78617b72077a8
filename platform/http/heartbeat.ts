import { randomBytes } from 'node:crypto'
import type { WebSocket } from 'ws'

/** Cuts a socket that has not echoed a ping within `ms`, as only one that reads can. Returns what stops it. */
export function heartbeat(socket: WebSocket, ms: number): () => void {
  let unanswered: Buffer | undefined
  socket.on('pong', (echo) => {
    if (unanswered?.equals(echo)) unanswered = undefined
  })
  const timer = setInterval(() => {
    if (unanswered) socket.terminate()
    unanswered = randomBytes(8)
    socket.ping(unanswered)
  }, ms / 2)
  return () => clearInterval(timer)
}
