import { resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import pLimit from 'p-limit'
import { mitt } from '../../platform/rpc-transport.js'
import { AvatarScene } from '../../scenes/avatars/avatar-scene.js'
import type { Feed } from '../../scenes/contract/link.js'
import { checkKeys } from '../../scenes/contract/options.js'
import { AVATARS } from '../../scenes/contract/scene-info.js'
import type { KernelEvents, LogEvent, SceneStatus } from '../events.js'
import { limitMessage } from '../limits.js'
import { type Definition, readDefinition, type SceneSource, withoutCode } from '../loading/definition.js'
import { LoadError } from '../loading/load-error.js'
import { SLOW_START, type TickOutput } from '../runtime/runner.js'
import { SUSPENDED } from '../runtime/sandbox/on-thread.js'
import { THREAD_LOST } from '../runtime/threads/pool.js'
import { Broker } from '../sharing/broker.js'
import { checkDataName, Storage } from '../storage/storage.js'
import { hostAvatars } from './avatars.js'
import { Copies } from './copies/copies.js'
import type { Network, Room } from './copies/room.js'
import { Entitlements } from './entitlements.js'
import type { Harness } from './harness.js'
import { HostRequester } from './host-requester.js'
import { Launcher } from './launcher.js'
import { LoadFailures } from './load-failures.js'
import { Opener } from './opener.js'
import type { Permissions } from './permissions.js'
import { Restarts } from './restarts.js'
import type { Scene, SceneContext } from './scene.js'
import type { WorldSettings } from './settings.js'
import { Sleep } from './sleep.js'
import { type Start, Starts } from './starts.js'
import { Ticker } from './ticker.js'
import { noTotals } from './totals.js'
import { Kicks } from './visitors/kicks.js'

/** A scene that stopped for one of these reasons is not to blame, and starts again. */
const RESTARTED: readonly (string | undefined)[] = [THREAD_LOST, SUSPENDED, SLOW_START]

export interface LoadOptions {
  /** For this scene alone, through every reload. They outrank all other permissions, key by key. */
  permissions?: Permissions
  /** The name under which its data is stored. Default: that of its folder, or for a scene given as text its own. */
  dataName?: string
}

type WorldEvents = KernelEvents & {
  feeds: { scene: Scene; feeds: readonly Feed[] }
  /** Scenes have started on another kernel. */
  elsewhere: undefined
  /** A model, image or other file for players has changed in this folder of a scene. */
  media: string
  /** A player's copy has started, or failed to. */
  copy: Scene
  /** A kick of this wallet has begun or ended. */
  kick: string
  /** The ticks of a frame have been committed, so readers that wait may have news. */
  frame: undefined
  ticked: { scene: Scene; output: TickOutput }
}

/** The scenes of one kernel, and the order in which they are loaded, reloaded, stopped and unloaded. */
export class World implements SceneContext {
  readonly events = mitt<WorldEvents>()
  readonly broker: Broker
  readonly scenes = new Map<string, Scene>()
  readonly copies: Copies
  /** By wallet, the players whose way to the rooms a test controls. */
  readonly networks = new Map<string, Network>()
  readonly entitlements = new Entitlements()
  readonly harness: Harness = {}
  readonly totals = noTotals()
  readonly loadFailures = new LoadFailures()
  readonly restarts: Restarts
  readonly kicks: Kicks
  readonly storage: Storage
  readonly avatarScene: AvatarScene
  readonly avatars: Scene
  readonly host: HostRequester
  readonly ticker: Ticker
  private readonly launcher: Launcher
  readonly starts: Starts
  private readonly sleep: Sleep | undefined
  private isSeeingToSleep = false
  /** The scenes that do not sleep. Absent after a change to `scenes`. */
  private awake: Scene[] | undefined
  readonly opener: Opener
  /** Steps and changes to the list of scenes happen one at a time, in the order in which they were asked for. */
  private readonly queue = pLimit(1)
  /** Settles when every scene that `load` has been given so far has been read. */
  reading: Promise<unknown> = Promise.resolve()
  isClosed = false
  /** The kernel is about to close, and lets no player in. */
  isDraining = false
  /** Awaited before a scene starts. Rejects if the name is taken on another kernel. */
  admit: ((name: string) => Promise<void>) | undefined

  constructor(readonly settings: WorldSettings) {
    const { clock, limits, hooks } = settings
    this.storage = new Storage(settings.engine, limits)
    this.kicks = new Kicks(
      limits,
      () => this.now(),
      (player) => this.events.emit('kick', player),
    )
    this.avatarScene = new AvatarScene({
      hooks,
      clock,
      limits,
      entitlementOf: this.entitlements.read,
      log: (level, text) => this.onLog({ scene: AVATARS, level, text }),
      onOverflow: (changes) => this.avatars.write(changes),
    })
    this.ticker = new Ticker(
      clock,
      () => this.everyScene,
      () => this.host,
      () => this.copies.update().then(() => this.storage.idle()),
      () => this.events.emit('frame'),
    )
    this.broker = new Broker(
      limits,
      this.ticker.time,
      (event) => this.isClosed || this.events.emit('pairing', event),
      (event) => this.events.emit('refusedWrite', event),
    )
    this.launcher = new Launcher(this)
    this.opener = new Opener(this, this.launcher)
    // A scene that was loaded meanwhile may have claimed the name of the one that was starting.
    this.starts = new Starts(clock, () => void this.inTurn(() => this.restartRevoked()).catch(() => {}))
    this.host = new HostRequester(this)
    this.avatars = hostAvatars(this, this.opener.idOf(AVATARS), this.avatarScene)
    this.scenes.set(AVATARS, this.avatars)
    this.copies = new Copies({
      scenes: this.scenes,
      awake: () => this.awakeScenes,
      limits,
      avatars: () => this.avatars.store,
      onStarted: (copy) => this.events.emit('copy', copy),
      launch: (original, player, isAlone) => this.opener.openCopy(original, player, isAlone),
    })
    this.sleep = settings.sleep ? new Sleep(this, limits) : undefined
    this.restarts = new Restarts({
      clock,
      policy: settings.restart,
      // After the event, so that the news of the stop comes first.
      warn: (scene, text) => queueMicrotask(() => this.onLog({ scene, level: 'warning', text })),
      restart: (name) => this.startAgain(this.sceneNamed(name), false),
    })
    this.events.on('scene', (status) => this.restarts.onScene(status))
    this.events.on('scene', () => this.copies.prune())
    this.events.on('frame', () => {
      for (const { talk } of this.awakeScenes) talk?.review()
    })
    this.events.on('frame', () => this.ticker.isRunning && this.seeToSleepSoon())
    this.events.on('frame', () => this.ticker.isRunning && void this.copies.update())
  }

  get awakeScenes(): readonly Scene[] {
    this.awake ??= [...this.scenes.values()].filter(({ isAsleep }) => !isAsleep)
    return this.awake
  }

  /** The scenes that are awake, and the players' copies of them. */
  get everyScene(): Scene[] {
    return [...this.awakeScenes, ...this.copies.started.values()]
  }

  /** A scene, or a player's copy. */
  find(name: string): Scene | undefined {
    return this.scenes.get(name) ?? this.copies.started.get(name)
  }

  sceneIn(folder: string): Scene | undefined {
    return [...this.scenes.values()].find(({ hosted }) => hosted?.definition.folder === folder)
  }

  /** The copies of a scene that runs for each player, with the server's in front. */
  seatedIn(name: string): Scene[] {
    return [this.sceneNamed(name), ...this.copies.allOf(name.normalize())].filter(({ seat }) => seat)
  }

  /** Whether the latest tick changed or delivered anything, or something is still on its way. */
  get isActive(): boolean {
    if (this.host.wasActive || [...this.broker.connections].some(({ hasWork }) => hasWork)) return true
    return this.everyScene.some(({ isActive }) => isActive)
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
    if (!scene.player) this.events.emit('ticked', { scene, output })
  }

  onStopped(scene: Scene): void {
    const { hosted, stopped, room } = scene
    if (scene.player) {
      this.onCopyStopped(scene)
      return
    }
    if (!RESTARTED.includes(stopped) || !hosted) {
      this.events.emit('scene', scene.status)
      return
    }
    scene.warn(`The scene starts again, because ${stopped}.`)
    this.startAgain(scene, stopped === SLOW_START, room)
  }

  async load(source: SceneSource, options: LoadOptions = {}): Promise<SceneStatus> {
    checkKeys('load()', options, ['permissions', 'dataName'])
    const dataName = options.dataName === undefined ? undefined : checkDataName(options.dataName)
    const { limits, policy } = this.settings
    // Scenes are read in parallel, and started in turn.
    const reading = this.read(source, !!this.sleep)
    this.reading = Promise.allSettled([this.reading, reading]).then(() => {})
    const loading = this.inTurnWithClaim(async () => {
      const definition = await reading
      const { name } = definition
      await this.starts.ended(name)
      const other = this.scenes.get(name)
      if (other) {
        const placeOf = (it: Definition): string => it.folder ?? 'an inline scene'
        const holder = other.hosted ? placeOf(other.hosted.definition) : 'the built-in avatar scene'
        const fix = 'Rename one folder, or set "scenelink.name" in its scene.json.'
        throw new LoadError(`Two scenes are named "${name}": ${holder} and ${placeOf(definition)}. ${fix}`)
      }
      if (new Set([...this.scenes.keys(), ...this.starts.names]).size > limits.scenes)
        throw new LoadError(`"${name}" is one scene too many: ${limitMessage(limits, 'scenes')}.`)
      policy.bindToLoad(name, options.permissions)
      this.storage.givenNames.set(name, dataName)
      return this.launch(definition)
    })
    // A second load of a folder is a mistake of the caller's, and says nothing about the scene.
    return typeof source === 'string' && this.sceneIn(resolve(source))
      ? loading
      : this.loadFailures.follow(source, loading)
  }

  /** If the new code cannot be read, the old keeps running. */
  reload(name: string, source?: SceneSource): Promise<SceneStatus> {
    return this.inTurnWithClaim(async () => {
      await this.starts.ended(name)
      return this.launch(await this.reread(name, source))
    })
  }

  /** Reloads a scene if it is stopped, or if its files now give another scene. Resolves with whether it did. */
  async reloadIfChanged(name: string): Promise<boolean> {
    const { stopped, isAsleep } = this.sceneNamed(name)
    const essence = ({ manifest, code, mainCrdt, variables }: Definition): unknown[] =>
      isAsleep ? [{ ...manifest, warnings: [] }] : [manifest, code, mainCrdt, variables]
    const present = this.definitionOf(name)
    const read = await this.loadFailures.follow(present.source, this.read(present.source, isAsleep), name)
    if (stopped === undefined && isDeepStrictEqual(essence(read), essence(present))) return false
    await this.reload(name)
    return true
  }

  /** Starts the server's copy of a scene again, while its players' copies run on. */
  async restartServer(name: string): Promise<void> {
    const start = await this.inTurn(() => this.launch(this.definitionOf(name), false, this.serverOf(name).room))
    await start.started
  }

  serverOf(name: string): Scene {
    const scene = this.sceneNamed(name)
    if (scene.isServer) return scene
    throw new Error(`"${name}" has no server. It needs to run for each player, with "authoritativeMultiplayer": true.`)
  }

  unload(name: string): Promise<void> {
    return this.inTurn(async () => {
      await this.starts.ended(name)
      if (this.loadFailures.forget(name) && !this.scenes.has(name)) return
      const scene = this.sceneNamed(this.definitionOf(name).name)
      scene.end('it was unloaded')
      this.scenes.delete(scene.name)
      this.awake = undefined
      this.events.emit('scene', { ...scene.status, status: 'unloaded', reason: undefined })
    })
  }

  /** One tick in lockstep, in which every scene that has been given to `load` takes part. */
  step(): Promise<void> {
    return this.inTurn(async () => {
      await this.starts.ended()
      if (this.sleep?.isDue) await this.seeToSleep(this.sleep).then(() => this.starts.ended())
      await this.ticker.step()
    })
  }

  sceneNamed(name: string): Scene {
    const scene = this.find(name.normalize())
    if (scene) return scene
    throw new Error(`No scene "${name}" is loaded. There are: ${[...this.scenes.keys()].join(', ')}.`)
  }

  /** Lists a scene in place of any other of its name. */
  enlist(scene: Scene): void {
    this.scenes.set(scene.name, scene)
    this.awake = undefined
    this.events.emit('scene', scene.status)
  }

  checkOpen(): void {
    if (this.isClosed) throw new Error('The kernel is closed.')
  }

  inTurn<T>(task: () => T | Promise<T>): Promise<T> {
    return this.queue(() => {
      this.checkOpen()
      return task()
    })
  }

  async close(): Promise<void> {
    this.isClosed = true
    this.restarts.close()
    const ticking = this.ticker.stop()
    for (const scene of [...this.scenes.values(), ...this.copies.started.values(), ...this.launcher.starting])
      scene.end('the kernel was closed')
    await Promise.all([ticking, this.launcher.close(), this.queue(() => this.starts.ended())])
    await this.storage.close()
    // One last pull, so that the host's messages that an owner did receive are not reported as lost.
    await this.host.pull()
    this.host.requester.abandon({ code: 'unknown-scene', message: 'The kernel was closed.' })
  }

  /** Runs a task that reads a scene. Its claim to a name may cost another scene its permissions, even if it fails. */
  private async inTurnWithClaim(task: () => Promise<Start>): Promise<SceneStatus> {
    return (await this.inTurn(() => task().finally(() => this.restartRevoked()))).started
  }

  /** Starts a stopped scene with the code that it had. If that fails, the opener reports the scene as stopped. */
  private startAgain(scene: Scene, isAlone: boolean, room?: Room): void {
    const { name } = scene
    this.inTurn(async () => {
      await this.starts.ended(name)
      if (this.scenes.get(name) !== scene) return
      const { started } = await this.launch(this.definitionOf(name), isAlone, room)
      started.catch(({ message }) => {
        if (this.isClosed || this.scenes.get(name) !== scene) return
        // It was not even tried, as when another kernel has its name.
        this.onLog({ scene: name, level: 'warning', text: message })
        this.restarts.onScene(scene.status)
      })
    }).catch(() => {})
  }

  private async restartRevoked(): Promise<void> {
    for (const scene of [...this.scenes.values()]) {
      const definition = scene.stopped === undefined && scene.hosted?.definition
      if (!definition || !this.settings.policy.isRevoked(definition)) continue
      scene.end('its permissions were withdrawn')
      const { started } = await this.launch(definition)
      started.catch((error) => scene.warn(error.message))
    }
  }

  private read(source: SceneSource, startsAsleep = false): Promise<Definition> {
    const { limits, policy } = this.settings
    return readDefinition(source, { limits, claim: policy.claim, hasTests: !!this.harness.tests, startsAsleep })
  }

  private async reread(name: string, source = this.definitionOf(name).source): Promise<Definition> {
    const definition = await this.loadFailures.follow(this.definitionOf(name).source, this.read(source), name)
    if (definition.name === this.definitionOf(name).name) return definition
    throw new LoadError(`"${name}" is now named "${definition.name}". Unload it, and load it under its new name.`)
  }

  private seeToSleepSoon(): void {
    const { sleep } = this
    if (!sleep?.isDue || this.isSeeingToSleep) return
    this.isSeeingToSleep = true
    void Promise.allSettled([this.inTurn(() => this.seeToSleep(sleep))]).then(() => {
      this.isSeeingToSleep = false
    })
  }

  /** A scene that wakes is read anew. One that cannot be read or started is reported as stopped. */
  private async seeToSleep(sleep: Sleep): Promise<void> {
    const { toWake, toRest } = sleep.look()
    for (const { name } of toRest) {
      const definition = this.definitionOf(name)
      await this.launch(withoutCode({ ...definition, manifest: { ...definition.manifest, warnings: [] } }))
    }
    const readings = toWake.map((scene) =>
      this.reread(scene.name).catch((error) => scene.stop(`it could not wake. ${error.message}`)),
    )
    for (const reading of readings) {
      const definition = await reading
      if (definition) await this.launch(definition)
    }
    if (toWake.length > 0) await this.restartRevoked()
  }

  private definitionOf(name: string): Definition {
    const { hosted } = this.sceneNamed(name)
    if (!hosted) throw new Error(`"${name}" is built in, and can be neither reloaded nor unloaded.`)
    return hosted.definition
  }

  /** With `room`, the players' copies stay. */
  private launch(definition: Definition, isAlone = false, room?: Room): Promise<Start> {
    return this.starts.follow(definition.name, this.opener.open(definition, isAlone, room))
  }

  private onCopyStopped(copy: Scene): void {
    const { name, stopped } = copy
    if (RESTARTED.includes(stopped)) {
      copy.warn(`This copy starts again, because ${stopped}.`)
      this.copies.restart(copy, stopped === SLOW_START)
    } else if (!this.isClosed)
      this.onLog({ scene: name, level: 'exception', text: `This copy was stopped: ${stopped}` })
  }
}
