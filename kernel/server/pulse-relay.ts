import type { WebSocket } from 'ws'
import type { SocketRoute } from '../../platform/http/routes.js'
import { Reason } from '../../pulse/protocol/reasons.js'
import { type Connection, MAX_TRANSPORT_BYTES, type Receiver } from '../../pulse/transport/connection.js'
import { dialUrl } from '../../pulse/transport/dial.js'
import { connectionOver } from '../../pulse/transport/websocket.js'
import type { Limits } from '../limits.js'
import type { JoinPulseOptions } from '../players/pulse-link.js'
import type { PulseLinks } from '../players/pulse-links.js'

/** Either side is dropped once this much is waiting for it. */
const MOST_BACKLOG = 1024 * 1024

/**
 * Passes a page's WebSocket on to the kernel's Pulse, message for message. So a page needs no second port, reaches a
 * server that speaks only UDP, and finds it again after a restart. Pulse checks its player as it does any other.
 */
export function pulseRelay(pulses: PulseLinks, limits: Limits): SocketRoute {
  let connections = 0

  function serve(socket: WebSocket): void {
    const { server } = pulses.first as JoinPulseOptions
    const dial = typeof server === 'string' ? dialUrl(server) : server

    function hangUp(reason: Reason): void {
      socket.resume()
      guest.close(reason)
      pulse.close(Reason.None)
    }

    const passingTo = (other: () => Connection): Receiver => ({
      onMessage(message) {
        if (other().backlog() > MOST_BACKLOG) return hangUp(Reason.None)
        other().send(new Uint8Array(message), true)
        other().flush()
      },
      onClose: hangUp,
    })

    // The guest's messages wait until the connection to Pulse is open.
    socket.pause()
    const guest: Connection = connectionOver(socket, () => passingTo(() => pulse))
    const pulse: Connection = dial({ ...passingTo(() => guest), onOpen: () => socket.resume() })
    connections++
    socket.on('close', () => connections--)
  }

  const isAvailable = (): boolean => pulses.first !== undefined && connections < limits.renderers
  return { maxPayload: MAX_TRANSPORT_BYTES, isAvailable, serve }
}
