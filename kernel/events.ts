import type { ErrorCode } from '../scenes/contract/errors.js'
import type { SceneInfo } from '../scenes/contract/scene-info.js'
import type { Grant } from '../scenes/library/requester/types.js'

export interface SceneStatus extends SceneInfo {
  /** A `stopped` scene keeps its name and its last state until it is reloaded or unloaded. */
  readonly status: 'running' | 'stopped' | 'unloaded'
  /** Why the scene was stopped. */
  readonly reason: string | undefined
  readonly ticks: number
  /** How long the scene's own code ran in its latest tick. */
  readonly tickMs: number
  /** How many of the scene's CRDT messages were dropped as invalid. */
  readonly faults: number
  /** Where the scene's code runs. Absent for the avatar scene, which has none. */
  readonly sandbox?: 'process' | 'wasm' | 'trusted'
  /** Present for a `running` scene that sleeps, and so has no code loaded. */
  readonly isAsleep?: true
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
  /** Unique among one requester's pairings. 0 for a request that was refused before it reached an owner. */
  id: number
  owner: string
  /** The event is repeated with `live` whenever the grant changes. */
  status: 'live' | 'stale' | 'closed' | 'refused'
  /** Present when `status` is `live`. */
  grant?: Grant & { readonly components: readonly string[] }
  /** Present when `status` is `refused`, or is `closed` without the requester having asked for that. */
  error?: { code: ErrorCode; message: string }
}

export interface RefusedWriteEvent {
  requester: string
  owner: string
  /** 0, with no `component`, when a whole batch of writes was refused. */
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
