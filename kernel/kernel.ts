import type { Transport } from '@dcl/rpc'
import type { Unsubscribe } from '../crdt/mirror/types.js'
import { transportPair } from '../platform/rpc-transport.js'
import { walletOf } from '../pulse/client/identity.js'
import { checkKeys } from '../scenes/contract/options.js'
import type { SceneInfo } from '../scenes/contract/scene-info.js'
import type { Mirror, RequestOptions } from '../scenes/library/requester/types.js'
import { Membership } from './cluster/membership.js'
import { natsSettingsOf } from './cluster/options.js'
import type { KernelEvents, SceneStatus } from './events.js'
import type { SceneSource } from './loading/definition.js'
import { Meter } from './metrics/meter.js'
import { engineFor, KERNEL_OPTIONS, type KernelOptions, worldSettingsOf } from './options.js'
import { drain } from './players/port/drain.js'
import { PlayerPort } from './players/port/port.js'
import type { JoinPulseOptions } from './players/pulse-link.js'
import { PulseLinks } from './players/pulse-links.js'
import { RendererService } from './renderer/service.js'
import type { Endpoint, ListenOptions } from './server/endpoint.js'
import { PlayerSockets } from './server/player-route.js'
import type { PlayersEndpoint, PlayersListenOptions } from './server/players-port.js'
import { createPorts } from './server/ports.js'
import type { Usage } from './sharing/broker.js'
import { importAll } from './storage/archive.js'
import { type LoadOptions, World } from './world/world.js'

export interface Kernel {
  /** The avatar scene, then the others in the order of loading. */
  readonly scenes: readonly SceneStatus[]
  /** The address of the wallet that signs the scenes' `signedFetch`. */
  readonly signer: string
  /** @internal */
  readonly usage: Usage
  /** Resolves when the kernel has joined its world over NATS, which `load` waits for too, and has checked its `data`. */
  readonly ready: Promise<void>
  /** Rejects with a `LoadError` whose message can be shown as it is. */
  load(scene: SceneSource): Promise<SceneStatus>
  load(scene: SceneSource, options: LoadOptions): Promise<SceneStatus>
  /** Reads a scene again, or replaces it with `source`. If the new code does not compile, the old code keeps running. */
  reload(name: string, source?: SceneSource): Promise<SceneStatus>
  unload(name: string): Promise<void>

  /** Runs ticks of 1/30 s in lockstep. */
  step(ticks?: number): Promise<void>
  /** Ticks in real time, each scene at its own pace, until `stop()`. */
  start(): void
  stop(): Promise<void>

  /** A mirror in the host, which asks under the name `@host`. It resolves only while the kernel ticks. */
  requestEntities(options: RequestOptions): Promise<Mirror>
  /** Feeds the avatar scene from a Pulse server, beside any joined before. Resolves when the server accepts. */
  joinPulse(options: JoinPulseOptions): Promise<void>
  /** A copy of this wallet's entitlement, if Pulse lets this kernel read entitlements. */
  getPlayerEntitlement(address: string): Uint8Array | undefined
  /** What `/metrics` gives: Prometheus text. Systems and components are timed for five minutes after each call. */
  metrics(): Promise<string>
  /** Opens a port for renderers, the viewer and its inspector. */
  listen(options: ListenOptions): Promise<Endpoint>
  /** An `@dcl/rpc` connection for a renderer in this process. `connectRenderer(kernel)` calls it. */
  openRendererTransport(): Transport
  /** Opens the players' port, which anyone may use: the play page, and a socket for `connectAsPlayer`. */
  listenForPlayers(options: PlayersListenOptions): Promise<PlayersEndpoint>
  /** A connection for a player in this process. `connectAsPlayer(kernel)` calls it. */
  openPlayerTransport(): Transport

  on<Type extends keyof KernelEvents>(type: Type, listener: (event: KernelEvents[Type]) => void): Unsubscribe
  /** Before `close`: tells the players to come back, and gives the scenes a few seconds at most to finish their saves. */
  drain(): Promise<void>
  /** Ends every scene, thread and connection. */
  close(): Promise<void>
}

