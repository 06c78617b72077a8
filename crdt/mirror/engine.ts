import { formatEntity } from '../entity.js'
import type { OnMessageError } from '../framing.js'
import { ComponentView } from './component-view.js'
import { Listeners, type OnError } from './listeners.js'
import { PendingWrites } from './pending-writes.js'
import { Query } from './query.js'
import { type Changes, type Remains, Replica } from './replica.js'
import type { Component, ForeignEntity, MirrorComponent, Readings, Unsubscribe } from './types.js'

export interface MirrorHost {
  /** The owner's name, for messages. */
  name(): string
  readonly onError: OnError
  /** Called when the owner's bytes are malformed or do not fit their schema. */
  readonly onMessageError: OnMessageError
  /** Returns an error if this write is not allowed. A host without this method allows no writes. */
  refuseWrite?(entity: number, component: Component): Error | undefined
}

/** Another scene's entities, behind an API like that of `@dcl/ecs`. It keeps bytes, and decodes only what is read. */
export class MirrorEngine {
  readonly replica: Replica
  readonly pendingWrites: PendingWrites
  /** Called with each batch's changes, before other callbacks. Changed values need `replica.tracksValues` on. */
  readonly changeListeners: Listeners<[Changes]>
  private readonly views = new Map<number, ComponentView>()
  private readonly enterListeners: Listeners<[ForeignEntity]>
  private readonly leaveListeners: Listeners<[ForeignEntity]>
  /** The entity whose `onLeave` is running, and its last values, which the callback can still read. */
  private leaving: { entity: number; remains: Map<number, Remains> } | undefined
  /** Changes that are in the replica, but whose callbacks have yet to run. */
  private unannounced: Changes[] = []
  private isAnnouncing = false

  constructor(readonly host: MirrorHost) {
    this.replica = new Replica(host.onMessageError)
    this.pendingWrites = new PendingWrites(this.replica, host.onError)
    this.changeListeners = new Listeners(host.onError)
    this.enterListeners = new Listeners(host.onError)
    this.leaveListeners = new Listeners(host.onError)
  }

  /** Whether reads can go straight to the replica: no write is pending, and no `onLeave` is running. */
  get isPlain(): boolean {
    return this.leaving === undefined && this.pendingWrites.isEmpty
  }

  /** Applies a batch. Callbacks wait for `announce`, so that several mirrors can be brought up to date first. */
  feed(bytes: Uint8Array, { reset = false, settled = 0 }: { reset?: boolean; settled?: number } = {}): void {
    this.replica.feed(bytes, reset)
    if (reset) this.pendingWrites.discard()
    else this.pendingWrites.settle(settled)
    const changes = this.replica.takeChanges()
    if (!changes) return
    if (changes.left.size > 0) this.pendingWrites.discard(changes.left)
    this.unannounced.push(changes)
  }

  /** Runs the callbacks for the batches fed so far. An entity's first callback is `onEnter`, and its last `onLeave`. */
  announce(): void {
    if (this.isAnnouncing) return
    this.isAnnouncing = true
    for (let changes = this.unannounced.shift(); changes; changes = this.unannounced.shift()) this.announceOne(changes)
    this.isAnnouncing = false
  }

  getComponent<C extends Component>(component: C): MirrorComponent<C> {
    return this.viewOf(component) as unknown as MirrorComponent<C>
  }

  getEntitiesWith<C extends [Component, ...Component[]]>(...components: C): Iterable<[ForeignEntity, ...Readings<C>]> {
    const [first, ...others] = components.map((component) => this.viewOf(component))
    if (!first) throw new TypeError('getEntitiesWith() needs at least one component.')
    const cells = this.replica.columns.get(first.componentId)?.cells
    const query = new Query(cells, this.pendingWrites.additionsTo(first.componentId), first, others)
    return query as Iterable<[ForeignEntity, ...Readings<C>]>
  }

  onEnter(callback: (entity: ForeignEntity) => void): Unsubscribe {
    const present = this.replica.entities()
    // An entity whose entry is still to be announced would otherwise reach this callback twice.
    for (const { entered } of this.unannounced) for (const entity of entered) present.delete(entity)
    return this.enterListeners.add(
      callback,
      [...present].map((entity) => [entity as ForeignEntity]),
    )
  }

  onLeave(callback: (entity: ForeignEntity) => void): Unsubscribe {
    return this.leaveListeners.add(callback)
  }

  /** A value's bytes as the scene should see them: its own pending write if there is one, or else the owner's value. */
  bytesOf(entity: number, componentId: number): Uint8Array | undefined {
    if (this.leaving?.entity === entity) return this.leaving.remains.get(componentId)?.value
    const write = this.pendingWrites.get(entity, componentId)
    return write ? this.pendingWrites.bytesOf(write) : this.replica.value(entity, componentId)
  }

  setOf(entity: number, componentId: number): readonly Uint8Array[] {
    if (this.leaving?.entity === entity) return this.leaving.remains.get(componentId)?.set ?? []
    return this.replica.setOf(entity, componentId)
  }

  checkWrite(entity: number, component: Component): void {
    const { host } = this
    if (!host.refuseWrite) throw new Error(`This view of "${host.name()}" is read-only.`)
    const refusal = host.refuseWrite(entity, component)
    if (refusal) throw refusal
    if (!this.replica.contains(entity)) {
      throw new Error(
        `"${host.name()}" shares no entity ${formatEntity(entity)}. Only its live entities can be written.`,
      )
    }
  }

  private viewOf(component: Component): ComponentView {
    if (!component?.schema) throw new TypeError(`Expected a component definition, but got ${String(component)}.`)
    const view = this.views.get(component.componentId) ?? new ComponentView(this, component)
    this.views.set(component.componentId, view)
    return view
  }

  private announceOne(changes: Changes): void {
    const { entered, left } = changes
    this.changeListeners.emit(changes)

    // The changes count as unannounced again, so an `onEnter` added by a callback does not get an entity twice.
    this.unannounced.unshift(changes)
    if (left.size > 0) this.announceValues(changes, true)
    for (const [entity, remains] of left) {
      this.leaving = { entity, remains }
      this.leaveListeners.emit(entity as ForeignEntity)
    }
    this.leaving = undefined
    entered.reverse()
    for (let entity = entered.pop(); entity !== undefined; entity = entered.pop()) {
      this.enterListeners.emit(entity as ForeignEntity)
    }
    this.unannounced.shift()

    this.announceValues(changes, false)
    for (const entity of left.keys()) {
      if (!this.replica.isAlive(entity)) for (const view of this.views.values()) view.release(entity)
    }
  }

  /** Calls `onChange` either for the entities that leave, or for all others. */
  private announceValues({ left, changed, appended }: Changes, ofLeaving: boolean): void {
    for (const [componentId, entities] of changed) {
      const view = this.views.get(componentId)
      for (const entity of view ? entities : [])
        if (left.has(entity) === ofLeaving && !this.pendingWrites.get(entity, componentId)) view?.announce(entity)
    }
    for (const { entity, componentId, value } of appended)
      if (left.has(entity) === ofLeaving) this.views.get(componentId)?.announce(entity, value)
  }
}
