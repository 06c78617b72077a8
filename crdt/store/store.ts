import { ABSENT, NO_BLOCK } from '../arena.js'
import { formatEntity } from '../entity.js'
import { FORGET, type MessageReader, type OnMessageError } from '../framing.js'
import { CELL_BYTES, type Cell, type Column, CrdtState, UNWRITTEN } from '../state.js'
import { AppendLog } from './append-log.js'
import { type Change, ChangeList } from './change-list.js'

export interface StoreLimits {
  valueBytes: number
  components: number
  appendLogEntries: number
  appendLogBytes: number
}

export interface StoreCell extends Cell, Change<StoreCell> {
  readonly componentId: number
  writer: number
  /** The latest commit at which a writer other than the present one changed the cell. */
  otherWriterAt: number
  /** The commit of the first write. A reader whose cursor is older is not even told to forget the cell. */
  readonly createdAt: number
  /** The commit since which the entity has had this component without a break. */
  presentSince: number
  /** The latest appended value, while it describes something ongoing, such as a looping emote. New readers get it. */
  retained: Uint8Array | undefined
}

/** The latest deletion of an entity with this number. */
interface Death extends Change<Death> {
  readonly number: number
  writer: number
}

export interface CommitOptions {
  /** The source of the messages. A subscription with the same `self` is not sent them back. */
  writer: number
  onMessageError: OnMessageError
}

/** One scene's CRDT state as bytes, with lists of changes by commit, from which subscriptions read what is new. */
export class Store extends CrdtState<StoreCell> {
  /** The number of the latest commit that changed something. A subscription's cursor is such a number. */
  head = 0
  readonly changes = new ChangeList<StoreCell>()
  readonly deaths = new ChangeList<Death>()
  readonly log: AppendLog
  private readonly deathByNumber = new Map<number, Death>()
  private readonly extraKinds = new Set<number>()
  /** The number of the commit that is being applied, and its writer. */
  private pending = 0
  private writer = 0

  constructor(private readonly limits: StoreLimits) {
    super()
    this.log = new AppendLog(limits)
  }

  /** Applies buffers of messages. No pull can come between them, so a reader sees all of them or none. */
  commit(buffers: readonly Uint8Array[], { writer, onMessageError }: CommitOptions): void {
    this.pending = this.head + 1
    this.writer = writer
    const admits = (message: MessageReader): boolean => {
      const reason = this.errorOf(message)
      if (reason !== undefined) onMessageError(reason)
      return reason === undefined
    }
    for (const buffer of buffers) this.apply(buffer, onMessageError, admits)
  }

  bytesOf(entity: number, componentId: number): number {
    const cell = this.cell(entity, componentId)
    if (!cell) return 0
    return this.setOf(entity, componentId).reduce(
      (sum, { length }) => sum + length,
      CELL_BYTES + Math.max(0, cell.length),
    )
  }

  /** Exempts a component id from the `components` limit, unless the store has that component already. */
  allowKind(componentId: number): void {
    if (!this.columns.has(componentId)) this.extraKinds.add(componentId)
  }

  /** Has a set's latest value sent to readers that subscribe later, until another value is appended. */
  retainLatest(entity: number, componentId: number): void {
    const cell = this.cell(entity, componentId)
    if (cell) cell.retained = this.setOf(entity, componentId).at(-1)
  }

  private errorOf({ type, entity, componentId, valueLength }: MessageReader): string | undefined {
    if (type === FORGET) return `a message has the unknown type ${type}`
    if (valueLength > this.limits.valueBytes) {
      const what = `component ${componentId} of entity ${formatEntity(entity)}`
      return `${what} has ${valueLength} bytes, and the limit "valueBytes" is ${this.limits.valueBytes}`
    }
    if (this.columns.size >= this.limits.components && this.isKindTooMany(componentId)) {
      return `component ${componentId} is one kind too many: the limit "components" is ${this.limits.components}`
    }
    return undefined
  }

  private isKindTooMany(componentId: number): boolean {
    const { columns, extraKinds } = this
    if (componentId === 0 || columns.has(componentId) || extraKinds.has(componentId)) return false
    return columns.size - [...extraKinds].filter((id) => columns.has(id)).length >= this.limits.components
  }

  protected createCell(entity: number, componentId: number): StoreCell {
    return {
      entity,
      componentId,
      timestamp: UNWRITTEN,
      block: NO_BLOCK,
      offset: 0,
      length: ABSENT,
      writer: this.writer,
      otherWriterAt: 0,
      createdAt: this.pending,
      presentSince: this.pending,
      retained: undefined,
      changedAt: 0,
      older: undefined,
      newer: undefined,
    }
  }

  protected willChange(_column: Column<StoreCell>, cell: StoreCell): void {
    if (cell.length === ABSENT) cell.presentSince = this.pending
    this.touch(cell)
  }

  protected willAppend({ componentId }: Column<StoreCell>, cell: StoreCell, value: Uint8Array): void {
    cell.retained = undefined
    this.touch(cell)
    this.log.add({ commit: this.pending, writer: this.writer, entity: cell.entity, componentId, value })
  }

  protected willDrop(_column: Column<StoreCell>, cell: StoreCell): void {
    this.changes.remove(cell)
  }

  protected override didDie(number: number): void {
    const death = this.deathByNumber.get(number) ?? {
      number,
      writer: 0,
      changedAt: 0,
      older: undefined,
      newer: undefined,
    }
    this.deathByNumber.set(number, death)
    death.writer = this.writer
    this.head = this.pending
    this.deaths.touch(death, this.pending)
  }

  private touch(cell: StoreCell): void {
    if (cell.writer !== this.writer) cell.otherWriterAt = cell.changedAt
    cell.writer = this.writer
    this.head = this.pending
    this.changes.touch(cell, this.pending)
  }
}
