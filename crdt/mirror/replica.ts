import { ABSENT, NO_BLOCK } from '../arena.js'
import type { OnMessageError } from '../framing.js'
import { type Cell, type Column, CrdtState, UNWRITTEN } from '../state.js'

/** The last value, or set of values, that an entity had for a component before losing it. */
export interface Remains {
  readonly value: Uint8Array | undefined
  readonly set: readonly Uint8Array[]
}

/** The net effect of the messages that a replica has applied since the last `takeChanges`. */
export interface Changes {
  readonly entered: number[]
  /** For each entity that is gone, its last values by component. */
  readonly left: Map<number, Map<number, Remains>>
  /** For each component, the entities whose value changed or was deleted. Filled only while `tracksValues` is on. */
  readonly changed: Map<number, Set<number>>
  readonly appended: { entity: number; componentId: number; value: Uint8Array }[]
}

interface Notes extends Changes {
  /** The entities that gained or lost a component, and whether each was in the replica before that. */
  readonly wasHere: Map<number, boolean>
}

/** A reader's copy of a store, as bytes. An entity counts as present for as long as it has a component. */
export class Replica extends CrdtState<Cell> {
  tracksValues = false
  private noted: Notes | undefined

  constructor(private readonly onMessageError: OnMessageError) {
    super()
  }

  feed(bytes: Uint8Array, reset = false): void {
    if (reset) this.clear()
    this.apply(bytes, this.onMessageError)
  }

  takeChanges(): Changes | undefined {
    if (!this.noted) return undefined
    const { wasHere: presence, ...changes } = this.noted
    for (const [entity, wasHere] of presence) {
      const isHere = this.contains(entity)
      if (isHere && !wasHere) changes.entered.push(entity)
      if (isHere || !wasHere) changes.left.delete(entity)
    }
    this.noted = undefined
    return changes
  }

  noteChange(entity: number, componentId: number): void {
    if (!this.tracksValues) return
    const { changed } = this.notes
    changed.set(componentId, (changed.get(componentId) ?? new Set<number>()).add(entity))
  }

  contains(entity: number): boolean {
    for (const componentId of this.columns.keys()) if (this.has(entity, componentId)) return true
    return false
  }

  entities(): Set<number> {
    const entities = new Set<number>()
    for (const componentId of this.columns.keys()) {
      for (const entity of this.entitiesWith(componentId)) entities.add(entity)
    }
    return entities
  }

  protected createCell(entity: number): Cell {
    return { entity, timestamp: UNWRITTEN, block: NO_BLOCK, offset: 0, length: ABSENT }
  }

  protected willChange(column: Column<Cell>, cell: Cell, present: boolean): void {
    if (!present) {
      this.willLose(cell.entity, column.componentId)
      return
    }
    if (cell.length === ABSENT) this.notePresence(cell.entity)
    if (this.tracksValues) this.noteChange(cell.entity, column.componentId)
  }

  protected willAppend({ componentId }: Column<Cell>, { entity }: Cell, value: Uint8Array): void {
    this.notePresence(entity)
    if (this.tracksValues) this.notes.appended.push({ entity, componentId, value })
  }

  protected willDrop({ componentId }: Column<Cell>, { entity }: Cell): void {
    this.willLose(entity, componentId)
  }

  private willLose(entity: number, componentId: number): void {
    if (!this.has(entity, componentId)) return
    this.notePresence(entity)
    this.noteChange(entity, componentId)
    const { left } = this.notes
    const remains = { value: this.value(entity, componentId), set: this.setOf(entity, componentId) }
    left.set(entity, (left.get(entity) ?? new Map<number, Remains>()).set(componentId, remains))
  }

  private notePresence(entity: number): void {
    const { wasHere } = this.notes
    if (!wasHere.has(entity)) wasHere.set(entity, this.contains(entity))
  }

  private get notes(): Notes {
    this.noted ??= { entered: [], left: new Map(), changed: new Map(), appended: [], wasHere: new Map() }
    return this.noted
  }
}
