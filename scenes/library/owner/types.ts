import type { Entity } from '@dcl/ecs'
import type { Component, Unsubscribe } from '../../../crdt/mirror/types.js'
import type { AccessMode } from '../requester/types.js'

/** Another scene's request, already narrowed to what the share offers. */
export interface EntitiesRequest {
  /** The requester's name. */
  scene: string
  /** The wallet, if the requester is a scene in a player's explorer. Its name is then `@` and that wallet. */
  player?: string
  from: number
  to: number
  componentIds: number[]
  mode: AccessMode
}

type Value<C extends Component> = ReturnType<C['schema']['create']>

export interface ForeignWrite<C extends Component = Component> {
  /** The writer's name. */
  scene: string
  /** The wallet, if the writer is a scene in a player's explorer. */
  player?: string
  entity: Entity
  component: C
  /** `undefined` when the writer deletes the component. */
  value: Value<C> | undefined
}

export interface ShareOptions<W extends Component = Component> {
  components: readonly Component[]
  /** An inclusive range of entity numbers. Default: all. */
  from?: number
  to?: number
  /** Shares an entity only while it has all of these. */
  having?: readonly Component[]
  /** The members of `components` that a requester may change. */
  writable?: readonly W[]
  /** The names of the scenes that may ask. Default: all scenes. Players' explorers may ask only if `'@players'` is listed. */
  with?: readonly string[]
  /** The permissions of `scene.json`'s roles that a player needs for writing, and for each channel. */
  needs?: { write?: string; channels?: Readonly<Record<string, string>> }
  /** The message channels that a requester gets with this share. */
  channels?: readonly string[]
  /** The names of the texts that a requester gets with this share. `sharedText` of `scenelink/scene/text` opens one. */
  texts?: readonly string[]
  /** Returns the request, narrowed or not, or a denial. It cannot widen the request. */
  onRequest?(request: EntitiesRequest): Partial<EntitiesRequest> | { deny: string }
  /** Returns the value to apply, as it is or clamped, or `null` to drop the write. */
  guard?(write: ForeignWrite<W>): Value<W> | undefined | null
}

export interface Share {
  /** Ends one scene's or player's grant and refuses it from now on. Without a name, withdraws the whole share. */
  revoke(scene?: string): void
  /** The name of the scene that has taken ownership of an entity, or `null`. */
  holderOf(entity: Entity): string | null
  /** Takes an entity back from its holder, who is told. */
  reclaim(entity: Entity): void
  /** `holder` is `null` when the entity is back with this scene. */
  onOwnership(callback: (entity: Entity, holder: string | null) => void): Unsubscribe
  /** Sends JSON to every scene that mirrors this share now, or to one of them. A wallet stands for that player's. */
  send(channel: string, value?: unknown, scene?: string): void
  onMessage<T = unknown>(channel: string, callback: (value: T, scene: string, player?: string) => void): Unsubscribe
  onMessage<T = unknown>(channel: string, callback: (value: T, scene: string) => void): Unsubscribe
}
