import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http'
import type { WebSocket } from 'ws'

export interface Page {
  /** Default: 200. */
  status?: number
  /** Default: plain text. */
  type?: string
  headers?: OutgoingHttpHeaders
  body: string | Uint8Array
}

export interface PageRoute {
  /** It needs no token, and answers under any Host. */
  isPublic?: boolean
  get(request: IncomingMessage): Page | Promise<Page>
}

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
