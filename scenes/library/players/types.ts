import type { Entity, InputAction, PointerEventType, RaycastHit } from '@dcl/ecs'
import type { Vector } from '../../../crdt/transform.js'

/** One thing that one player did. */
export interface PlayerInput {
  /** The player's wallet, in lower case. */
  readonly player: string
  /** `engine.RootEntity` for a key. */
  readonly entity: Entity
  /** For the pointer and for keys. */
  readonly button?: InputAction
  /** For a trigger area it is `PET_PROXIMITY_ENTER` or `PET_PROXIMITY_LEAVE`, with no `button`. */
  readonly state?: PointerEventType
  /** Where the player's client says that the pointer hit. */
  readonly hit?: RaycastHit
  /** The text of a `UiInput`, or the index chosen in a `UiDropdown`. */
  readonly value?: string | number
  /** For text: whether the player has pressed Enter. */
  readonly isSubmit?: boolean
}

type Action<Args> = (args: Args) => Promise<{ success: boolean }>

/** `~system/RestrictedActions` for one player. `success` says that the action is on its way to that player's client. */
export interface PlayerActions {
  movePlayerTo: Action<{ newRelativePosition: Vector; cameraTarget?: Vector; avatarTarget?: Vector; duration?: number }>
  teleportTo: Action<{ worldCoordinates: { x: number; y: number } }>
  changeRealm: Action<{ realm: string; message?: string }>
  triggerEmote: Action<{ predefinedEmote: string; mask?: number }>
  triggerSceneEmote: Action<{ src: string; loop?: boolean; mask?: number }>
  stopEmote(args?: object): Promise<{ success: boolean }>
  openExternalUrl: Action<{ url: string }>
  openNftDialog: Action<{ urn: string }>
  openExplorerUi: Action<object>
  copyToClipboard: Action<{ text: string }>
}
