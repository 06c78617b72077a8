import { crc32 } from 'node:zlib'
import type { Clock } from '../../platform/clock.js'
import { mitt } from '../../platform/rpc-transport.js'
import { AVATARS, AvatarScene } from '../../scenes/avatars/avatar-scene.js'
import type { KernelHooks } from '../../scenes/avatars/hooks.js'
import type { Feed } from '../../scenes/contract/link.js'
import type { KernelEvents, LogEvent, SceneStatus } from '../events.js'
import { type Limits, limitMessage } from '../limits.js'
import { type Definition, readDefinition, type SceneSource } from '../loading/definition.js'
import { LoadError } from '../loading/load-error.js'
import type { TickOutput } from '../runtime/runner.js'
import { THREAD_LOST, ThreadPool } from '../runtime/threads/pool.js'
import { Broker } from '../sharing/broker.js'
import { hostAvatars } from './avatars.js'
import { Entitlements } from './entitlements.js'
import { HostRequester } from './host-requester.js'
import { Scene, type SceneContext } from './scene.js'
import { serveScene } from './scene-services.js'
import { Ticker } from './ticker.js'

/** What the operator allows a scene. A scene cannot set these for itself. */
export interface Permissions {
  /** Runs it in V8 in place of the sandbox: several times faster, and no security boundary. Default: false. */
  trusted?: boolean
  /** The hosts that `fetch` and `WebSocket` may reach, such as `example.org` or `127.0.0.1:8080`. Default: none. */
  allowedHosts?: readonly string[]
  /** Lets it call `getPlayerEntitlement`. Default: false. */
  entitlements?: boolean
}

export interface WorldSettings {
  clock: Clock
  limits: Limits
  threads: number
  seed: number | undefined
  hooks: KernelHooks
  /** Other kernels host scenes of the same world. */
  isOneOfMany: boolean
  /** For each scene, by name. */
  permissions(name: string): Permissions
}

type WorldEvents = KernelEvents & {
  feeds: { scene: Scene; feeds: readonly Feed[] }
  /** Scenes have begun on another kernel. */
  elsewhere: undefined
  ticked: { scene: Scene; output: TickOutput }
}

/** The scenes of one kernel, and their lives: loading, reloading, stopping and unloading. */
export class World implements SceneContext {
  readonly events = mitt<WorldEvents>()
  readonly broker: Broker
  readonly scenes = new Map<string, Scene>()
  readonly entitlements = new Entitlements()
  readonly avatarScene: AvatarScene
  readonly avatars: Scene
  readonly host: HostRequester
  readonly ticker: Ticker
  private readonly pool: ThreadPool
  private readonly ids = new Map<string, number>()
  /** Steps and changes to the list of scenes happen one at a time, in the order in which they were asked for. */
  private queue: Promise<unknown> = Promise.resolve()
  isClosed = false
  /** Awaited before a scene starts. It rejects if the name is taken on another kernel. */
  admit: ((name: string) => Promise<void>) | undefined

  constructor(readonly settings: WorldSettings) {
    const { clock, limits, threads, hooks } = settings
    this.avatarScene = new AvatarScene({
      hooks,
      clock,
      limits,
      entitlementOf: this.entitlements.read,
      log: (level, text) => this.onLog({ scene: AVATARS, level, text }),
      onOverflow: (changes) => this.avatars.write(changes),
    })
    this.broker = new Broker(
      limits,
      (event) => this.isClosed || this.events.emit('pairing', event),
      (event) => this.events.emit('refusedWrite', event),
    )
    this.pool = new ThreadPool(threads, limits)
    this.ticker = new Ticker(
      clock,
      () => [...this.scenes.values()],
      () => this.host,
    )
    this.host = new HostRequester(this)
    this.avatars = hostAvatars(this, this.idOf(AVATARS), this.avatarScene)
    this.scenes.set(AVATARS, this.avatars)
  }

  /** Whether the latest tick changed or delivered anything, or something is still on its way. */
  get isActive(): boolean {
    if (this.host.wasActive || [...this.broker.connections].some(({ hasWork }) => hasWork)) return true
    return [...this.scenes.values()].some(({ stopped, wasActive }) => stopped === undefined && wasActive)
  }

  now(): number {
    return this.ticker.now
  }

  onLog(event: LogEvent): void {
    this.events.emit('log', event)
  }

  onFeeds(scene: Scene, feeds: readonly Feed[]): void {
    if (feeds.length > 0) this.events.emit('feeds', { scene, feeds })
  }

  onTicked(scene: Scene, output: TickOutput): void {
    this.events.emit('ticked', { scene, output })
  }

  onStopped(scene: Scene): void {
    const { hosted, stopped } = scene
    if (stopped !== THREAD_LOST || !hosted) {
      this.events.emit('scene', scene.status)
      return
    }
    scene.warn(`The scene starts again, because ${THREAD_LOST}.`)
    // A start that fails leaves the scene stopped, and says so itself.
    this.inTurn(async () => this.scenes.get(scene.name) === scene && this.begin(hosted.definition)).catch(() => {})
  }

