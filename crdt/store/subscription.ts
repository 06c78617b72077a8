import { ABSENT } from '../arena.js'
import { numberOf } from '../entity.js'
import { MessageWriter } from '../framing.js'
import { UNWRITTEN } from '../state.js'
import type { Filter } from './filter.js'
import { KnownEntities } from './known-entities.js'
import type { Store, StoreCell } from './store.js'

/** The CRDT messages that are new to a reader. Readers may share `bytes`, so none may change them. */
export interface Batch {
  /** The batch is a full snapshot, so the reader must drop whatever it has of this scene. */
  readonly reset: boolean
  readonly bytes: Uint8Array
  /** Some appended values were evicted from the store's log before the reader pulled them. */
  readonly missedEvents: boolean
}

/** Narrows a subscription to some entities, by a rule that a filter cannot express. */
export interface Scope {
  /** The same for scopes that always include the same entities of one store. */
  readonly key: string
  includes(entity: number): boolean
  /** The entities that have entered or left the scope since a commit. */
  movedAfter(commit: number): Iterable<number>
}

interface Prepared {
  readonly bytes: Uint8Array
  readonly missedEvents: boolean
  /** The batch's changes to its reader's `KnownEntities`, as flat pairs of entity and selection mask. */
  readonly moves: readonly number[]
}

/** The batches made since each store's latest commit. Readers with the same filter and cursors share one. */
const prepared = new WeakMap<Store, { head: number; bytes: number; byFilter: Map<string, Map<string, Prepared>> }>()
/** The cache is emptied at this many times its store's size, or new filters on an idle scene would grow it for ever. */
const PREPARED_SHARE = 4
/** About what a cached batch costs in memory beside its content. */
const PREPARED_BYTES = 256
const LEAST_STORE_BYTES = 16 * 1024
/** Scratch space for the batch that is being made, shared by all subscriptions. */
const out = new MessageWriter()
const moves: number[] = []

/** One reader of a store: a filter and a cursor. A reader that is far behind gets latest values, not the history. */
export class Subscription {
  private cursor = 0
  private eventCursor: number
  private started = false
  private pulledFilter: Filter
  private readonly known = new KnownEntities()

  /** Values written by the source `self` are not sent back, except in the first batch, which is the whole state. */
  constructor(
    private readonly store: Store,
    /** The filter may be replaced. The next pull then sends what has entered it, and FORGET for what has left. */
    public filter: Filter,
    private readonly self?: number,
    private readonly scope?: Scope,
  ) {
    this.pulledFilter = filter
    this.eventCursor = store.head
  }

  get behind(): boolean {
    return !this.started || this.cursor < this.store.head || this.filter !== this.pulledFilter
  }

  pull(): Batch | undefined {
    if (!this.behind) return undefined
    const reset = !this.started
    const isOrdinary = this.self === undefined && this.filter === this.pulledFilter
    const { bytes, missedEvents } = isOrdinary ? this.prepareOnce() : this.prepare()

    this.started = true
    this.cursor = this.store.head
    this.eventCursor = this.store.head
    this.pulledFilter = this.filter
    return reset || missedEvents || bytes.length > 0 ? { reset, bytes, missedEvents } : undefined
  }

  /**
   * In place of `pull`, for a reader that is told which of its few entities have changed, and so need not walk every
   * change. It gets no appended values. `withdrawn` holds what has died or left, and `added` the rest.
   */
  pullOnly(entities: readonly number[]): { withdrawn: Uint8Array; added: Uint8Array } {
    const { store, known } = this
    for (const number of entities.map(numberOf).filter((it) => known.selectionsOf(it))) {
      const held = known.idOf(number)
      if (!store.isAlive(held)) {
        out.deleteEntity(held)
        known.set(held, 0)
      } else if (!this.selectionsOf(held)) {
        this.review(held)
      }
    }
    const withdrawn = out.take()
    for (const entity of entities) if (store.isAlive(entity)) this.review(entity)
    moves.length = 0
    this.cursor = store.head
    return { withdrawn, added: out.take() }
  }

