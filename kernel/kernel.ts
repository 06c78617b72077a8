import { availableParallelism } from 'node:os'
import type { Transport } from '@dcl/rpc'
import type { Unsubscribe } from '../crdt/mirror/types.js'
import { transportOver } from '../proto/rpc-transport.js'
import { type Clock, systemClock } from '../pulse/clock.js'
import { METRICS_TYPE } from '../pulse/monitoring/exposition.js'
import type { KernelHooks } from '../scenes/avatars/hooks.js'
import type { Mirror, RequestOptions } from '../scenes/library/requester/types.js'
import { Membership } from './cluster/membership.js'
import { type NatsOptions, natsSettingsOf } from './cluster/options.js'
import type { KernelEvents, SceneStatus } from './events.js'
import { Inspector } from './inspector/service.js'
import { type Limits, limitsWith } from './limits.js'
import type { SceneSource } from './loading/definition.js'
import { Meter } from './metrics/meter.js'
import { type Endpoint, type ListenOptions, listen } from './renderer/endpoint.js'
import { GuestRelay } from './renderer/guests.js'
import { Routes } from './renderer/routes.js'
import { RendererService } from './renderer/service.js'
import { VIEWER_PAGE } from './renderer/viewer-page.js'
import { parseHosts } from './runtime/system/hosts.js'
import type { Usage } from './sharing/exchange.js'
import { Islands } from './world/islands.js'
import { linkPulse, type PulseOptions } from './world/pulse-link.js'
import { type Permissions, World } from './world/world.js'

export interface KernelOptions extends Permissions {
  /** Permissions for single scenes, by name. They replace the general ones above, key by key. */
  permissions?: Record<string, Permissions>
  /** With a virtual clock, `step()` moves it on, and scenes see its time as the date. Default: the system's. */
  clock?: Clock
  /** Makes each scene's `Math.random` repeatable. */
  seed?: number
  /** How many worker threads the scenes share. With 0 they run on this one. Default: one for each core. */
  threads?: number
  limits?: Partial<Limits>
  /** Makes this kernel one of several that host a world together. Default: it is on its own. */
  nats?: NatsOptions
  /** Your own code about players: their profiles, and what their entitlements give them. */
  hooks?: KernelHooks
}

export interface Kernel {
  /** The avatar scene, then the others in the order of loading. */
  readonly scenes: readonly SceneStatus[]
  readonly usage: Usage
  /** Resolves when the kernel has joined its world over NATS, or at once without `nats`. `load` waits for it too. */
  readonly ready: Promise<void>
  /** Rejects with a `LoadError` whose message can be shown as it is. */
  load(scene: SceneSource): Promise<SceneStatus>
  /** Reads a scene again, or replaces it with `source`. If that does not compile, the old code keeps running. */
  reload(name: string, source?: SceneSource): Promise<SceneStatus>
  unload(name: string): Promise<void>

  /** Runs ticks of 1/30 s in lockstep. */
  step(ticks?: number): Promise<void>
  /** Ticks in real time, each scene at its own pace, until `stop()`. */
  start(): void
  stop(): Promise<void>

  /** A mirror in the host, which asks under the name `@host`. It resolves only while the kernel ticks. */
  requestEntities(options: RequestOptions): Promise<Mirror>
  /** Feeds the avatar scene from a Pulse server, beside any joined before. Resolves when that has accepted the kernel. */
  joinPulse(options: PulseOptions): Promise<void>
  /** A copy of what the lobby says of this wallet, if Pulse lets this kernel read that. */
  getPlayerEntitlement(address: string): Uint8Array | undefined
  /** What `/metrics` gives: Prometheus text. Systems and components are timed for five minutes after each call. */
  metrics(): Promise<string>
  /** Opens a port for renderers, the viewer and its inspector. */
  listen(options: ListenOptions): Promise<Endpoint>
  /** An `@dcl/rpc` connection for a renderer in this process. `connectRenderer(kernel)` calls it. */
  openRendererTransport(): Transport

  on<Type extends keyof KernelEvents>(type: Type, listener: (event: KernelEvents[Type]) => void): Unsubscribe
  /** Ends every scene, thread and connection. */
  close(): Promise<void>
}

export function createKernel(options: KernelOptions = {}): Kernel {
  return openKernel(options).kernel
}

