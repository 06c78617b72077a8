import type { Store } from '../../../crdt/store/store.js'
import { type Scope, Subscription } from '../../../crdt/store/subscription.js'
import type { Clause } from '../../../proto/generated/scenelink/scene_communication.js'
import { filterOf } from '../clause.js'
import type { Pairing } from '../pairing.js'
import type { OpenShare } from './shares.js'

/** What one share gives one requester. A decision is `open` until the owner has answered. */
export type Decision =
  | { state: 'open'; clause: Clause; questionId?: number }
  | { state: 'granted'; clause: Clause }
  | { state: 'denied'; reason: string }

export interface Granted {
  readonly share: OpenShare
  readonly clause: Clause
}

/** The ids by which the owner's library knows these shares. A share from `scene.json` has none. */
export function shareIdsOf(granted: readonly Granted[]): number[] {
  return granted.flatMap(({ share }) => share.id ?? [])
}

/** The owner's side of one pairing: what each share gives it, and its subscription to the store. */
export class Grant {
  readonly decisions = new Map<OpenShare, Decision>()
  /** The shares that grant something. The one at index n is selection n of the subscription's filter. */
  granted: readonly Granted[] = []
  private subscription: Subscription | undefined

  constructor(
    readonly pairing: Pairing,
    private readonly store: Store,
    /** For a player: the entities that are shown to them. */
    private readonly scope: Scope | undefined,
  ) {}

  /** Sets what the requester may read and write. The requester is notified only if that has changed. */
  update(granted: readonly Granted[]): void {
    const isSame =
      granted.length === this.granted.length && granted.every((it, at) => it.clause === this.granted[at]?.clause)
    if (isSame) return
    const clauses = granted.map(({ clause }) => clause)
    const filter = filterOf(clauses)
    this.granted = granted
    this.subscription ??= new Subscription(this.store, filter, undefined, this.scope)
    this.subscription.filter = filter
    this.pairing.open(clauses, this.subscription)
  }

  /** The parts of the grant that let the requester write this component of a live entity now, or any component. */
  writable(entity: number, componentId?: number): Granted[] {
    const { store, subscription } = this
    const isThere = store.isAlive(entity) && (this.scope?.includes(entity) ?? true)
    const selections = subscription && isThere ? subscription.filter.ofEntity(store, entity) : 0
    const lists = (ids: number[]): boolean => (componentId === undefined ? ids.length > 0 : ids.includes(componentId))
    return this.granted.filter(({ clause }, index) => selections & (1 << index) && lists(clause.writableIds))
  }

  sharesWith(channel: string): number[] {
    return shareIdsOf(this.granted.filter(({ clause }) => clause.channels.includes(channel)))
  }
}