  private prepareOnce(): Prepared {
    let cache = prepared.get(this.store)
    if (cache?.head !== this.store.head || cache.bytes > PREPARED_SHARE * (this.store.bytes + LEAST_STORE_BYTES)) {
      cache = { head: this.store.head, bytes: 0, byFilter: new Map() }
      prepared.set(this.store, cache)
    }
    // A filter's key can have kilobytes, so it is looked up by itself and not joined to the rest.
    const byKey = cache.byFilter.get(this.filter.key) ?? new Map<string, Prepared>()
    const key = `${this.cursor} ${this.eventCursor} ${this.scope?.key ?? ''}`
    const cached = byKey.get(key)
    if (cached) {
      const made = cached.moves
      for (let at = 0; at < made.length; at += 2) this.known.set(made[at] as number, made[at + 1] as number)
      return cached
    }
    const batch = this.prepare()
    cache.byFilter.set(this.filter.key, byKey.set(key, batch))
    cache.bytes += PREPARED_BYTES + this.filter.key.length + batch.bytes.length + 8 * batch.moves.length
    return batch
  }

  private prepare(): Prepared {
    this.writeDeaths()
    const first = this.store.changes.firstAfter(this.cursor)
    const unsure = this.entitiesToReview(first)
    for (const entity of unsure) this.review(entity)
    for (let cell = first; cell; cell = cell.newer) {
      const isVisible = this.known.selectionsOf(numberOf(cell.entity)) & this.filter.ofComponent(cell.componentId)
      if (isVisible && (unsure.size === 0 || !unsure.has(cell.entity))) this.writeValue(cell)
    }
    this.writeAppends()
    const missedEvents = this.store.log.lostAfter(this.eventCursor).some((id) => this.filter.ofComponent(id))
    return { bytes: out.take(), missedEvents, moves: moves.splice(0) }
  }

  private writeDeaths(): void {
    for (let death = this.store.deaths.firstAfter(this.cursor); death; death = death.newer) {
      if (!this.known.selectionsOf(death.number)) continue
      const entity = this.known.idOf(death.number)
      if (death.writer !== this.self) out.deleteEntity(entity)
      this.setKnown(entity, 0)
    }
  }

  /** The entities that may have moved into the filter, out of it, or between its selections. */
  private entitiesToReview(firstChange: StoreCell | undefined): Set<number> {
    const { filter, known } = this
    const isNewFilter = filter !== this.pulledFilter
    const entities = new Set(this.scope?.movedAfter(this.cursor))
    for (let cell = isNewFilter ? this.store.changes.firstAfter(0) : firstChange; cell; cell = cell.newer) {
      const number = numberOf(cell.entity)
      const isKnown = known.selectionsOf(number) !== 0
      if (!isKnown && !filter.spans(number)) continue
      const mayEnter = !isKnown && filter.ofComponent(cell.componentId)
      if (isNewFilter || mayEnter || filter.dependsOn(cell.componentId)) entities.add(cell.entity)
    }
    return entities
  }

  private review(entity: number): void {
    const before = this.known.selectionsOf(numberOf(entity))
    const now = this.selectionsOf(entity)
    if (!before && !now) return

    let isKnown = false
    for (const { componentId, cells } of this.store.columns.values()) {
      const cell = cells.get(numberOf(entity))
      if (!cell) continue
      const wasVisible = before & this.pulledFilter.ofComponent(componentId)
      if (now & this.filter.ofComponent(componentId)) {
        isKnown = true
        if (!wasVisible || cell.changedAt > this.cursor) this.writeValue(cell)
        if (!wasVisible && cell.retained && cell.changedAt <= this.eventCursor)
          out.append(entity, componentId, cell.retained)
      } else if (wasVisible && cell.createdAt <= this.cursor) {
        out.forget(entity, componentId)
      }
    }
    this.setKnown(entity, isKnown ? now : 0)
  }

  private writeValue({ entity, componentId, timestamp, block, offset, length, writer }: StoreCell): void {
    if ((writer === this.self && this.started) || timestamp === UNWRITTEN) return
    if (length === ABSENT) out.write(entity, componentId, timestamp, undefined)
    else out.putFrom(entity, componentId, timestamp, block, offset, length)
  }

  private writeAppends(): void {
    const { store, filter } = this
    for (const { commit, writer, entity, componentId, value } of store.log.after(this.eventCursor)) {
      if (writer === this.self || !store.isAlive(entity)) continue
      if (filter.ofComponent(componentId) & this.selectionsOf(entity, commit)) out.append(entity, componentId, value)
    }
  }

  private selectionsOf(entity: number, since?: number): number {
    return this.scope && !this.scope.includes(entity) ? 0 : this.filter.ofEntity(this.store, entity, since)
  }

  private setKnown(entity: number, selections: number): void {
    this.known.set(entity, selections)
    moves.push(entity, selections)
  }
}
