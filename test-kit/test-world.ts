import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Component, ForeignEntity } from '../crdt/mirror/types.js'
import { type Kernel, type OpenKernel, openKernel } from '../kernel/kernel.js'
import type { SceneSource } from '../kernel/loading/definition.js'
import { type Hooks, loadHooks } from '../kernel/loading/hooks-file.js'
import { KERNEL_OPTIONS, type KernelOptions } from '../kernel/options.js'
import type { FetchHandler } from '../kernel/world/harness.js'
import { FRAME_MS } from '../kernel/world/ticker.js'
import type { LoadOptions } from '../kernel/world/world.js'
import { createVirtualClock } from '../platform/clock.js'
import { seededRandom } from '../platform/random.js'
import type { LobbySettings } from '../pulse/server/settings.js'
import { createRendererStub, type RendererStub } from '../renderer-stub/stub.js'
import { describedComponent, ecs } from '../scenes/components.js'
import { checkKeys } from '../scenes/contract/options.js'
import { AVATARS } from '../scenes/contract/scene-info.js'
import type { Mirror, RequestOptions } from '../scenes/library/requester/types.js'
import { type JoinOptions, Players, type TestPlayer } from './players.js'
import { connectTestRenderer } from './renderer.js'
import { createEngine, Replicas } from './replicas.js'
import { type TestStorage, testStorageOf } from './storage.js'
import { TestScene, type TestSceneContext } from './test-scene.js'

export interface TestWorldOptions extends Omit<KernelOptions, 'clock' | 'hooks' | 'nats'> {
  /** Folders, or scenes given as text. */
  scenes?: readonly SceneSource[]
  /** Lets scenes throw and be stopped without failing the test. */
  allowErrors?: boolean
  /** The hooks of the kernel and of its Pulse server, or the path of a file that exports them. */
  hooks?: Hooks | string
  /** How the Pulse server checks the tickets given to `join`. */
  pulse?: LobbySettings
  /** Answers the scenes' `fetch` and `signedFetch`, for any host. With `undefined`, the request goes to the network. */
  fetch?: FetchHandler
}

export interface TickBudget {
  /** Fail after this many ticks. Default: 600, which is 20 s. */
  maxTicks?: number
}

export interface TestWorld {
  /** Runs ticks of 1/30 s. Like everything that steps, it rejects if a scene threw or was stopped. */
  step(ticks?: number): Promise<void>
  /** Steps until the condition gives something truthy other than an empty array, and resolves with that. */
  until<T>(condition: () => T | Promise<T>, budget?: TickBudget): Promise<NonNullable<T>>
  /** Steps until nothing has changed or been on its way for `quietTicks` (default: 15). Rejects if things keep moving. */
  settle(options?: TickBudget & { quietTicks?: number }): Promise<void>
  /** Connects a player, and steps until it is in the scene `avatars`. */
  join(options?: JoinOptions): Promise<TestPlayer>
  /** Makes a player every scene's `PlayerEntity`, and so the one who clicks. With `null` it is the guest again. */
  playAs(player: TestPlayer | null): Promise<void>
  /** The world's date, in milliseconds. Signed tickets expire by it. */
  now(): number
  scene(name: string): TestScene
  load(scene: SceneSource): Promise<TestScene>
  load(scene: SceneSource, options: LoadOptions): Promise<TestScene>
  /** A mirror for the test itself, which asks as `@host`. It steps until the request is answered. */
  requestEntities(options: RequestOptions): Promise<Mirror>
  readonly renderer: Pick<RendererStub, 'scene' | 'click' | 'dump'>
  readonly storage: TestStorage
  /** Every scene's console, as `[name] text`. */
  readonly logs: readonly string[]
  readonly kernel: Kernel
  close(): Promise<void>
}

const OPTIONS = [
  'scenes',
  'allowErrors',
  'pulse',
  'fetch',
  ...KERNEL_OPTIONS.filter((it) => it !== 'clock' && it !== 'nats'),
]
const MAX_TICKS = 600
/** Longer than any pause in the delivery of a change, such as the one before a player's last input is repeated. */
const QUIET_TICKS = 15

