import { createRpcClient, type Transport } from '@dcl/rpc'
import { loadService, type RpcClientModule } from '@dcl/rpc/dist/codegen.js'
import { messageOf } from '../platform/rpc-transport.js'
import { type FileDetail, FileSummary } from '../proto/generated/scenelink/file_summary.js'
import { type PullResponse, RendererServiceDefinition } from '../proto/generated/scenelink/renderer.js'
import { type SceneInfo, sceneInfoOf } from '../scenes/contract/scene-info.js'
import { findInBatches, type SceneUpdate, updatesOf } from './pulls.js'
import { openSocket } from './socket.js'

export interface ConnectOptions {
  /** The kernel's access token, if it was started with one. */
  token?: string
  /** The wallet of this renderer's player, who is `PlayerEntity` in the scenes that this renderer drives. */
  player?: string
  /** Drive a scene only while no other renderer wants to. */
  standby?: boolean
  /** In a world of several kernels, leave out the scenes that run on other kernels. */
  local?: boolean
  /** Also list each player's copy of the scenes that run for each player, as `@WALLET/SCENE`. */
  copies?: boolean
}

export interface RendererConnection {
  /** Every scene, as of the latest pull. Discard the state of a scene that is no longer listed. */
  readonly scenes: readonly SceneInfo[]
  /** Whether this renderer may write more than pointer events to a scene, as of the latest pull. */
  mayDrive(scene: string): boolean
  /** Returns the changes since the last pull. After a lost connection it reconnects, and every scene is reset. */
  pull(): Promise<SceneUpdate[]>
  /** Writes ADR-117 messages into a scene. Resolves with a reason for each message that the kernel dropped. */
  push(scene: string, bytes: Uint8Array): Promise<string[]>
  /** A file in a scene's folder, such as a model. */
  readFile(scene: string, path: string): Promise<Uint8Array>
  /** For each path, whether `readFile` would find it. */
  findFiles(scene: string, paths: readonly string[]): Promise<boolean[]>
  /** @internal What the stub needs to know of a model, a sound or a video. */
  summarize?(scene: string, path: string, detail: FileDetail): Promise<FileSummary>
  /** @internal Writes lines to the log of a scene that this renderer may drive. */
  warn?(scene: string, lines: string[]): Promise<unknown>
  close(): void
}

export type KernelAddress = string | { openRendererTransport(): Transport }

const PATHS_PER_CALL = 256

interface Session {
  transport: Transport
  service: RpcClientModule<typeof RendererServiceDefinition>
  /** The response to the pull made on connecting, so that `scenes` is known. Kept until `pull()` returns it. */
  first: PullResponse | undefined
}

async function attach(
  kernel: KernelAddress,
  { token = '', player = '', standby = false, local = false, copies }: ConnectOptions,
): Promise<Session> {
  const transport = typeof kernel === 'string' ? await openSocket(kernel) : kernel.openRendererTransport()
  try {
    const port = await (await createRpcClient(transport)).createPort('renderer')
    const service = loadService<object, typeof RendererServiceDefinition>(port, RendererServiceDefinition)
    await service.attach({ token, player, standby, local, copies })
    return { transport, service, first: await service.pull({}) }
  } catch (error) {
    transport.close()
    throw error
  }
}

function plain(error: Error): never {
  throw new Error(messageOf(error), { cause: error })
}

export async function connectRenderer(
  kernel: KernelAddress,
  options: ConnectOptions = {},
): Promise<RendererConnection> {
  let session = await attach(kernel, options).catch(plain)
  const firstSession = session
  let reconnecting: Promise<Session> | undefined
  let scenes: SceneInfo[] = []
  let drivable = new Set<string>()
  let isClosed = false

  function take(response: PullResponse): void {
    if (response.scenes.length > 0) scenes = response.scenes.map(sceneInfoOf)
    drivable = new Set(response.drivable)
  }

  async function use<T>(call: (session: Session) => Promise<T>): Promise<T> {
    if (!isClosed && !session.transport.isConnected) {
      reconnecting ??= attach(kernel, options).finally(() => {
        reconnecting = undefined
      })
      session = await reconnecting.catch(plain)
    }
    if (!isClosed) return call(session).catch(plain)
    session.transport.close()
    throw new Error('This renderer connection is closed.')
  }

  if (session.first) take(session.first)
  return {
    get scenes() {
      return scenes
    },
    mayDrive: (scene) => drivable.has(scene),
    pull: () =>
      use(async (current) => {
        const latest = await current.service.pull({})
        const pulls = current.first ? [current.first, latest] : [latest]
        current.first = undefined
        for (const pull of pulls) take(pull)
        return updatesOf(pulls, scenes)
      }),
    push: (scene, data) =>
      use(async (current) => {
        // After a reconnect the kernel may be a different one, in which the same ids mean other entities.
        if (current.first && current !== firstSession) return ['this renderer has not pulled since it connected again']
        return (await current.service.push({ scene, data })).dropped
      }),
    findFiles: (scene, all) =>
      findInBatches(all, PATHS_PER_CALL, (paths) => use(({ service }) => service.findFiles({ scene, paths }))),
    readFile: (scene, path) => use(async ({ service }) => (await service.readFile({ scene, path, offset: 0 })).content),
    summarize: (scene, path, summary) =>
      use(async ({ service }) =>
        FileSummary.decode((await service.readFile({ scene, path, offset: 0, summary })).content),
      ),
    warn: (scene, lines) => use(({ service }) => service.push({ scene, data: new Uint8Array(), warnings: { lines } })),
    close() {
      isClosed = true
      session.transport.close()
    },
  }
}