/** A kernel together with its inside, for the command and the test kit. */
export function openKernel(options: KernelOptions): {
  kernel: Kernel
  world: World
  meter: Meter
  membership?: Membership
} {
  const {
    clock = systemClock,
    seed,
    threads = availableParallelism(),
    trusted,
    allowedHosts,
    entitlements,
    hooks = {},
    permissions = {},
  } = options
  if (!Number.isInteger(threads) || threads < 0)
    throw new RangeError(`"threads" must be a whole number from 0, not ${threads}.`)
  const limits = limitsWith(options.limits)
  for (const granted of [options, ...Object.values(permissions)]) parseHosts(granted.allowedHosts ?? [])
  const nats = options.nats && natsSettingsOf(options.nats)
  const world = new World({
    isOneOfMany: !!nats,
    clock,
    limits,
    threads,
    seed,
    hooks,
    permissions: (name) => ({
      trusted,
      allowedHosts,
      entitlements,
      ...(Object.hasOwn(permissions, name) ? permissions[name] : {}),
    }),
  })
  const renderers = new RendererService(world)
  const membership = nats && new Membership(world, renderers, nats)
  const islands = new Islands(world.avatarScene, world.entitlements)
  const routes = new Routes()
  const guests = new GuestRelay(limits)
  routes.sockets.set('/', renderers.route()).set('/pulse', guests)
  routes.pages.set('/', VIEWER_PAGE)
  const meter = new Meter(world, () => membership?.metrics() ?? [])
  routes.pages.set('/metrics', { get: async () => ({ type: METRICS_TYPE, body: await meter.scrape() }) })
  const opened: { close(): unknown }[] = [renderers]

  const kernel: Kernel = {
    get scenes() {
      return [...world.scenes.values()].map(({ status }) => status)
    },
    get usage() {
      return world.exchange.usage
    },
    ready: membership?.ready ?? Promise.resolve(),
    load: (scene) => world.load(scene),
    reload: (name, source) => world.reload(name, source),
    unload: (name) => world.unload(name),

    async step(ticks = 1) {
      if (!Number.isInteger(ticks) || ticks < 0)
        throw new RangeError(`step() takes a whole number of ticks, not ${ticks}.`)
      if (world.ticker.isRunning) throw new Error('The kernel is ticking in real time. Call stop() before step().')
      for (let tick = 0; tick < ticks; tick++) await world.inTurn(() => world.ticker.step())
    },
    start() {
      if (world.isClosed) throw new Error('The kernel is closed.')
      world.ticker.start()
    },
    stop: () => world.ticker.stop(),

    async requestEntities(request) {
      if (world.isClosed) throw new Error('The kernel is closed.')
      return world.host.requester.request(request)
    },
    async joinPulse(pulse) {
      const link = linkPulse(pulse, islands, clock, () => [...kernel.scenes, ...(membership?.scenes ?? [])])
      opened.push(link)
      guests.pulse ??= pulse
      world.entitlements.sources.add(link)
      world.events.on('scene', link.follow)
      world.events.on('elsewhere', link.follow)
      await link.ready
    },
    getPlayerEntitlement: world.entitlements.read,
    metrics: () => meter.scrape(),
    async listen(where) {
      // It keeps a journal, which a kernel without a port has no use for.
      if (!routes.sockets.has('/inspector'))
        routes.sockets.set('/inspector', new Inspector(world, guests, () => membership?.survey() ?? []))
      const endpoint = await listen(routes, where)
      opened.push(endpoint)
      return endpoint
    },
    openRendererTransport() {
      if (world.isClosed) throw new Error('The kernel is closed.')
      const [near, far] = transportPair()
      renderers.serve(far)
      return near
    },

    on(type, listener) {
      // A listener runs in the middle of a tick, so what it throws surfaces apart from that.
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
    async close() {
      await Promise.all([world.close(), ...opened.splice(0).map((it) => it.close())])
      await membership?.close()
    },
  }
  return { kernel, world, meter, membership }
}

/** Two ends of a connection inside the process. */
function transportPair(): [Transport, Transport] {
  const endTo = (other: () => Transport): Transport =>
    transportOver(
      (bytes) => queueMicrotask(() => other().emit('message', bytes)),
      () => other().close(),
    )
  const ends: [Transport, Transport] = [endTo(() => ends[1]), endTo(() => ends[0])]
  return ends
}
