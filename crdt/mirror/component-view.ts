import { ABSENT } from '../arena.js'
import { decode, decodeAt, withDefaults } from '../codec.js'
import { formatEntity } from '../entity.js'
import type { OnMessageError } from '../framing.js'
import type { Cell } from '../state.js'
import { decodeTransform, TRANSFORM_ID } from '../transform.js'
import { Listeners, type OnError } from './listeners.js'
import type { PendingWrites } from './pending-writes.js'
import type { Replica } from './replica.js'
import { type Component, GROW_ONLY, type Unsubscribe } from './types.js'

/** The result of reading an absent component, since `null` and `undefined` can be real values. */
export const NOTHING = Symbol('nothing')

type Callback = (...args: never[]) => void

interface Engine {
  readonly host: { name(): string; readonly onError: OnError; readonly onMessageError: OnMessageError }
  readonly replica: Replica
  readonly pendingWrites: PendingWrites
  readonly isPlain: boolean
  bytesOf(entity: number, componentId: number): Uint8Array | undefined
  setOf(entity: number, componentId: number): readonly Uint8Array[]
  checkWrite(entity: number, component: Component): void
}

/** One component of a mirror. It decodes on each read, which is cheaper than keeping decoded values up to date. */
export class ComponentView {
  readonly componentId: number
  private readonly isSet: boolean
  private readonly ofAll: Listeners<[number, unknown]>
  private readonly ofEntity = new Map<number, Listeners<[unknown]>>()

  constructor(
    private readonly engine: Engine,
    private readonly component: Component,
  ) {
    this.componentId = component.componentId
    this.isSet = component.componentType === GROW_ONLY
    this.ofAll = new Listeners(engine.host.onError)
  }

  has(entity: number): boolean {
    // A value that does not decode counts as absent. Only a Transform is known to be valid without decoding it.
    if (this.componentId === TRANSFORM_ID && this.engine.isPlain) return this.engine.replica.has(entity, TRANSFORM_ID)
    return this.read(entity) !== NOTHING
  }

  get(entity: number): unknown {
    const value = this.read(entity)
    if (value !== NOTHING) return value
    if (this.isSet) return new Set()
    const what = `${this.component.componentName} on entity ${formatEntity(entity)}`
    throw new Error(`The mirror of "${this.engine.host.name()}" has no ${what}. Use has() or getOrNull().`)
  }

  getOrNull(entity: number): unknown {
    const value = this.read(entity)
    return value === NOTHING ? null : value
  }

  onChange(target: number | Callback, callback?: Callback): Unsubscribe {
    this.engine.replica.tracksValues = true
    if (typeof target === 'function') return this.ofAll.add(target as () => void)

    const listeners = this.ofEntity.get(target) ?? new Listeners(this.engine.host.onError)
    this.ofEntity.set(target, listeners)
    const remove = listeners.add(callback as () => void)
    return () => {
      remove()
      if (this.ofEntity.get(target)?.size === 0) this.ofEntity.delete(target)
    }
  }

  getMutable(entity: number): unknown {
    this.engine.checkWrite(entity, this.component)
    const open = this.engine.pendingWrites.get(entity, this.componentId)?.open
    return open ? open.value : this.write(entity, this.get(entity))
  }

  createOrReplace(entity: number, value?: unknown): unknown {
    this.engine.checkWrite(entity, this.component)
    return this.write(entity, withDefaults(this.component.schema, value))
  }

  deleteFrom(entity: number): unknown {
    this.engine.checkWrite(entity, this.component)
    const last = this.getOrNull(entity)
    this.engine.pendingWrites.write(entity, this.componentId, {})
    return last
  }

  /** The decoded value, with the scene's own pending write applied, or `NOTHING`. */
  read(entity: number): unknown {
    const { engine, componentId } = this
    if (this.isSet) {
      const values = engine.setOf(entity, componentId).map((bytes) => this.decodeOrNothing(entity, bytes))
      const valid = values.filter((value) => value !== NOTHING)
      return valid.length > 0 ? new Set(valid) : NOTHING
    }
    if (!engine.isPlain) return this.decodeOrNothing(entity, engine.bytesOf(entity, componentId))
    const cell = engine.replica.cell(entity, componentId)
    return cell ? this.readCell(cell) : NOTHING
  }

  readCell(cell: Cell): unknown {
    if (this.isSet || !this.engine.isPlain) return this.read(cell.entity)
    if (cell.length === ABSENT) return NOTHING
    if (this.componentId === TRANSFORM_ID) return decodeTransform(cell.block, cell.offset)
    try {
      return decodeAt(this.component.schema, cell.block, cell.offset, cell.length)
    } catch (error) {
      return this.reportInvalid(cell.entity, error)
    }
  }

  /** Tells the listeners that an entity's value changed or went, or that `appended` joined its set. */
  announce(entity: number, appended?: Uint8Array): void {
    const own = this.ofEntity.get(entity)
    if (!own && this.ofAll.size === 0) return
    const value = appended ? this.decodeOrNothing(entity, appended) : this.isSet ? NOTHING : this.read(entity)
    if (appended && value === NOTHING) return
    own?.emit(value === NOTHING ? undefined : value)
    this.ofAll.emit(entity, value === NOTHING ? undefined : value)
  }

  /** Drops the listeners of a deleted entity, since its id never returns until the owner reloads. */
  release(entity: number): void {
    this.ofEntity.delete(entity)
  }

  private write(entity: number, value: unknown): unknown {
    this.engine.pendingWrites.write(entity, this.componentId, { open: { schema: this.component.schema, value } })
    return value
  }

  private decodeOrNothing(entity: number, bytes: Uint8Array | undefined): unknown {
    try {
      return bytes ? decode(this.component.schema, bytes) : NOTHING
    } catch (error) {
      return this.reportInvalid(entity, error)
    }
  }

  private reportInvalid(entity: number, error: unknown): typeof NOTHING {
    const what = `${this.component.componentName} of entity ${formatEntity(entity)}`
    this.engine.host.onMessageError(
      `${what} does not fit its schema: ${error instanceof Error ? error.message : error}`,
    )
    return NOTHING
  }
}
