// The one way into a scene's store for every write that does not come from the scene itself.
import { decode } from '../crdt/codec.js'
import { DecodedLedger } from '../crdt/decoded-ledger.js'
import { APPEND, DELETE_COMPONENT, DELETE_ENTITY, FORGET, MessageReader, MessageWriter } from '../crdt/framing.js'
import { GROW_ONLY } from '../crdt/mirror/types.js'
import { Ledger } from '../crdt/store/ledger.js'
import type { Store } from '../crdt/store/store.js'
import { isFiniteTransform, TRANSFORM_ID } from '../crdt/transform.js'
import { builtInComponent } from '../scenes/components.js'
import { LAST_CORE_COMPONENT } from '../scenes/contract/link.js'
import { playerBehind } from '../scenes/contract/players.js'
import { type Limits, limitMessage } from './limits.js'

/** Who is acting. The kernel assigns a principal, so no writer can claim another's. */
export interface Principal {
  readonly kind: 'kernel' | 'host' | 'scene' | 'renderer' | 'player'
  /** Unique among the principals of one kind. */
  readonly name: string
}

/** The name under which the host asks for mirrors. No scene can have it. */
export const HOST = '@host'

export function principalOf(requester: string): Principal {
  if (playerBehind(requester)) return { kind: 'player', name: requester }
  return { kind: requester === HOST ? 'host' : 'scene', name: requester }
}

// A store notes which of these wrote each value, so that no reader is sent its own writes.
export const SOURCE_SCENE = 1
export const SOURCE_KERNEL = 2
/** Each renderer connection is a source of its own, numbered from this one up. */
export const FIRST_RENDERER_SOURCE = 3

/** One put, append or component delete. */
export interface Write {
  readonly type: number
  readonly entity: number
  readonly componentId: number
  readonly timestamp: number
  /** Absent for a delete. */
  readonly value: Uint8Array | undefined
}

export interface RefusedWrite {
  readonly check: 'format' | 'rights' | 'schema' | 'kinds' | 'timestamp' | 'size'
  readonly reason: string
  /** Absent if the bytes could not be read as a write. */
  readonly write?: Write
}

/** A principal that is writing to one scene, with what the gate needs to know of its rights. */
export interface Writer {
  readonly principal: Principal
  /** Set for a writer that keeps its own CRDT, whose timestamps count. Any other's writes get a timestamp that wins. */
  readonly source?: number
  rightsError(write: Write): string | undefined
  /** A further check of rights, for a value that is known to fit its schema. */
  valueError?(write: Write): string | undefined
  onRefused(refused: RefusedWrite): void
  /** Takes each write that has passed, to amend it, commit it later, or hand it to the owner. Default: commit it now. */
  route?(write: Write, commit: (write: Write) => void): void
}

/** The kernel as the writer of what it makes itself: the static entities and the local player. */
export const KERNEL: Writer = {
  principal: { kind: 'kernel', name: '' },
  rightsError: () => undefined,
  onRefused() {},
}

/** No foreign write may jump past this timestamp, so the owner always has the upper half of the range to win with. */
const LAST_FREE_TIMESTAMP = 2 ** 31

/** Guards one scene's store. Nothing else in the kernel commits to a store. */
export class Gate {
  private readonly ledger: Ledger
  private readonly decoded: DecodedLedger
  /** The core components that foreign writers have brought in and this kernel has no schema for. */
  private readonly unknownKinds = new Set<number>()
  private readonly passed = new MessageWriter()

  constructor(
    private readonly store: Store,
    private readonly limits: Limits,
  ) {
    this.ledger = new Ledger(store)
    this.decoded = new DecodedLedger(limits.decodedBytes, (entity, componentId) => {
      const component = builtInComponent(componentId)
      return component && store.tryRead(entity, component)
    })
  }

  /** The size of the store, less what is charged to foreign writers. */
  get ownBytes(): number {
    return this.store.bytes - this.ledger.total
  }

  /** Checks each ADR-117 message, charges the writer for it, and commits it. One that is refused leaves the others. */
  admit(writer: Writer, messages: Uint8Array): void {
    const { store, passed } = this
    let isReading = true
    const flush = (): void =>
      store.commit([passed.take()], { writer: writer.source ?? SOURCE_KERNEL, onMessageError() {} })
    function commit({ type, entity, componentId, timestamp, value }: Write): void {
      if (type === APPEND && value) passed.append(entity, componentId, value)
      else
        passed.write(entity, componentId, writer.source ? timestamp : store.nextTimestamp(entity, componentId), value)
      // A writer with its own CRDT is committed in one piece. Any other's next timestamp depends on this write.
      if (!isReading || !writer.source) flush()
    }

    const message = new MessageReader(messages, (reason) => writer.onRefused({ check: 'format', reason }))
    while (message.next()) {
      const { type, entity, componentId, timestamp } = message
      const value = type === DELETE_COMPONENT ? undefined : message.value()
      const write = { type, entity, componentId, timestamp, value }
      const refused = this.check(writer, write)
      if (refused) writer.onRefused({ ...refused, write })
      else if (writer.route) writer.route(write, commit)
      else commit(write)
    }
    flush()
    isReading = false
  }

