import type { ErrorCode } from '../scenes/contract/errors.js'
import type { SceneInfo } from '../scenes/contract/scene-info.js'
import type { Grant } from '../scenes/library/requester/types.js'

export interface SceneStatus extends SceneInfo {
  /** A `stopped` scene keeps its name and its last state until it is reloaded or unloaded. */
  readonly status: 'running' | 'stopped' | 'unloaded'
  /** Why it was stopped. */
  readonly reason: string | undefined
  readonly ticks: number
  /** How long its own code ran in its latest tick. */
  readonly tickMs: number
  /** How many of its CRDT messages were dropped as bad. */
  readonly faults: number
}

export interface LogLine {
  /** `exception` is an error that the scene did not catch, and `warning` comes from scenelink. */
  level: 'log' | 'error' | 'exception' | 'warning'
  text: string
}

export interface LogEvent extends LogLine {
  scene: string
}

export interface PairingEvent {
  requester: string
  /** Tells one requester's pairings apart. 0 for a request that was refused on the spot. */
  id: number
  owner: string
  /** `live` comes again whenever the grant changes. */
  status: 'live' | 'stale' | 'closed' | 'refused'
  /** With `live`. */
  grant?: Grant & { readonly components: readonly string[] }
  /** With `refused`, and with a `closed` that the requester did not ask for. */
  error?: { code: ErrorCode; message: string }
}

export interface RefusedWriteEvent {
  requester: string
  owner: string
  /** 0, and no component, when a whole proposal was refused. */
  entity: number
  component: string | undefined
  reason: string
}

export type KernelEvents = {
  /** A scene was loaded, stopped or unloaded. */
  scene: SceneStatus
  log: LogEvent
  pairing: PairingEvent
  refusedWrite: RefusedWriteEvent
}
