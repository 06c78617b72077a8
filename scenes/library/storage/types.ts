import type { Entity } from '@dcl/ecs'
import type { Component } from '../../../crdt/mirror/types.js'

export interface ListOptions {
  /** Only the keys that start with this. */
  prefix?: string
  /** How many to skip. Default: 0. */
  offset?: number
  /** Default: 100. At most 1,000. */
  limit?: number
}

/** JSON values by key. A failure rejects with a `ScenelinkError` or a `StorageFailure`, and never looks like a missing key. */
export interface Values {
  /** `undefined` if the key has no value. */
  get<T = unknown>(key: string): Promise<T | undefined>
  /** Resolves when the value is saved. */
  set(key: string, value: unknown): Promise<void>
  /** Saves what `change` makes of the value, or of `undefined`, with no other write between. Resolves with the result. */
  update<T>(key: string, change: (value: T | undefined) => T): Promise<T>
  delete(key: string): Promise<void>
  /** In the order of the keys. */
  list<T = unknown>(options?: ListOptions): Promise<{ key: string; value: T }[]>
}

export interface SceneStorage extends Values {
  /** One player's values in this scene. */
  player(wallet: string | null): Values
}

/** A saved value that cannot be restored as it is, because its component has changed or is no longer kept. */
export interface OutdatedValue {
  entity: Entity
  /** The component's name, such as `demo::Note`. */
  component: string
  /** Read with the schema that it was saved with. Its bytes, if that schema was written by hand. */
  // biome-ignore lint/suspicious/noExplicitAny: only the author knows what the component used to be.
  value: any
}

export interface KeepOptions {
  /** What is saved of each kept entity. */
  components: readonly Component[]
  /** Returns the value for the component as it is now, or `null` to drop it. */
  migrate?(outdated: OutdatedValue): unknown
}

export interface KeptEntities {
  /** The entity for this key, which is made if there is none. It has the same id on every run. */
  entity(key: string): Entity
  /** Makes a kept entity without a key. Like the others, it is kept until `engine.removeEntity`. */
  add(): Entity
  /** Resolves when all that has changed up to this tick is saved. */
  saved(): Promise<void>
}