/** A kernel, a Pulse server and a renderer stub on one virtual clock, without sockets. */
export async function createTestWorld(options: TestWorldOptions = {}): Promise<TestWorld> {
  checkKeys('createTestWorld()', options, OPTIONS)
  return testWorldOn(openKernel, options)
}

/** `open` is there for this project's own tests, which also run on several kernels behind one interface. */
export async function testWorldOn(
  open: (options: KernelOptions) => OpenKernel | Promise<OpenKernel>,
  { scenes = [], allowErrors = false, pulse = {}, fetch, ...options }: TestWorldOptions,
): Promise<TestWorld> {
  if (!Array.isArray(scenes)) throw new TypeError('"scenes" must be an array of folders, or of { name, source }.')
  if (fetch !== undefined && typeof fetch !== 'function')
    throw new TypeError('"fetch" must be a function that takes a Request and gives a Response.')
  const clock = createVirtualClock()
  const { seed = 1, threads = 0 } = options
  const hooks = typeof options.hooks === 'string' ? await loadHooks(options.hooks) : (options.hooks ?? {})
  const { kernel, world, players: port } = await open({ ...options, seed, threads, clock, hooks })
  if (fetch) world.harness.fetch = fetch
  const replicas = new Replicas(world)
  const onStatus = (text: string): void => world.onLog({ scene: AVATARS, level: 'warning', text })
  const players = new Players({
    kernel,
    clock,
    random: seededRandom(seed),
    seed,
    context: () => context,
    settings: pulse,
    hooks,
    onStatus,
    openPlayerTransport: () => port.openTransport({ isOnPulse: true }),
    emptyScene: (name) => createEngine(world.sceneNamed(name).name),
    onRefused: (scene, text) => world.onLog({ scene, level: 'warning', text }),
  })
  const { connection, setPlayer } = await connectTestRenderer(kernel)
  const stub = createRendererStub(connection)
  const logs: string[] = []
  const logsByScene = new Map<string, string[]>()
  const described = new Map<string, Component | undefined>()
  const failures: string[] = []
  let hasClicks = false
  let rendererWasActive = false

  kernel.on('log', ({ scene, level, text }) => {
    logs.push(`[${scene}] ${text}`)
    context.logsOf(scene).push(text)
    if (level === 'exception') failures.push(`"${scene}" threw: ${text}`)
  })
  kernel.on('scene', ({ name, status, reason }) => {
    if (status === 'stopped') failures.push(`"${name}" was stopped: ${reason}`)
  })

  function checkFailures(): void {
    const found = failures.splice(0)
    if (found.length > 0 && !allowErrors) throw new Error(found.join('\n'))
  }

  async function step(ticks = 1): Promise<void> {
    if (!Number.isInteger(ticks) || ticks < 0)
      throw new RangeError(`step() takes a whole number of ticks, not ${ticks}.`)
    for (let tick = 0; tick < ticks; tick++) {
      if (hasClicks) await stub.update(0)
      hasClicks = false
      await players.flush()
      await kernel.step()
      await players.awaitLobby()
      rendererWasActive = await stub.update(FRAME_MS / 1000)
      rendererWasActive = (await players.update(FRAME_MS / 1000)) || rendererWasActive
      replicas.update()
      checkFailures()
    }
  }

  async function until<T>(
    condition: () => T | Promise<T>,
    failure: () => string,
    maxTicks = MAX_TICKS,
  ): Promise<NonNullable<T>> {
    for (let tick = 0; ; tick++) {
      const result = await condition()
      if (result && !(Array.isArray(result) && result.length === 0)) return result
      if (tick >= maxTicks) throw new Error(`After ${maxTicks} ticks, ${failure()}`)
      await step()
    }
  }

  const context: TestSceneContext = {
    world,
    replicas,
    logsOf(scene) {
      if (!logsByScene.has(scene)) logsByScene.set(scene, [])
      return logsByScene.get(scene) as string[]
    },
    describe(scene, componentId) {
      // Kept, so that a stale mirror can still be read when its owner is gone.
      const key = `${componentId} ${scene}`
      const schema = world.find(scene)?.owner.shares.schemas.get(componentId)
      if (schema) described.set(key, describedComponent(schema))
      return described.get(key)
    },
    checkName(component) {
      const all = world.everyScene
      // A scene declares its components in its first tick.
      if (all.some(({ hosted, ticks }) => hosted && ticks === 0)) return
      const defined = all.flatMap(({ owner }) => [...owner.shares.schemas.values()].map(({ name }) => name))
      if (defined.includes(component)) return
      const names = [...new Set(defined)].filter((name) => !/^(scenelink|core-schema)::/.test(name)).join(', ')
      throw new Error(`No scene defines a component "${component}". There are: ${names || 'core components alone'}.`)
    },
    click(scene, entity, settings) {
      stub.click(scene, entity, settings)
      hasClicks = true
    },
    async stepUntil(promise, what) {
      let isSettled = false
      const note = (): void => {
        isSettled = true
      }
      promise.then(note, note)
      const hasSettled = (): Promise<boolean> => nextTurn().then(() => isSettled)
      await until(hasSettled, () => `${what} has not finished.`)
      checkFailures()
      return promise
    },
  }
  kernel.on('pairing', ({ owner, grant }) => {
    for (const componentId of grant?.componentIds ?? []) context.describe(owner, componentId)
  })

  const testWorld: TestWorld = {
    step,
    until: (condition, { maxTicks } = {}) => until(condition, () => `this is still not so: ${condition}`, maxTicks),
    async settle({ maxTicks, quietTicks = QUIET_TICKS } = {}) {
      let quiet = -1
      let movers: string[] = []
      const isSettled = (): boolean => {
        const isMoving = quiet >= 0 && (world.isActive || rendererWasActive)
        if (isMoving) movers = world.everyScene.flatMap((it) => (it.wasActive ? `"${it.name}"` : []))
        quiet = isMoving ? 0 : quiet + 1
        if (quiet >= quietTicks) return true
        for (const scene of world.everyScene) scene.awaitsFetches = true
        return false
      }
      const fix = 'Use step() or until() there.'
      await until(isSettled, () => `things still move in ${movers.join(', ') || 'the world'}. ${fix}`, maxTicks)
    },
    join: (settings = {}) =>
      players.join(settings, async ({ address, ready }) => {
        await context.stepUntil(ready, 'the handshake with Pulse')
        const avatars = testWorld.scene(AVATARS)
        const findAvatar = (): ForeignEntity | undefined =>
          avatars.getEntitiesWith(ecs.PlayerIdentityData).find(([, identity]) => identity.address === address)?.[0]
        return until(findAvatar, () => `${address} has no avatar.`)
      }),
    async playAs(player) {
      if (player !== null && typeof player?.address !== 'string')
        throw new TypeError('playAs() takes a player from join(), or null. Did you await join()?')
      // Clicks that are still waiting belong to the former player.
      if (hasClicks) await step()
      setPlayer(player?.address)
      await stub.update(0)
      await step()
    },
    now: clock.now,
    scene: (name) => new TestScene(context, world.sceneNamed(name).name),
    load: async (source, settings: LoadOptions = {}) => testWorld.scene((await kernel.load(source, settings)).name),
    requestEntities: (request) => context.stepUntil(kernel.requestEntities(request), 'the request'),
    renderer: { scene: stub.scene, dump: stub.dump, click: context.click },
    storage: testStorageOf(world.storage),
    logs,
    kernel,
    async close() {
      await Promise.all([kernel.close(), players.close()])
    },
  }

  try {
    await kernel.ready
    await Promise.all(scenes.map((scene) => kernel.load(scene)))
    await stub.update(0)
    checkFailures()
  } catch (error) {
    await testWorld.close()
    throw error
  }
  return testWorld
}
