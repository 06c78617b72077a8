import type { IncomingMessage } from 'node:http'
import type { WebSocket } from 'ws'
import type { PageRoute } from './pages.js'

export interface SocketRoute {
  /** The largest frame that a client may send, in bytes. */
  readonly maxPayload: number
  /** The route checks the token itself after the upgrade, so the port does not. */
  readonly checksToken?: boolean
  isAvailable(): boolean
  serve(socket: WebSocket, token: string | undefined, request: IncomingMessage): void
}

/** What a port serves, by path. The operator's port checks Origin, Host and the token before any of these runs. */
export interface Routes {
  readonly pages: ReadonlyMap<string, PageRoute>
  readonly sockets: ReadonlyMap<string, SocketRoute>
}
