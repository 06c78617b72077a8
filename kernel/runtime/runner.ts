import type { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import type { Frame } from '../../scenes/contract/link.js'
import type { Role } from '../../scenes/contract/players.js'
import type { LogLine } from '../events.js'
import type { Limits } from '../limits.js'
import type { Received } from './bridge.js'
import type { Budget } from './budget.js'
import type { Sent } from './outbox.js'
import type { SandboxName } from './sandbox/sandbox.js'
import type { TimingsAnswer, TimingsRequest } from './timings.js'

/** Everything needed to run a scene, as plain data that can be sent to another thread. */
export interface RunSpec {
  info: SceneInfo
  /** Whose time the scene takes. A player's copy has an account of its own. */
  account: string
  /** Present for a copy of a scene that runs for each player: that player's wallet, or `SERVER`. */
  seat: string | undefined
  code: string
  /** Absent for a scene made from inline source. */
  folder: string | undefined
  /** The whole of `scene.json`. */
  metadata: object
  roles: readonly Role[]
  sandbox: SandboxName | 'trusted'
  /** The scene gets a thread to itself, if it runs on a thread. */
  isAlone: boolean
  allowedHosts: readonly string[]
  /** The kernel's private key, for `signedFetch`. It never enters the sandbox. */
  signingKey: string
  /** A test is asked for the answer to each `fetch`, before the network is. */
  hasFetchStandIn: boolean
  /** The scene's `@dcl/sdk/testing` tests are run. */
  runsTests: boolean
  limits: Limits
  seed: number | undefined
  /** What `Date.now()` gives at first, on a virtual clock. */
  virtualNow: number | undefined
}

export interface TickInput {
  frame: Frame
  /** What others wrote into the scene's own engine. */
  inbox: Uint8Array
  received?: Received[]
  virtualNow: number | undefined
  /** Present about once a second, while timings are being recorded. */
  timings?: TimingsRequest
  /** Added to the tick's deadline, for what other scenes have given it to do. */
  graceMs?: number
  /** The scene may be started again if this is its first tick, and it holds up a shared thread. */
  mayMove?: boolean
  /** The tick starts only when the scene's `fetch` calls have ended. */
  awaitsFetches?: boolean
}

export interface TickOutput {
  /** The ADR-117 messages of whole ticks. */
  pushed: Uint8Array[]
  /** Grow-only sets whose latest value describes something still in progress, which late readers must get too. */
  retained?: { entity: number; componentId: number }[]
  sent?: Sent[]
  logs?: LogLine[]
  droppedLogs?: number
  /** `onUpdate` is waiting for something that comes in a later tick. */
  isBlocked?: boolean
  /** The scene has not taken its inbox, so it needs no more for now. */
  hasInbox?: boolean
  /** The scene has yet to get the answer to a `fetch`. */
  isFetching?: boolean
  /** The outcomes of calls to the scene's exports. */
  returns?: { id: number; value?: unknown; error?: string }[]
  stopped?: string
  /** How long the scene's own code ran. */
  busyMs?: number
  timings?: TimingsAnswer
}

/** Why a scene stopped whose start held up a thread that others share. The kernel starts it again on one of its own. */
export const SLOW_START = 'its start held up the other scenes of its thread'

/** Runs a scene from one load or reload until it ends. The kernel waits for each call before it makes the next. */
export interface Runner {
  /** Evaluates the bundle and calls `onStart`. What it pushes comes with the first tick. */
  start(): Promise<TickOutput>
  tick(input: TickInput): Promise<TickOutput>
  /** Calls a function that the scene exports, between ticks. What it pushes comes with the next tick. */
  call(id: number, name: string, args: unknown[]): Promise<TickOutput>
  /** The time of the thread on which the scene's code runs, while other work has to share that. */
  readonly thread?: Budget
  close(): void
}
