// The first code in every sandbox. It gives a scene the ADR-133 runtime and drives its `onStart` and `onUpdate`.
// It runs with the scene's own rights, so the host trusts none of its messages.
import { seededRandom } from '../../../platform/random.js'
import { SERVER } from '../../../scenes/contract/copies.js'
import type { Link, TickHooks } from '../../../scenes/contract/link.js'
import { GUEST_POST, GUEST_REJECTED, type GuestSetup, SCENE_FACTORY, type ToGuest, unpack } from '../bridge.js'
import { aimActions, inputOf } from './actions.js'
import { describe, installConsole, log, reportError } from './console.js'
import { withCustomComponents } from './custom-components.js'
import { pollWhenSubscribed } from './events.js'
import { fetch } from './fetch.js'
import { globals, loggedErrors, post, request, settle } from './host.js'
import { RoomEnd } from './room.js'
import { divertServerRoutes } from './server-routes.js'
import { installTime, runImmediates, setVirtualNow } from './time.js'
import { answerTimings, offerTimings } from './timings.js'
import { WebSocket } from './websocket.js'

type SceneExports = Record<string, ((...args: unknown[]) => unknown) | undefined>

const NO_BYTES = new Uint8Array(0)
const modules = new Map<string, object>()
const hooks: TickHooks[] = []
const scene = { exports: {} as SceneExports }
let inbox: Uint8Array[] = []
/** Called once the next tick has begun, and once the engine has taken that tick's inbox. */
const waiting = { forTick: [] as (() => void)[], forInbox: [] as (() => void)[] }
let isBusy = false
let pushLimit = 0
let room: RoomEnd
let isCopy = false

function push(bytes: Uint8Array, tookInbox: boolean): void {
  const view = bytes instanceof Uint8Array ? bytes : new Uint8Array(bytes ?? 0)
  // One byte past the limit is enough for the host to see that the push is too large.
  post({ type: 'push', bytes: view.subarray(0, pushLimit + 1), tookInbox })
}

/** A tick's bytes take no round trip: the inbox came with the tick, and the push leaves with it. */
async function exchange(bytes: Uint8Array): Promise<{ data: Uint8Array[] }> {
  const data = inbox
  inbox = []
  inputOf.engine ??= inputOf.inbox
  inputOf.inbox = undefined
  for (const resolve of waiting.forInbox.splice(0)) resolve()
  if (bytes?.length > 0 || data.length > 0) push(bytes, true)
  return { data }
}

function setup({ scene: info, seat, roles, limits, modules: provided, seed, virtualNow }: GuestSetup): void {
  installConsole(limits.logLineLength)
  installTime(virtualNow)
  Object.assign(globals, { fetch, WebSocket, global: globals })
  pushLimit = limits.pushBytes
  if (seed !== undefined) Math.random = seededRandom(seed)

  for (const [module, methods] of Object.entries(provided)) {
    const functions = methods.map((method) => [method, (args: unknown) => request(module, method, args)])
    modules.set(`~system/${module}`, Object.fromEntries(functions))
  }
  isCopy = seat !== undefined
  room = new RoomEnd(isCopy, limits.roomWaiting)
  modules.set('~system/CommunicationsController', room.module)
  if (isCopy) divertServerRoutes(modules.get('~system/SignedFetch') ?? {})
  Object.assign(modules.get('~system/EngineApi') ?? {}, {
    crdtSendToRenderer: ({ data }: { data: Uint8Array }) => exchange(data),
    crdtGetMessageFromRenderer: () => exchange(NO_BYTES),
  })
  Object.assign(modules.get('~system/Testing') ?? {}, {
    // The SDK expects the camera in its next update, so this is answered when the engine has been sent it.
    async setCameraTransform(transform: object) {
      await request('Testing', 'setCameraTransform', transform)
      await new Promise<void>((resolve) => waiting.forTick.push(resolve))
      return {}
    },
  })
  Object.assign(modules.get('~system/SceneCommunication') ?? {}, {
    scene: info,
    limits,
    players: {
      roles,
      ...aimActions(modules.get('~system/RestrictedActions') ?? {}, seat === SERVER ? undefined : seat),
    },
    joinTick(hook) {
      hooks.push(hook)
      post({ type: 'hooked' })
    },
    push: (bytes) => push(bytes, false),
    offerTimings,
    hasSdkUpdated: pollWhenSubscribed(modules.get('~system/EngineApi') ?? {}, room),
    reportError,
    warn: (text) => log('warning', text),
  } satisfies Partial<Link>)
}

function requireModule(name: string): object {
  const module = modules.get(name)
  if (module) return module
  throw new Error(`There is no module "${name}". A scene can require ${[...modules.keys()].join(', ')}.`)
}

/** Calls `onStart` or `onUpdate`, unless the last such call is still waiting for something. */
async function run(name: string, ...args: unknown[]): Promise<void> {
  if (isBusy) return
  isBusy = true
  post({ type: 'busy' })
  try {
    await scene.exports[name]?.(...args)
  } catch (error) {
    reportError(error)
  }
  isBusy = false
  post({ type: 'idle' })
}

function start(): void {
  const factory = globals[SCENE_FACTORY] as (...args: unknown[]) => void
  delete globals[SCENE_FACTORY]
  Object.assign(globals, { module: scene, exports: scene.exports, require: requireModule })
  try {
    if (isCopy) withCustomComponents(() => factory.call(scene.exports))
    else factory.call(scene.exports)
  } catch (error) {
    post({ type: 'fatal', reason: `it threw while loading: ${describe(error)}` })
    return
  }
  void run('onStart')
}

async function begin(message: ToGuest & { type: 'begin' }): Promise<void> {
  setVirtualNow(message.virtualNow)
  if (message.inbox.length > 0) inbox.push(message.inbox)
  if (message.received) room.receive(message.received)
  waiting.forInbox.push(...waiting.forTick.splice(0))
  inputOf.inbox ??= message.frame.inputOf
  if (!isBusy) Object.assign(inputOf, { update: inputOf.engine, engine: undefined })
  for (const hook of hooks) await hook.begin(message.frame).catch(reportError)
  runImmediates()
  await run('onUpdate', message.frame.dt)
}

async function call({ id, name, args }: ToGuest & { type: 'call' }): Promise<void> {
  try {
    const exported = scene.exports[name]
    if (typeof exported !== 'function') throw new Error(`The scene exports no function "${name}".`)
    post({ type: 'return', id, value: await exported(...args) })
  } catch (error) {
    post({ type: 'return', id, error: describe(error) })
  }
}

/** Stops a scene whose sharing events the kernel refused, since its mirrors and shares assume that they arrived. */
function stopOutOfSync(error: Error): void {
  post({ type: 'fatal', reason: `its sharing events were refused. ${error.message.replace(/\.$/, '')}` })
}

function receive(text: string, ...buffers: ArrayBuffer[]): void {
  const message = unpack<ToGuest>(text, buffers)
  if (message.type === 'begin') void begin(message)
  else if (message.type === 'end') for (const hook of hooks) hook.end().catch(stopOutOfSync)
  else if (message.type === 'reply') settle(message)
  else if (message.type === 'call') void call(message)
  else if (message.type === 'timings') answerTimings(message.request)
  else if (message.type === 'setup') setup(message.setup)
  else start()
}

function reportRejection(reason: unknown): void {
  if (!loggedErrors.has(reason as object)) reportError(reason)
}

Object.defineProperties(globals, { [GUEST_POST]: { value: receive }, [GUEST_REJECTED]: { value: reportRejection } })