  /** Commits the scene's own bytes: a tick's, or with `SOURCE_KERNEL` its `main.crdt`, which its engine has yet to get. */
  commitOwn(buffers: readonly Uint8Array[], onMessageError: (reason: string) => void, writer = SOURCE_SCENE): void {
    this.store.commit(buffers, { writer, onMessageError })
  }

  /** Refunds writers for what is gone, if a limit is near. Call it only while no admitted write is waiting to land. */
  refund(): void {
    const { writerBytes, foreignBytes, stateBytes } = this.limits
    if (this.ledger.total > Math.min(writerBytes, foreignBytes) / 2 || this.store.bytes > stateBytes)
      this.ledger.audit()
    this.decoded.endTick()
  }

  private check(writer: Writer, write: Write): RefusedWrite | undefined {
    const refuse = (check: RefusedWrite['check'], reason: string | undefined): RefusedWrite | undefined =>
      reason === undefined ? undefined : { check, reason }
    let decoded: unknown
    const keep = (value: unknown): void => {
      decoded = value
    }
    const refused =
      refuse('format', typeError(writer, write)) ??
      refuse('rights', writer.rightsError(write)) ??
      refuse('size', this.valueSizeError(write)) ??
      refuse('schema', schemaError(write, keep)) ??
      refuse('rights', writer.valueError?.(write)) ??
      refuse('kinds', this.kindsError(write)) ??
      refuse('timestamp', writer.source ? this.timestampError(write) : undefined) ??
      refuse('size', this.decodedSizeError(writer, write, decoded)) ??
      refuse('size', this.charge(writer.principal, write))
    if (refused) return refused
    if (this.isUnknownKind(write)) this.unknownKinds.add(write.componentId)
    this.store.allowKind(write.componentId)
    return undefined
  }

  private valueSizeError({ value }: Write): string | undefined {
    return value && value.length > this.limits.valueBytes ? limitMessage(this.limits, 'valueBytes') : undefined
  }

  /** An engine keeps only the latest appended values, so those are not booked. Pointer events hold no lists. */
  private decodedSizeError({ principal }: Writer, write: Write, decoded: unknown): string | undefined {
    if (decoded === undefined || principal.kind === 'kernel' || write.type === APPEND) return undefined
    return this.decoded.admit(write.entity, write.componentId, decoded)
  }

  /** A newer explorer may write a core component that this kernel does not know. A custom one needs a grant. */
  private isUnknownKind({ componentId }: Write): boolean {
    return componentId <= LAST_CORE_COMPONENT && !builtInComponent(componentId) && !this.store.columns.has(componentId)
  }

  private kindsError(write: Write): string | undefined {
    const { unknownKinds, limits } = this
    if (unknownKinds.size < limits.unknownKinds || unknownKinds.has(write.componentId) || !this.isUnknownKind(write))
      return undefined
    return `component ${write.componentId} is not known here: ${limitMessage(limits, 'unknownKinds')}`
  }

  private timestampError({ type, entity, componentId, timestamp }: Write): string | undefined {
    const next = this.store.nextTimestamp(entity, componentId)
    if (type === APPEND || timestamp <= Math.max(LAST_FREE_TIMESTAMP, next)) return undefined
    return `the timestamp ${timestamp} would leave the scene none to win with. Use the one that you hold, plus one`
  }

  /** Charges the principal for what the write adds to the store, or returns why it cannot pay. */
  private charge({ kind, name }: Principal, write: Write): string | undefined {
    const { ledger, limits, store } = this
    const charge = ledger.mayGrow(write) && ledger.quote(`${kind} ${name}`, write)
    if (!charge) return undefined
    if (kind !== 'kernel') {
      if (charge.accountTotal > limits.writerBytes)
        return `this writer has added too much to the scene: ${limitMessage(limits, 'writerBytes')}`
      if (ledger.total + charge.added > limits.foreignBytes)
        return `writers have added too much to the scene: ${limitMessage(limits, 'foreignBytes')}`
      if (store.bytes + this.passed.size + charge.added > limits.stateBytes)
        return `the scene is full: ${limitMessage(limits, 'stateBytes')}`
    }
    charge.book()
    return undefined
  }
}

function typeError({ principal }: Writer, { type }: Write): string | undefined {
  if (type === DELETE_ENTITY) return `a ${principal.kind} cannot delete entities`
  return type === FORGET ? `a message has the unknown type ${type}` : undefined
}

/** A value that does not decode makes a scene's engine lose its whole batch. A custom one is checked by its owner. */
function schemaError({ type, componentId, value }: Write, onDecoded: (value: unknown) => void): string | undefined {
  const component = builtInComponent(componentId)
  if (!component) return undefined
  if ((component.componentType === GROW_ONLY) !== (type === APPEND))
    return `${component.componentName} ${type === APPEND ? 'cannot be appended' : 'can only be appended'}`
  if (!value) return undefined
  if (componentId === TRANSFORM_ID)
    return isFiniteTransform(value) ? undefined : 'a Transform holds a number that is not finite'
  try {
    onDecoded(decode(component.schema, value))
    return undefined
  } catch {
    return `the value does not fit the schema of ${component.componentName}`
  }
}
