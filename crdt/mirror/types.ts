import type { Entity } from '@dcl/ecs'
import type { Schema } from '../codec.js'

/** An entity of another scene. It is a different type from `Entity`, so that the two cannot be mixed up. */
export type ForeignEntity = number & { readonly __foreignEntity: true }

/** The descriptive part of an `@dcl/ecs` component definition. Every SDK definition fits this type. */
export interface Component<T = unknown> {
  readonly componentId: number
  readonly componentName: string
  readonly componentType: number
  readonly schema: Schema<T>
}

/** The `componentType` of a grow-only value set. */
export const GROW_ONLY = 1

type Atom = string | number | boolean | bigint | null | undefined | Uint8Array

/** `T` with every `Entity` field retyped as `ForeignEntity`. */
export type Foreign<T> = T extends Entity ? ForeignEntity : T extends Atom ? T : { [K in keyof T]: Foreign<T[K]> }

export type Frozen<T> = T extends Atom ? T : { readonly [K in keyof T]: Frozen<T[K]> }

export type ValueOf<C extends Component> = Foreign<ReturnType<C['schema']['create']>>

type IsGrowOnly<C extends Component> = C['componentType'] extends typeof GROW_ONLY ? true : false

/** What reading a component gives: its value, or its set of values. */
export type Reading<C extends Component> =
  IsGrowOnly<C> extends true ? ReadonlySet<Frozen<ValueOf<C>>> : Frozen<ValueOf<C>>

export type Readings<C extends readonly Component[]> = { [K in keyof C]: Reading<C[K]> }

export type Unsubscribe = () => void

/** One component of a mirror. `Read` is the type that `get` returns, and `Value` the type that `onChange` reports. */
export interface ReadableComponent<Read, Value> {
  has(entity: ForeignEntity): boolean
  /** Throws if the entity has no such component. A missing grow-only component reads as an empty set. */
  get(entity: ForeignEntity): Read
  getOrNull(entity: ForeignEntity): Read | null
  /** Calls back with each new or appended value of one entity, and with `undefined` when the component is removed. */
  onChange(entity: ForeignEntity, callback: (value: Value | undefined) => void): Unsubscribe
  /** Calls back with the changes of every entity in the mirror. */
  onChange(callback: (entity: ForeignEntity, value: Value | undefined) => void): Unsubscribe
}

/** A write shows in the mirror at once, and the owner then confirms or corrects it. Throws without a write grant. */
export interface WritableComponent<T> extends ReadableComponent<Frozen<T>, Frozen<T>> {
  /** Returns an object whose changes are sent at the end of this tick. Call this again in each later tick. */
  getMutable(entity: ForeignEntity): T
  createOrReplace(entity: ForeignEntity, value?: Partial<T>): T
  deleteFrom(entity: ForeignEntity): T | null
}

export type MirrorComponent<C extends Component> =
  IsGrowOnly<C> extends true ? ReadableComponent<Reading<C>, Frozen<ValueOf<C>>> : WritableComponent<ValueOf<C>>
