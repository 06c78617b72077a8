import type { IncomingMessage } from 'node:http'
import type { WebSocket } from 'ws'
import type { PageRoute } from './pages.js'

/** Who may use a port, and for what. */
export interface Access {
  token?: string
  /** A second token, whose holders see all and change nothing. */
  watchToken?: string
  /** Loads a scene's folder for a holder of `token`. Without it, this port can reload scenes, and neither load nor unload. */
  load?(folder: string): Promise<{ name: string }>
}

export interface SocketRoute {
  /** The largest frame that a client may send, in bytes. */
  readonly maxPayload: number
  /** The route checks the token itself after the upgrade, so the port does not. */
  readonly checksToken?: boolean
  /** The route takes holders of the watch token too, and keeps them to watching. */
  readonly takesWatchers?: boolean
  isAvailable(): boolean
  serve(socket: WebSocket, access: Access, request: IncomingMessage): void
}

/** What a port serves, by path. The operator's port checks Origin, Host and the token before any of these runs. */
export interface Routes {
  readonly pages: ReadonlyMap<string, PageRoute>
  readonly sockets: ReadonlyMap<string, SocketRoute>
}
