import type { Refusal } from '../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import type { Item } from './owner/inbound-queue.js'
import type { Pairing } from './pairing.js'

/** One life of an owner as its requesters know it, whether it runs on this kernel or on another. */
export interface Owner {
  readonly info: SceneInfo
  attach(pairing: Pairing): void
  /** The pairing has ended. */
  detach(pairing: Pairing): void
  /** Takes what a live pairing sends. */
  take(pairing: Pairing, item: Item): void
  /** Lets go of every pairing, each of which then waits for the next owner of this name. */
  leave(): void
  nameOf(componentId: number): string
  /** Why this pairing has no grant yet. */
  refusalAtTimeout(pairing: Pairing): Refusal
}