export function createKernel(options: KernelOptions = {}): Kernel {
  checkKeys('createKernel()', options, KERNEL_OPTIONS)
  return openKernel(options).kernel
}

/** A kernel together with its internals, for the command and the test kit. */
export interface OpenKernel {
  kernel: Kernel
  world: World
  players: PlayerPort
  meter: Meter
  membership: Membership | undefined
}

/** `usualData` stands in for `data`, and unlike that is left alone until a scene uses storage. */
export function openKernel(options: KernelOptions, usualData?: string): OpenKernel {
  const nats = options.nats && natsSettingsOf(options.nats)
  const archive = typeof options.data === 'object' && options.data ? options.data : undefined
  const folder = archive ? undefined : (options.data as string | undefined)
  const engine = engineFor(folder ?? (nats ? undefined : usualData), nats, 'kernel')
  const world = new World(worldSettingsOf(options, engine))
  const renderers = new RendererService(world)
  const pulses = new PulseLinks(world, (): SceneInfo[] => [...kernel.scenes, ...(membership?.scenes ?? [])])
  const players = new PlayerPort(world, pulses)
  const membership = nats && new Membership({ world, renderers, players }, nats)
  const sockets = new PlayerSockets(world.settings.limits, (line) => players.connect(line))
  const meter = new Meter(world, () => membership?.metrics() ?? [])
  const ports = createPorts({
    world,
    renderers,
    pulses,
    players: sockets,
    logins: players.logins,
    meter,
    elsewhere: () => membership?.survey() ?? [],
  })
  const imported = archive && world.inTurn(() => importAll(world.storage, archive, false))
  const ready = Promise.all([membership?.ready, folder && engine.scenes(), imported]).then(() => {})
  // Not an unhandled rejection: a failure reaches whoever awaits `ready`, or uses what has failed.
  ready.catch(() => {})
  let closing: Promise<void> | undefined

  async function close(): Promise<void> {
    players.logins.close()
    // The check of the data folder takes the folder, which closing has to give back.
    if (options.data) await ready.catch(() => {})
    await Promise.all([world.close(), renderers.close(), pulses.close(), ports.close()])
    await membership?.close()
  }

  const kernel: Kernel = {
    get scenes() {
      return [...world.scenes.values()].map(({ status }) => status)
    },
    get signer() {
      return walletOf(world.settings.signingKey)
    },
    get usage() {
      return world.broker.usage
    },
    ready,
    // `folders.map(kernel.load)` passes an index, which is no options object.
    load: (scene, options?: LoadOptions) => world.load(scene, typeof options === 'number' ? {} : options),
    reload: (name, source) => world.reload(name, source),
    unload: (name) => world.unload(name),

    async step(ticks = 1) {
      if (!Number.isInteger(ticks) || ticks < 0)
        throw new RangeError(`step() takes a whole number of ticks, not ${ticks}.`)
      for (let tick = 0; tick < ticks; tick++) await world.step()
    },
    start() {
      world.checkOpen()
      world.ticker.start()
    },
    stop: () => world.ticker.stop(),

    async requestEntities(request) {
      world.checkOpen()
      return world.host.requester.request(request)
    },
    joinPulse: (pulse) => pulses.join(pulse),
    getPlayerEntitlement: world.entitlements.read,
    metrics: () => meter.scrape(),
    listen: ports.open,
    listenForPlayers: ports.openForPlayers,
    openPlayerTransport: () => players.openTransport(),
    openRendererTransport() {
      world.checkOpen()
      const [near, far] = transportPair()
      renderers.serve(far)
      return near
    },

    on(type, listener) {
      // A listener runs in the middle of a tick, so its error is thrown later, outside the tick.
      const guarded = (event: never): void => {
        try {
          listener(event)
        } catch (error) {
          queueMicrotask(() => {
            throw error
          })
        }
      }
      world.events.on(type, guarded as () => void)
      return () => world.events.off(type, guarded as () => void)
    },
    drain: () => drain(world, players.logins),
    close() {
      closing ??= close()
      return closing
    },
  }
  return { kernel, world, players, meter, membership }
}