  async load(source: SceneSource): Promise<SceneStatus> {
    const { limits } = this.settings
    const reading = readDefinition(source, limits)
    // It is read alongside others, and awaited when its turn comes.
    reading.catch(() => {})
    return this.inTurn(async () => {
      const definition = await reading
      const { name, folder } = definition
      const other = this.scenes.get(name)
      if (other) {
        const holder = other.hosted
          ? (other.hosted.definition.folder ?? 'an inline scene')
          : 'the built-in avatar scene'
        const fix = 'Rename one folder, or set "scenelink.name" in its scene.json.'
        throw new LoadError(`Two scenes are named "${name}": ${holder} and ${folder ?? 'an inline scene'}. ${fix}`)
      }
      if (this.scenes.size > limits.scenes)
        throw new LoadError(`"${name}" is one scene too many: ${limitMessage(limits, 'scenes')}.`)
      return this.begin(definition)
    })
  }

  /** If the new code cannot be read, the old keeps running. */
  reload(name: string, source?: SceneSource): Promise<SceneStatus> {
    return this.inTurn(async () => {
      const definition = await readDefinition(source ?? this.definitionOf(name).source, this.settings.limits)
      if (definition.name !== this.definitionOf(name).name) {
        throw new LoadError(`"${name}" is now named "${definition.name}". Unload it, and load it under its new name.`)
      }
      return this.begin(definition)
    })
  }

  unload(name: string): Promise<void> {
    return this.inTurn(() => {
      const scene = this.sceneNamed(this.definitionOf(name).name)
      scene.end('it was unloaded')
      this.scenes.delete(scene.name)
      this.events.emit('scene', { ...scene.status, status: 'unloaded', reason: undefined })
    })
  }

  sceneNamed(name: string): Scene {
    const scene = this.scenes.get(name.normalize())
    if (scene) return scene
    throw new Error(`No scene "${name}" is loaded. There are: ${[...this.scenes.keys()].join(', ')}.`)
  }

  checkOpen(): void {
    if (this.isClosed) throw new Error('The kernel is closed.')
  }

  inTurn<T>(task: () => T | Promise<T>): Promise<T> {
    const result = this.queue.then(() => {
      this.checkOpen()
      return task()
    })
    this.queue = result.catch(() => {})
    return result
  }

  async close(): Promise<void> {
    this.isClosed = true
    const ticking = this.ticker.stop()
    for (const scene of this.scenes.values()) scene.end('the kernel was closed')
    await Promise.all([ticking, this.pool.close(), this.queue])
    // A message that an owner has had must not be reported as lost.
    await this.host.pull()
    this.host.requester.abandon({ code: 'unknown-scene', message: 'The kernel was closed.' })
  }

  private definitionOf(name: string): Definition {
    const { hosted } = this.sceneNamed(name)
    if (!hosted) throw new Error(`"${name}" is built in, and can be neither reloaded nor unloaded.`)
    return hosted.definition
  }

  /** Among several kernels an id comes from the name, so that all give a scene the same without having to agree. */
  idOf(name: string): number {
    const known = this.ids.get(name)
    if (known !== undefined) return known
    const taken = new Set(this.ids.values())
    let id = this.settings.isOneOfMany && name !== AVATARS ? (crc32(name) >>> 2) + 1 : taken.size + 1
    while (taken.has(id)) id++
    this.ids.set(name, id)
    return id
  }

  /** Starts a new life of a scene, and ends the former if there is one. */
  private async begin(definition: Definition): Promise<SceneStatus> {
    if (this.admit) await this.admit(definition.name)
    this.checkOpen()
    const { name, code, folder, manifest } = definition
    const { limits, seed, permissions } = this.settings
    const { trusted = false, allowedHosts = [] } = permissions(name)
    const entitlements = permissions(name).entitlements === true ? this.entitlements : undefined
    const former = this.scenes.get(name)
    former?.end('it was reloaded')

    const info = { id: this.idOf(name), name, origin: manifest.origin, parcels: manifest.parcels, loaded: true }
    const scene = new Scene(this, info, manifest.shares, { definition, avatars: this.avatars.store })
    const sceneSeed = seed === undefined ? undefined : seed ^ crc32(name)
    const { virtualNow } = this.ticker
    const spec = {
      info,
      code,
      folder,
      metadata: manifest.metadata,
      trusted,
      allowedHosts,
      limits,
      seed: sceneSeed,
      virtualNow,
    }
    const failure = await scene.start(
      this.pool.createRunner(spec, (transport) => serveScene(scene, transport, entitlements)),
    )
    if (this.isClosed) scene.end('the kernel was closed')

    if (scene.stopped === undefined) this.broker.join(scene.connection)
    // A first load that fails leaves nothing behind. A reload that fails leaves the scene stopped.
    if (failure === undefined || former) {
      this.scenes.set(name, scene)
      this.events.emit('scene', scene.status)
    }
    if (failure !== undefined) throw new LoadError(`"${name}" (${manifest.main}) could not start, because ${failure}`)
    return scene.status
  }
}
