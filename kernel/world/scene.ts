import { NO_BYTES } from '../../crdt/bytes.js'
import { Store } from '../../crdt/store/store.js'
import type { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import { copyOf, SERVER } from '../../scenes/contract/copies.js'
import type { Feed } from '../../scenes/contract/link.js'
import type { Role } from '../../scenes/contract/players.js'
import { mayDo } from '../../scenes/contract/players.js'
import { sceneInfoOf } from '../../scenes/contract/scene-info.js'
import type { LogEvent, LogLine, SceneStatus } from '../events.js'
import { limitMessage } from '../limits.js'
import type { Definition } from '../loading/definition.js'
import { type Declaration, TICK_RATE } from '../loading/manifest.js'
import { createStackMapper } from '../loading/stack-mapper.js'
import { Summaries } from '../loading/summary/summaries.js'
import { maskerOf, type Variables } from '../loading/variables.js'
import type { Runner, RunSpec, TickInput, TickOutput } from '../runtime/runner.js'
import type { TimingsRequest } from '../runtime/timings.js'
import type { Broker } from '../sharing/broker.js'
import { LocalOwner, type PlayerRules } from '../sharing/owner/local-owner.js'
import { MOST_MS_PER_BYTE } from '../sharing/owner/writer-pace.js'
import { SceneConnection } from '../sharing/scene-connection.js'
import { SceneStorage } from '../storage/scene-storage.js'
import { ServerRoutes } from '../storage/server-routes.js'
import type { Storage } from '../storage/storage.js'
import { Gate } from '../writes.js'
import { Corrections } from './copies/corrections.js'
import { type Room, Seat } from './copies/room.js'
import { isRefused, refusalFor } from './copies/rules.js'
import { Inbox } from './inbox/inbox.js'
import type { Permissions } from './permissions.js'
import { SceneFiles } from './scene-files.js'
import { SceneLog } from './scene-log.js'
import type { Talk } from './talk/talk.js'
import type { Totals } from './totals.js'
import { conflictsOfScene, settle } from './tween-conflicts.js'
import type { Kicks } from './visitors/kicks.js'
import { Visitors } from './visitors/visitors.js'

const TOO_OLD = 'they are big-endian, as the first SDKs wrote them. Build the scene with SDK 7.1.16 or later'
/** Whether a buffer starts with a big-endian put, whose second word is 1. */
const isBigEndian = (bytes: Uint8Array): boolean => bytes.subarray(4, 8).join() === '0,0,0,1'

/** What others give a scene to do lengthens its deadline by at most this many times `tickMs`. */
const MOST_GRACE = 5

export interface SceneContext {
  readonly broker: Broker
  readonly kicks: Kicks
  readonly storage: Storage
  readonly totals: Totals
  /** Kernel time, in milliseconds. */
  now(): number
  onLog(event: LogEvent): void
  onStopped(scene: Scene): void
  /** Called with the updates that a scene's mirrors get in the tick that is about to run. */
  onFeeds(scene: Scene, feeds: readonly Feed[]): void
  onTicked(scene: Scene, output: TickOutput): void
}

export interface Hosted {
  readonly definition: Definition
  readonly avatars: Store
  readonly permissions: Required<Permissions>
  /** Present if the scene runs for each player. */
  readonly room?: Room
  /** What a server reads with `EnvVar`. */
  readonly variables?: Variables
  /** For a player's copy, those of the scene that was loaded. */
  readonly files?: SceneFiles
}

/** A scene from one load until it stops or reloads: its store, its sharing, and the steps around each of its ticks. */
export class Scene {
  readonly store: Store
  readonly gate: Gate
  readonly connection: SceneConnection
  readonly owner: LocalOwner
  readonly inbox: Inbox | undefined
  readonly visitors: Visitors
  readonly storage: SceneStorage | undefined
  /** The name of the scene that was loaded. That of a player's copy has the wallet in it too. */
  readonly baseName: string
  /** The wallet of the player whose copy this is. */
  readonly player: string | undefined
  /** Present for a player's copy and for the server's. */
  readonly seat: Seat | undefined
  readonly routes: ServerRoutes | undefined
  readonly files: SceneFiles
  readonly summaries: Summaries
  /** Present once a scene that was loaded has its place in the world. */
  talk: Talk | undefined
  readonly intervalMs: number
  /** Puts the author's files and lines in place of the bundle's, and hides the values of variables. */
  readonly mapStack: (text: string) => string
  /** Why the scene has stopped. Absent while it runs. */
  stopped: string | undefined
  /** Absent for the avatar scene. */
  sandbox: RunSpec['sandbox'] | undefined
  ticks = 0
  /** The number of the latest pointer, trigger or media event, from any renderer or player. */
  pointerClock = 0
  busyMs = 0
  dueAt = 0
  /** Whether the latest tick received or changed anything. */
  wasActive = false
  timingsRequest: TimingsRequest | undefined
  /** Makes the next tick wait for the answers to the scene's `fetch` calls. */
  awaitsFetches = false

  private runner: Runner | undefined
  /** The latest call to the runner, until it ends. The next call waits for it. */
  private working: Promise<unknown> | undefined
  private readonly log: SceneLog
  private readonly corrections: Corrections | undefined
  /** What the scene has pushed while it waits for its kept entities. Absent once readers have been shown a tick. */
  private withheld: Uint8Array[] | undefined = []
  private faults = 0
  private hasInbox = false
  private firstTickAt = 0
  private lastTickAt = 0
  /** In real time, when the running tick began. */
  private preparedAt = 0
  private readonly calls = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>()
  private lastCallId = 0

  /** `hosted` is absent for the avatar scene, which has no engine. */
  constructor(
    private readonly context: SceneContext,
    readonly info: SceneInfo,
    shares: readonly Declaration[],
    readonly hosted?: Hosted,
  ) {
    const { broker } = context
    const { room, variables } = hosted ?? {}
    const { scene: baseName = info.name, player } = copyOf(info.name) ?? {}
    const seat = player ?? (room?.hasServer ? SERVER : undefined)
    this.baseName = baseName
    this.player = player
    this.seat = room && seat ? new Seat(room, seat, (text) => this.warn(text)) : undefined
    const mask = maskerOf(variables ?? {})
    const map = hosted && createStackMapper(hosted.definition, broker.limits.logLineLength)
    this.mapStack = (text) => map?.(mask(text)) ?? text
    this.log = new SceneLog(broker.limits, ({ level, text }) =>
      context.onLog({ scene: info.name, level, text: this.mapStack(text) }),
    )
    this.store = new Store(broker.limits)
    this.corrections = player && room?.hasServer ? new Corrections(this.store) : undefined
    this.gate = new Gate(this.store, broker.limits)
    const rules: PlayerRules = {
      can: (player, permission) => mayDo(this.roles, player, permission),
      kickOf: (player) => context.kicks.of(info.name).get(player)?.reason,
      shownTo: (player) => this.visitors.audiences.shownTo(player),
    }
    this.owner = new LocalOwner(broker, info, this.store, this.gate, shares, rules, (text) => this.warn(text))
    this.connection = new SceneConnection(broker, info.name, this.owner)
    if (room && player) this.connection.denial = refusalFor(room, 'mirror other scenes').replace(/\.$/, '')
    this.inbox =
      hosted &&
      new Inbox(this.store, this.gate, hosted.definition, hosted.avatars, seat, (reason) => this.reportBadBytes(reason))
    this.visitors = new Visitors(this, context.kicks, broker.limits)
    this.storage =
      hosted && new SceneStorage(this, context, hosted.definition, room && player && refusalFor(room, 'use storage'))
    const { storage } = context
    const served = { storage, variables, now: () => context.now(), warn: (text: string) => this.warn(text) }
    this.routes = this.storage && this.seat && new ServerRoutes({ ...served, data: this.storage.data })
    this.files = hosted?.files ?? new SceneFiles(hosted?.definition.folder, this.storage?.data, broker.limits)
    this.summaries = new Summaries(hosted?.definition.folder, broker.limits, (path) => this.files.uploaded(path))
    this.intervalMs = 1000 / (hosted?.definition.manifest.tickRate ?? TICK_RATE)
    if (!player) for (const warning of hosted?.definition.manifest.warnings ?? []) this.warn(warning)
  }

  get name(): string {
    return this.info.name
  }

  get room(): Room | undefined {
    return this.hosted?.room
  }

  get roles(): readonly Role[] {
    return this.hosted?.definition.manifest.roles ?? []
  }

  get hasTicked(): boolean {
    return this.ticks > 0
  }

  get isAsleep(): boolean {
    return this.hosted !== undefined && this.hosted.definition.code === undefined
  }

  get usesStorage(): boolean {
    return !!(this.storage?.isUsed || this.routes?.isUsed)
  }

  get isServer(): boolean {
    return this.seat?.name === SERVER
  }

  /** Whether the latest tick changed or delivered anything, or something is still on its way to the scene. */
  get isActive(): boolean {
    const parts = [this.visitors, this.storage, this.seat, this.routes, this.talk]
    return this.stopped === undefined && (this.wasActive || parts.some((part) => part?.hasWork))
  }

  get isIdle(): boolean {
    return this.working === undefined
  }

  get status(): SceneStatus {
    const { stopped: reason, ticks, busyMs: tickMs, faults } = this
    const isRunning = reason === undefined
    return {
      ...sceneInfoOf(this.info),
      loaded: isRunning,
      status: isRunning ? 'running' : 'stopped',
      reason,
      ticks,
      tickMs,
      faults,
      ...(this.sandbox && { sandbox: this.sandbox }),
      ...(isRunning && this.isAsleep && { isAsleep: true }),
    }
  }

  /** Starts the scene's code. Returns the reason if that fails. */
  async start(runner: Runner, sandbox?: RunSpec['sandbox']): Promise<string | undefined> {
    this.runner = runner
    this.sandbox = sandbox
    const { mirrorBytes, deliveryBytes } = this.context.broker.limits
    if (sandbox !== 'trusted') Object.assign(this.connection, { mirrorBytes, deliveryBytes })
    const output = await this.work(() => runner.start())
    this.absorb(output)
    if (output.stopped !== undefined) this.end(this.mapStack(output.stopped))
    if (this.stopped === undefined) this.seat?.enter()
    return this.stopped
  }

  /** Gathers the input of the next tick: what is new to the scene's mirrors and to its engine. */
  prepare(virtualNow: number | undefined): TickInput {
    const now = this.context.now()
    if (this.ticks === 0) this.firstTickAt = now
    const dt = this.ticks === 0 ? 0 : (now - this.lastTickAt) / 1000
    this.lastTickAt = now
    this.preparedAt = performance.now()
    this.dueAt = (this.ticks > 0 && now - this.dueAt < this.intervalMs ? this.dueAt : now) + this.intervalMs

    this.inbox?.players?.exclude(this.context.kicks.of(this.baseName))
    if (this.seat) this.inbox?.connect(this.seat.isConnected)
    this.routes?.begin()
    this.inbox?.advance(dt)
    const { events, inputOf } = this.visitors.begin(!this.hasInbox)
    const frame = {
      dt,
      inputOf,
      ...this.connection.begin(now, [...events, ...(this.storage?.begin() ?? []), ...(this.talk?.begin() ?? [])]),
    }
    const inbox = this.hasInbox ? undefined : this.inbox?.pull(this.ticks, (now - this.firstTickAt) / 1000)
    this.wasActive = this.ticks === 0 || frame.hasEvents || frame.feeds.length > 0 || (!!inbox && !!this.inbox?.hadNews)
    const received = this.seat?.take()
    this.wasActive ||= !!received?.length
    this.context.onFeeds(this, frame.feeds)
    const timings = this.timingsRequest
    this.timingsRequest = undefined
    const given = frame.feeds.reduce((sum, { bytes }) => sum + bytes.length, this.owner.inbound.pace.givenBytes)
    const graceMs = Math.min(given * MOST_MS_PER_BYTE, MOST_GRACE * this.context.broker.limits.tickMs)
    const { awaitsFetches } = this
    this.awaitsFetches = false
    return { frame, inbox: inbox ?? NO_BYTES, received, virtualNow, timings, graceMs, awaitsFetches }
  }

  /** Whether the scene must skip this frame, for the time that it has taken from others. Too much of that stops it. */
  mustRest(): boolean {
    const { time, limits } = this.context.broker
    const debtMs = time.debtOf(this.name)
    if (debtMs > limits.debtMs) this.stop(`it made too much work for the kernel: ${limitMessage(limits, 'debtMs')}`)
    else if (debtMs > 0)
      this.warn(
        "The scene is slowed, because its changes, calls, logs, tweens or players take too much of the kernel's time.",
      )
    else if (this.runner?.thread?.debtOf(this.name))
      this.warn('The scene is slowed, because its ticks hold up the other scenes of its thread.')
    else return false
    return true
  }

  run(input: TickInput): Promise<TickOutput> {
    return this.work((runner) => runner.tick(input))
  }

  /** Ends a tick: its changes enter the store together, and then its requests, writes and messages take effect. */
  commit(output: TickOutput): void {
    if (this.stopped !== undefined) return
    const { store } = this
    const { limits } = this.context.broker
    this.ticks++
    this.busyMs = output.busyMs ?? 0
    const ownMs = Math.max(0, this.busyMs - this.owner.inbound.pace.endTick(performance.now() - this.preparedAt))
    // The first tick runs `main()`, so it may be slow without earning a rest.
    if (this.ticks > 1) this.runner?.thread?.charge(this.name, ownMs)
    this.hasInbox = output.hasInbox ?? false
    this.absorb(output)
    this.context.onTicked(this, output)
    if (output.stopped !== undefined) {
      this.stop(output.stopped)
      return
    }

    const head = store.head
    for (const event of this.connection.outgoing) {
      if (event.$case === 'storage') this.storage?.receive(event.storage)
      else if (this.player && this.room && isRefused(this.room, event)) continue
      else if (event.$case === 'talk') this.talk?.receive(event.talk)
      else this.visitors.receive(event)
    }
    this.seat?.send(output.sent ?? [])
    this.write({ ...output, pushed: this.showable(output).map((bytes) => this.corrections?.apply(bytes) ?? bytes) })
    this.owner.isRestoring = this.withheld !== undefined
    this.connection.commit(this.context.now(), output.isBlocked ?? false)
    this.storage?.commit(output.isBlocked ?? false)
    this.wasActive ||= store.head !== head || !!output.isFetching
    if (!this.hosted) return
    if (!output.isBlocked) this.gate.refund()
    if (this.gate.ownBytes > limits.stateBytes)
      this.stop(`its state is too large: ${limitMessage(limits, 'stateBytes')}`)
    else if (store.entityCount > limits.entities)
      this.stop(`it has too many entities: ${limitMessage(limits, 'entities')}`)
  }

  /** A scene that asks for its kept entities in its first tick is shown to no reader before it has them. */
  private showable({ pushed, isBlocked = false }: TickOutput): Uint8Array[] {
    if (!this.withheld) return pushed
    const all = this.withheld.concat(pushed)
    const bytes = all.reduce((sum, { length }) => sum + length, 0)
    const waits = this.storage?.isRestoring(isBlocked) && bytes <= this.context.broker.limits.pushBytes
    this.withheld = waits ? all : undefined
    return waits ? [] : all
  }

  write({ pushed, retained = [] }: Pick<TickOutput, 'pushed' | 'retained'>): void {
    if (this.inbox && pushed.length > 0) this.inbox.hasPushed = true
    const conflicts = conflictsOfScene(this.store, pushed)
    this.gate.commitOwn(pushed, (reason) => this.reportBadBytes(pushed.some(isBigEndian) ? TOO_OLD : reason))
    settle(this.store, this.gate, conflicts)
    for (const { entity, componentId } of retained) this.store.retainLatest(entity, componentId)
  }

  /** Calls a function that the scene exports. `returned` settles with its result, which may take several ticks. */
  async call(name: string, args: unknown[]): Promise<{ returned: Promise<unknown> }> {
    if (this.stopped !== undefined) throw new Error(`"${this.name}" is not running: ${this.stopped}.`)
    const id = ++this.lastCallId
    const returned = new Promise((resolve, reject) => this.calls.set(id, { resolve, reject }))
    returned.catch(() => {})
    const output = await this.work((runner) => runner.call(id, name, args))
    this.absorb(output)
    if (output.stopped !== undefined) this.stop(output.stopped)
    return { returned }
  }

  warn(text: string): void {
    this.print({ level: 'warning', text })
  }

  /** Stops the scene for good. The store stays, since renderers and the inspector still read it. */
  end(reason: string): void {
    if (this.stopped !== undefined) return
    this.stopped = reason
    this.context.broker.time.forgive(this.name)
    this.runner?.thread?.forgive(this.name)
    this.runner?.close()
    this.seat?.leave()
    this.storage?.close()
    this.context.broker.leave(this.connection)
    this.log.flush()
    for (const { reject } of this.calls.values()) reject(new Error(`"${this.name}" is not running: ${reason}.`))
    this.calls.clear()
  }

  stop(reason: string): void {
    if (this.stopped !== undefined) return
    this.end(this.mapStack(reason))
    this.context.onStopped(this)
  }

  private work(task: (runner: Runner) => Promise<TickOutput>): Promise<TickOutput> {
    const begin = (): Promise<TickOutput> => task(this.runner as Runner)
    const working = (this.working?.then(begin) ?? begin()).finally(() => {
      if (this.working === working) this.working = undefined
    })
    this.working = working
    return working
  }

  private absorb({ logs = [], droppedLogs = 0, returns = [] }: TickOutput): void {
    this.log.advance(this.context.now())
    for (const line of logs) this.print(line)
    this.log.noteDropped(droppedLogs)
    for (const { id, value, error } of returns) {
      if (error === undefined) this.calls.get(id)?.resolve(value)
      else this.calls.get(id)?.reject(new Error(`${this.name}: ${this.mapStack(String(error))}`))
      this.calls.delete(id)
    }
  }

  private reportBadBytes(reason: string): void {
    this.faults++
    this.warn(`Dropped bad CRDT bytes: ${reason}.`)
  }

  private print(line: LogLine): void {
    this.log.add(line, this.context.now())
  }
}
