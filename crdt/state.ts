import { ABSENT, Arena, type Block, blockOf, type Span } from './arena.js'
import { compareValues, copyOf } from './bytes.js'
import { decodeAt, type Schema } from './codec.js'
import { entityId, LAST_NUMBER, numberOf, versionOf } from './entity.js'
import { APPEND, DELETE_COMPONENT, DELETE_ENTITY, FORGET, MessageReader, type OnMessageError, PUT } from './framing.js'
import { NumberMap } from './number-map.js'
import { NumberTable } from './number-table.js'
import { decodeTransform, TRANSFORM_ID } from './transform.js'

/** The most values that an append set keeps, as in the SDK's own grow-only components. */
const SET_LIMIT = 100

/** About what a cell costs in memory beside its value. */
export const CELL_BYTES = 160

/** The timestamp of a cell that has seen neither a put nor a delete. */
export const UNWRITTEN = -1

/** One component of one entity: a value, a tombstone, or a placeholder for an append set in `Column.sets`. */
export interface Cell extends Span {
  readonly entity: number
  timestamp: number
}

/** One component of every entity, by entity number. */
export interface Column<C extends Cell> {
  readonly componentId: number
  readonly cells: NumberMap<C>
  readonly sets: Map<number, Uint8Array[]>
}

// The stages of an entity number, in order: unused (0), version 0 born (1), version 0 dead (2), version 1 born (3), …
const birthOf = (entity: number): number => versionOf(entity) * 2 + 1
const deathOf = (entity: number): number => birthOf(entity) + 1
const isBirth = (stage: number): boolean => stage % 2 === 1

/**
 * The CRDT rules of ADR-117, shared by stores and mirrors. An entity number has at most one live version: a delete ends
 * every version up to its own, and any message for a later version ends the earlier ones, in any order.
 */
export abstract class CrdtState<C extends Cell> {
  readonly columns = new Map<number, Column<C>>()
  readonly arena = new Arena()
  /** How many entities have been written to and not deleted. */
  entityCount = 0
  protected cellCount = 0
  protected setBytes = 0
  /** For each entity number, the highest stage (`birthOf` or `deathOf`) seen in any message. */
  private readonly stages = new NumberTable()

  protected abstract createCell(entity: number, componentId: number): C
  /** Called before a cell gets a new value, or loses it (`present` is false). */
  protected abstract willChange(column: Column<C>, cell: C, present: boolean): void
  protected abstract willAppend(column: Column<C>, cell: C, value: Uint8Array): void
  /** Called before a cell is removed with no tombstone left. */
  protected abstract willDrop(column: Column<C>, cell: C): void
  protected didDie(_number: number): void {}

  get bytes(): number {
    return this.arena.liveBytes + this.setBytes + this.cellCount * CELL_BYTES
  }

  isAlive(entity: number): boolean {
    return this.stages.get(numberOf(entity)) === birthOf(entity)
  }

  /** Whether this id has been deleted, as opposed to alive or not yet written to. */
  isDeleted(entity: number): boolean {
    return this.stages.get(numberOf(entity)) > birthOf(entity)
  }

  /** The latest deleted id of a number, of which some version has been deleted. */
  lastDeleted(number: number): number {
    return entityId(number, (this.stages.get(number) >> 1) - 1)
  }

  cell(entity: number, componentId: number): C | undefined {
    const cell = this.columns.get(componentId)?.cells.get(numberOf(entity))
    return cell?.entity === entity ? cell : undefined
  }

  /** Whether the entity has a value of this component, or a set of them. */
  has(entity: number, componentId: number): boolean {
    const cell = this.cell(entity, componentId)
    return cell !== undefined && (cell.length !== ABSENT || this.setOf(entity, componentId).length > 0)
  }

  /** A copy of a last-writer-wins value. */
  value(entity: number, componentId: number): Uint8Array | undefined {
    const cell = this.cell(entity, componentId)
    return cell && cell.length !== ABSENT ? copyOf(cell.block, cell.offset, cell.length) : undefined
  }

  read<T>(entity: number, { componentId, schema }: { componentId: number; schema: Schema<T> }): T | undefined {
    const cell = this.cell(entity, componentId)
    if (!cell || cell.length === ABSENT) return undefined
    if (componentId === TRANSFORM_ID) return decodeTransform(cell.block, cell.offset) as T
    return decodeAt(schema, cell.block, cell.offset, cell.length)
  }

  /** Like `read`, but a value that does not decode reads as absent. A scene's own bytes are unchecked. */
  tryRead<T>(entity: number, component: { componentId: number; schema: Schema<T> }): T | undefined {
    try {
      return this.read(entity, component)
    } catch {
      return undefined
    }
  }

