// What a scene finds in `~system/SceneCommunication`: the RPC service, and a direct path for each tick's CRDT bytes.
import type {
  KernelEvent,
  PullEventsResponse,
  PushEventsRequest,
  RequestEntitiesUpdatesRequest,
  RequestEntitiesUpdatesResponse,
  SceneEvent,
} from '../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import type { Role } from './players.js'
import type { TimingsContract } from './timings.js'

/** Component ids up to this one are core components, which renderers get. The rest are custom. */
export const LAST_CORE_COMPONENT = 2048

/** The name of the component that marks an entity copied by `mapEntities`. The kernel never shares such entities. */
export const MAPPED_NAME = 'scenelink::Mapped'

/** The global under which a scene that scenelink compiles finds the SDK's `pollEvents`, if it has that. */
export const SDK_POLL = '__scenelinkPoll'

export type ToScene = NonNullable<KernelEvent['event']>
export type FromScene = NonNullable<SceneEvent['event']>

export interface SceneCommunicationService {
  requestEntitiesUpdates(request: RequestEntitiesUpdatesRequest): Promise<RequestEntitiesUpdatesResponse>
  pullEvents(request: object): Promise<PullEventsResponse>
  pushEvents(request: PushEventsRequest): Promise<object>
}

export interface Feed {
  pairingId: number
  reset: boolean
  bytes: Uint8Array
  missedEvents: boolean
  /** The sequence of the mirror's latest proposal (a tick's writes) that the owner had processed in `bytes`. */
  settled: number
}

export interface Frame {
  /** Seconds since the scene's last tick. */
  dt: number
  hasEvents: boolean
  feeds: Feed[]
  /** The pairings whose owners have yet to take their earlier writes. Their mirrors keep new ones back for now. */
  congested?: number[]
  /** For a scene without the library, the one player whose input comes with this tick. */
  inputOf?: string
}

export interface TickHooks {
  /** Runs before `onUpdate`. */
  begin(frame: Frame): Promise<void>
  /** Runs when the scene has nothing more to run in this tick, even if `onUpdate` is still awaiting something. */
  end(): Promise<void>
}

/** The limits that the library checks itself, so that it can throw where the mistake is made. */
export interface LinkLimits {
  shares: number
  messageBytes: number
  pendingMessages: number
  // A kernel of the first release has none of the following.
  messageDepth?: number
  unheardBytes?: number
  mirrorBytes?: number
  decodedBytes?: number
  storedValueBytes?: number
  chatLength?: number
  textBytes?: number
  textEditsPerSecond?: number
}

export interface PlayersLink {
  /** The roles of the scene's `scene.json`. */
  readonly roles: readonly Role[]
  act(player: string, name: string, args?: object): Promise<{ success: boolean }>
  /** Has `~system/RestrictedActions` go to the player that this function returns, unless that is `null`. */
  aimActionsAt(player: () => string | null): void
}

export interface Link extends SceneCommunicationService {
  readonly scene: SceneInfo
  readonly limits: LinkLimits
  /** Absent in a kernel that has no players' port. */
  readonly players?: PlayersLink
  joinTick(hooks: TickHooks): void
  /** Adds ADR-117 messages to this tick. */
  push(bytes: Uint8Array): void
  /** Lets the kernel record the scene's timings. Absent in a kernel that reads no timings. */
  offerTimings?(contract: TimingsContract): void
  /** Whether the SDK's own entry point has updated its engine yet. Absent in a kernel of the first release. */
  hasSdkUpdated?(): boolean
  /** Logs an exception as the scene's own. */
  reportError(error: unknown): void
  warn(text: string): void
}
