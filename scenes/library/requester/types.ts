import type { Component, ForeignEntity, MirrorComponent, Readings, Unsubscribe } from '../../../crdt/mirror/types.js'
import type { Vector } from '../../../crdt/transform.js'
import type { ScenelinkError } from '../../contract/errors.js'

export type AccessMode = 'read' | 'write'
export type MirrorStatus = 'live' | 'stale' | 'closed'

/** Indexed by `EntityAccessMode`. Importing that generated enum would put all its codecs into a scene's bundle. */
export const ACCESS_MODES = ['read', 'write'] as const satisfies AccessMode[]

export interface RequestOptions {
  /** The owner's name or id. */
  scene: string | number
  /** An inclusive range of entity numbers. Default: all. */
  from?: number
  to?: number
  /** The components to mirror. Default: all that are shared. With `[]`, the mirror is for messages alone. */
  components?: readonly Component[]
  /** Default: `'read'`. An owner may answer `'write'` with a read-only grant. */
  mode?: AccessMode
  /** A Transform change within this many metres and radians waits until changes add up or the entity comes to rest. */
  threshold?: { position?: number; rotation?: number }
  /** At most this many updates a second. */
  maxRate?: number
  /** How long to wait for a share that matches, in kernel time. Default: 10,000. */
  timeoutMs?: number
  /** For a scene that runs in an explorer: the players' port of the owner's kernel, such as `wss://play.example.org`. */
  kernel?: string
}

export interface Grant {
  readonly from: number
  readonly to: number
  readonly componentIds: readonly number[]
  readonly mode: AccessMode
}

/** A part of another scene, kept up to date before each of this scene's ticks. */
export interface Mirror {
  /** The owner's name. */
  readonly scene: string
  readonly grant: Grant
  /** `'stale'` while the owner is away: the mirror keeps its last state, and pairs again by itself. */
  readonly status: MirrorStatus
  /** Why the mirror is closed, unless `close()` did it. */
  readonly error: ScenelinkError | undefined
  /** The corner of the owner's base parcel, in world metres. */
  readonly origin: Readonly<Vector>

  getEntitiesWith<C extends [Component, ...Component[]]>(...components: C): Iterable<[ForeignEntity, ...Readings<C>]>
  getComponent<C extends Component>(component: C): MirrorComponent<C>
  /** An entity's place in the world, through its parents. A parent outside the grant counts as the owner's root. */
  worldPosition(entity: ForeignEntity): Vector

  /** Also fires, at once, for each entity that is already there. */
  onEnter(callback: (entity: ForeignEntity) => void): Unsubscribe
  /** The entity's last values can still be read inside the callback. */
  onLeave(callback: (entity: ForeignEntity) => void): Unsubscribe
  onStatus(callback: (status: MirrorStatus) => void): Unsubscribe
  /** Calls back when the mirror has fallen so far behind that it missed some values of grow-only components. */
  onMissedEvents(callback: () => void): Unsubscribe
  /** Runs on each tick, after the mirror is fed and before the engine's own systems. */
  addSystem(system: (dt: number) => void): Unsubscribe

  /** Asks to be the entity's only foreign writer. Resolves to whether that was given. A later taker wins. */
  takeOwnership(entity: ForeignEntity): Promise<boolean>
  releaseOwnership(entity: ForeignEntity): void
  onOwnership(callback: (entity: ForeignEntity, held: boolean) => void): Unsubscribe

  /** Sends JSON to the owner. Resolves to true once the owner has it, or to false if it never will. */
  send(channel: string, value?: unknown): Promise<boolean>
  onMessage<T = unknown>(channel: string, callback: (value: T) => void): Unsubscribe

  /** Ends the subscription. Every entity leaves. Writes and messages made before it still go out. */
  close(): void
}
