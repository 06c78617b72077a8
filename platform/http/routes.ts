import type { WebSocket } from 'ws'
import type { PageRoute } from './pages.js'

export interface SocketRoute {
  /** The largest frame that it takes. */
  readonly maxPayload: number
  /** It is handed the token, and asks for it after the upgrade. */
  readonly checksToken?: boolean
  /** Whether it takes another connection now. */
  isAvailable(): boolean
  serve(socket: WebSocket, token: string | undefined): void
}

/** What the kernel's port serves, by path. The port checks Origin, Host and the token before any of these runs. */
export class Routes {
  readonly pages = new Map<string, PageRoute>([['/health', { isPublic: true, get: () => ({ body: 'ok\n' }) }]])
  readonly sockets = new Map<string, SocketRoute>()
}