  /** The values of a grow-only component of an entity, oldest first. */
  setOf(entity: number, componentId: number): readonly Uint8Array[] {
    return (this.isAlive(entity) && this.columns.get(componentId)?.sets.get(numberOf(entity))) || []
  }

  nextTimestamp(entity: number, componentId: number): number {
    return Math.max(0, this.cell(entity, componentId)?.timestamp ?? 0) + 1
  }

  *entitiesWith(componentId: number): Iterable<number> {
    for (const { entity } of this.columns.get(componentId)?.cells.values() ?? []) {
      if (this.has(entity, componentId)) yield entity
    }
  }

  *cells(): Iterable<C> {
    for (const column of this.columns.values()) yield* column.cells.values()
  }

  /** Removes a cell and leaves no tombstone, so that the same value can be applied again. */
  forget(entity: number, componentId: number): void {
    const column = this.columns.get(componentId)
    if (column && this.cell(entity, componentId)) this.drop(column, numberOf(entity))
  }

  /** Applies a buffer of messages. Values are not copied out of `bytes`, so the caller must never change it again. */
  protected apply(
    bytes: Uint8Array,
    onMessageError: OnMessageError,
    admits?: (message: MessageReader) => boolean,
  ): void {
    const message = new MessageReader(bytes, onMessageError)
    const block = blockOf(message.memory)
    let column: Column<C> | undefined
    while (message.next()) {
      if (admits && !admits(message)) continue
      const { type, entity, componentId } = message
      if (type === DELETE_ENTITY) this.advanceStage(numberOf(entity), deathOf(entity))
      else if (type === FORGET) this.forget(entity, componentId)
      else {
        if (column?.componentId !== componentId) column = this.columnFor(componentId)
        const known = column.cells.get(entity & LAST_NUMBER)
        const cell = known?.entity === entity ? known : this.addCell(column, entity)
        if (!cell) continue
        if (type === APPEND) this.append(column, cell, message.value())
        else this.write(column, cell, message, block)
      }
    }
    if (this.arena.isWasteful(this.cellCount)) this.arena.compact(this.cells(), this.cellCount)
  }

  private drop(column: Column<C>, number: number): void {
    const cell = column.cells.get(number)
    if (!cell) return
    this.willDrop(column, cell)
    this.arena.release(cell)
    this.cellCount--
    for (const value of column.sets.get(number) ?? []) this.setBytes -= value.length
    column.cells.delete(number)
    column.sets.delete(number)
  }

  /** Empties the state, and also forgets which entities were deleted. */
  protected clear(): void {
    for (const column of this.columns.values()) {
      for (const { entity } of column.cells.values()) this.drop(column, numberOf(entity))
    }
    this.stages.clear()
    this.entityCount = 0
  }

  private columnFor(componentId: number): Column<C> {
    const column = this.columns.get(componentId) ?? { componentId, cells: new NumberMap(), sets: new Map() }
    this.columns.set(componentId, column)
    return column
  }

  /** Returns no cell if the entity has been deleted. */
  private addCell(column: Column<C>, entity: number): C | undefined {
    this.advanceStage(numberOf(entity), birthOf(entity))
    if (!this.isAlive(entity)) return undefined
    const cell = this.createCell(entity, column.componentId)
    column.cells.set(numberOf(entity), cell)
    this.cellCount++
    return cell
  }

  private advanceStage(number: number, stage: number): void {
    const current = this.stages.get(number)
    if (stage <= current) return
    if (isBirth(current)) {
      for (const column of this.columns.values()) this.drop(column, number)
      this.didDie(number)
      this.entityCount--
    }
    if (isBirth(stage)) this.entityCount++
    this.stages.set(number, stage)
  }

  private write(column: Column<C>, cell: C, message: MessageReader, block: Block): void {
    const { timestamp } = message
    if (timestamp <= cell.timestamp && !this.winsTie(cell, message)) return
    const present = message.type === PUT
    this.willChange(column, cell, present)
    cell.timestamp = timestamp
    if (present) this.arena.write(cell, block, message.valueStart, message.valueLength)
    else this.arena.release(cell)
  }

  private winsTie(cell: C, message: MessageReader): boolean {
    if (message.timestamp !== cell.timestamp || message.type === DELETE_COMPONENT) return false
    return compareValues(message.value(), this.value(cell.entity, message.componentId)) > 0
  }

  /** Adds a value to a set. Duplicates are kept, as in the SDK's engine. */
  private append(column: Column<C>, cell: C, value: Uint8Array): void {
    this.willAppend(column, cell, value)
    const set = column.sets.get(numberOf(cell.entity)) ?? []
    column.sets.set(numberOf(cell.entity), set)
    set.push(value)
    this.setBytes += value.length
    if (set.length > SET_LIMIT) this.setBytes -= set.shift()?.length ?? 0
  }
}
