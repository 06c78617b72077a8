import { setTimeout as sleep } from 'node:timers/promises'
import { createRpcServer, type Transport } from '@dcl/rpc'
import { registerService } from '@dcl/rpc/dist/codegen.js'
import pLimit from 'p-limit'
import { isSameSecret } from '../../platform/http/access.js'
import type { SocketRoute } from '../../platform/http/routes.js'
import { transportOf } from '../../platform/http/rpc-socket.js'
import {
  type AttachRequest,
  type FindFilesRequest,
  type PushRequest,
  RendererServiceDefinition,
} from '../../proto/generated/scenelink/renderer.js'
import { limitMessage } from '../limits.js'
import type { Scene } from '../world/scene.js'
import { FRAME_MS } from '../world/ticker.js'
import type { World } from '../world/world.js'
import { FIRST_RENDERER_SOURCE } from '../writes.js'
import { RendererSession } from './session.js'

const PORTS_PER_CONNECTION = 8
const READS_AT_ONCE = 256
const PATHS_PER_CALL = 256
const ATTACH_MS = 10_000
/** Room for the RPC's own fields around a push. */
const ENVELOPE_BYTES = 4096
/** A renderer that keeps asking without reading is dropped once this many of the largest answers are waiting for it. */
const UNREAD_ANSWERS = 2
/** A renderer that keeps pushing while it has to wait is dropped once this many of the largest pushes are waiting. */
const WAITING_PUSHES = 4

/** A renderer that comes by a socket. `account` is its name in the budget of the kernel's time. */
interface Remote {
  token: string | undefined
  watchToken: string | undefined
  onAttached(): void
  account: string
}

/** What one renderer is connected to: this kernel's scenes, or those of all kernels. */
export interface Session extends Pick<RendererSession, 'pull' | 'readFile' | 'findFiles' | 'close'> {
  /** Resolves when a first pull would be complete. */
  readonly ready?: Promise<unknown>
  push(request: PushRequest): string[] | Promise<string[]>
}

export class RendererService {
  /** In a world of several kernels, opens a session on all of them. */
  widen: ((request: AttachRequest) => Session) | undefined
  /** Attach waits for this: until the kernel has joined its world, the list of scenes is incomplete. */
  ready: Promise<void> | undefined
  private readonly transports = new Set<Transport>()
  private readonly drivers = new Map<string, RendererSession>()
  private lastRemote = 0
  private nextWriter = FIRST_RENDERER_SOURCE

  constructor(private readonly world: World) {}

  get isFull(): boolean {
    return this.transports.size >= this.world.settings.limits.renderers
  }

  open(request: AttachRequest, shows: (scene: Scene) => boolean = () => true): RendererSession {
    return new RendererSession(this.world, this.drivers, this.nextWriter++, request, shows)
  }

  route(): SocketRoute {
    const { limits } = this.world.settings
    return {
      maxPayload: limits.pushBytes + ENVELOPE_BYTES,
      checksToken: true,
      takesWatchers: true,
      isAvailable: () => !this.isFull,
      serve: (socket, { token, watchToken }) => {
        const transport = transportOf(socket, UNREAD_ANSWERS * Math.max(limits.stateBytes, limits.fileBytes))
        const deadline = setTimeout(transport.close, ATTACH_MS)
        transport.on('close', () => clearTimeout(deadline))
        this.serve(transport, {
          token,
          watchToken,
          onAttached: () => clearTimeout(deadline),
          account: `@renderer ${++this.lastRemote}`,
        })
      },
    }
  }

  serve(transport: Transport, { token, watchToken, onAttached, account }: Partial<Remote> = {}): void {
    const { limits } = this.world.settings
    if (this.isFull) throw new Error(`Too many renderers are connected: ${limitMessage(limits, 'renderers')}.`)
    let session: Session | undefined
    let ports = 0
    /** Files are read one after another, so that many requests at once hold only one file in memory. */
    const reads = pLimit(1)
    const pushes = pLimit(1)
    let waitingBytes = 0
    const { time } = this.world.ticker

    const attach = async (asked: AttachRequest): Promise<object> => {
      const isWatcher = watchToken !== undefined && isSameSecret(asked.token, watchToken)
      const request = isWatcher ? { ...asked, onlyWatches: true } : asked
      if (token !== undefined && !isWatcher && !isSameSecret(request.token, token))
        throw new Error('The token is missing or wrong.')
      if (!/^(0x[0-9a-f]{40})?$/i.test(request.player))
        throw new Error('"player" must be a wallet address: 0x and 40 hex digits.')
      if (this.ready) await this.ready
      if (!this.transports.has(transport)) return {}
      session?.close()
      session = (!request.local && this.widen?.(request)) || this.open(request)
      onAttached?.()
      await session.ready
      return {}
    }

    function attached(): Session {
      if (!session) throw new Error('Call Attach first.')
      return session
    }

    function inTurn<T>(task: (reader: Session) => Promise<T>): Promise<T> {
      const reader = attached()
      if (reads.activeCount + reads.pendingCount < READS_AT_ONCE) return reads(task, reader)
      throw new Error(`${READS_AT_ONCE} files are being read already. Wait for some.`)
    }

    async function findFiles(request: FindFilesRequest): Promise<{ found: boolean[] }> {
      if (request.paths.length > PATHS_PER_CALL) throw new Error(`Ask for at most ${PATHS_PER_CALL} paths at a time.`)
      return inTurn((reader) => reader.findFiles(request))
    }

    /**
     * A renderer in this process only simulates what a scene asks for, so its pushes count against that scene. Any
     * other's count against itself, and wait while it is in debt.
     */
    async function push(request: PushRequest): Promise<{ dropped: string[] }> {
      const writer = attached()
      if (!account) return { dropped: await time.measure(request.scene, () => writer.push(request)) }
      waitingBytes += ENVELOPE_BYTES + request.data.length
      if (waitingBytes > WAITING_PUSHES * (ENVELOPE_BYTES + limits.pushBytes)) transport.close()
      return pushes(async () => {
        while (transport.isConnected && time.debtOf(account) > 0) await sleep(FRAME_MS)
        waitingBytes -= ENVELOPE_BYTES + request.data.length
        return { dropped: await time.measure(account, () => attached().push(request)) }
      })
    }

    const server = createRpcServer({})
    server.setHandler(async (port) => {
      if (++ports > PORTS_PER_CONNECTION) transport.close()
      registerService(port, RendererServiceDefinition, async () => ({
        attach,
        pull: async () => attached().pull(),
        push,
        readFile: async (request) => inTurn((reader) => reader.readFile(request)),
        findFiles,
      }))
    })
    transport.on('close', () => {
      this.transports.delete(transport)
      session?.close()
      session = undefined
    })
    this.transports.add(transport)
    server.attachTransport(transport, {})
  }

  close(): void {
    for (const transport of this.transports) transport.close()
  }
}
