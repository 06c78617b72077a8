import type { Store } from '../../crdt/store/store.js'
import { type KeptSelection, StorageCall, StorageReply } from '../../proto/generated/scenelink/storage.js'
import type { ToScene } from '../../scenes/contract/link.js'
import { CHANGED, LONGEST_LIST } from '../../scenes/contract/storage.js'
import { type Limits, limitMessage } from '../limits.js'
import type { Definition } from '../loading/definition.js'
import { StorageError } from './engine.js'
import { Keeper } from './keeper.js'
import { readKept } from './kept-log.js'
import type { DataAccess, Storage } from './storage.js'
import { areaOf, bytesOfValue, listValues, parseValue, placeOf, tagOf, textOf, writeValue } from './values.js'

/** About what a call costs in memory beside its text. */
const CALL_BYTES = 1024

interface StoringScene {
  readonly store: Store
  warn(text: string): void
  stop(reason: string): void
}

interface OpenCall {
  readonly call: StorageCall
  /** The size of the call, and once it has started also the most that its answer can have. */
  bytes: number
  readonly dueAt: number
  isStarted: boolean
  reply?: Partial<StorageReply>
}

/** Serves one run of a scene its storage calls. Each is answered in a later tick, and a failure is an answer too. */
export class SceneStorage {
  private readonly open = new Set<OpenCall>()
  private openBytes = 0
  private answerBytes = 0
  /** From the restore until the scene has its entities, or has given up: the deleted ids that were restored. */
  private restored: Map<number, number> | undefined
  private hasAskedToRestore = false
  private keeper: Keeper | undefined
  /** The calls about the store as it is once the scene's `onUpdate` has returned. */
  private readonly afterUpdate: OpenCall[] = []
  private awaitsRestore = false
  private lastFailure = ''
  private readonly limits: Limits
  readonly data: DataAccess
  isUsed = false

  /** With a `refusal`, every call fails for that reason. */
  constructor(
    private readonly scene: StoringScene,
    private readonly context: {
      readonly storage: Storage
      readonly totals: Record<'storageCalls' | 'storageFailures', number>
      now(): number
    },
    definition: Definition,
    refusal?: string,
  ) {
    this.limits = context.storage.limits
    const onLost = (): void => scene.stop('another kernel or an import has taken over its data')
    this.data = refusal
      ? { name: '', run: () => Promise.reject(new StorageError(refusal, 'invalid-request')), close() {} }
      : context.storage.accessFor(definition, onLost)
  }

  get hasWork(): boolean {
    return this.open.size > 0
  }

  receive(call: StorageCall): void {
    const { limits, faults } = this.context.storage
    const bytes = CALL_BYTES + StorageCall.encode(call).len
    const open: OpenCall = { call, bytes, dueAt: this.context.now() + faults.delayMs, isStarted: false }
    this.isUsed = true
    this.open.add(open)
    this.openBytes += bytes
    if (this.openBytes > limits.pendingStorageBytes) {
      this.openBytes -= bytes
      const error = `Too many storage calls are waiting: ${limitMessage(limits, 'pendingStorageBytes')}. Await some.`
      Object.assign(open, { call: { id: call.id }, bytes: 0, dueAt: 0, isStarted: true })
      this.answer(open, { code: 'limit', error })
    } else if (call.call?.$case === 'restore' && !this.hasAskedToRestore) {
      this.awaitsRestore = true
    } else if (call.call?.$case === 'keep' || call.call?.$case === 'save') {
      open.isStarted = true
      this.afterUpdate.push(open)
    }
  }

  /** Starts the calls of the tick that has just been committed. While `onUpdate` waits, the store lacks its changes. */
  commit(isBlocked: boolean): void {
    this.startCalls()
    if (isBlocked) return
    for (const open of this.afterUpdate.splice(0)) {
      const { call } = open.call
      const answer = (error?: StorageError): void => this.answer(open, error ? failure(error) : {})
      if (call?.$case === 'keep') answer(this.keep(call.keep))
      else if (this.keeper) this.keeper.onSaved(answer)
      else answer(new StorageError('No entities are being kept.', 'invalid-request'))
    }
    this.keeper?.saveIfDue(this.context.now())
  }

  /** Whether the scene has asked for its kept entities, and they are not in what it has pushed up to this tick. */
  isRestoring(isBlocked: boolean): boolean {
    return this.awaitsRestore && (isBlocked || !this.afterUpdate.some(({ call }) => call.call?.$case === 'keep'))
  }

  /** The answers for the tick that begins. */
  begin(): ToScene[] {
    const events: ToScene[] = []
    for (const open of this.open) {
      if (!open.reply || open.dueAt > this.context.now()) continue
      this.open.delete(open)
      this.openBytes -= open.bytes
      this.answerBytes -= this.answerSizeOf(open.call)
      events.push({ $case: 'storage', storage: StorageReply.fromPartial({ ...open.reply, id: open.call.id }) })
    }
    return events
  }

  /** The writes that the scene has asked for still happen, and its kept entities are saved once more. */
  close(): void {
    for (const open of this.open) if (!open.isStarted && open.call.call?.$case === 'write') this.start(open)
    this.keeper?.close()
    this.data.close()
  }

  /** In order, and only as many as there is room for if each gets the largest answer. */
  private startCalls(): void {
    for (const open of this.open) {
      if (open.isStarted) continue
      if (this.answerBytes >= this.limits.pendingStorageBytes) return
      this.start(open)
    }
  }

  private answerSizeOf({ call }: StorageCall): number {
    const { storedValueBytes, sceneDataBytes } = this.limits
    if (call?.$case === 'list') return Math.min(sceneDataBytes, call.list.limit * storedValueBytes)
    return call?.$case === 'get' ? storedValueBytes : 0
  }

  private start(open: OpenCall): void {
    open.isStarted = true
    this.answerBytes += this.answerSizeOf(open.call)
    this.serve(open.call).then(
      (reply) => this.answer(open, reply),
      (error) => this.answer(open, failure(error)),
    )
  }

  private answer(open: OpenCall, reply: Partial<StorageReply>): void {
    open.reply = reply
    this.context.totals.storageCalls++
    if (reply.code && reply.code !== CHANGED) this.context.totals.storageFailures++
    // A scene that does not await its call would never hear of the failure.
    const { code, error = '' } = reply
    if (open.call.call?.$case !== 'save' && code && code !== CHANGED && error !== this.lastFailure) {
      this.lastFailure = error
      this.scene.warn(`A storage call failed. ${error}`)
    }
    if (open.call.call?.$case === 'restore' && reply.error) this.awaitsRestore = false
  }

  private async serve({ player, call }: StorageCall): Promise<Partial<StorageReply>> {
    const { data } = this
    if (call?.$case === 'get') {
      const place = placeOf(player, parseValue(call.get))
      const value = await data.run((transaction) => transaction.get(place))
      return { value: value && textOf(value), tag: tagOf(value) }
    }
    if (call?.$case === 'write') {
      const { key, value, ifTag } = call.write
      const place = placeOf(player, parseValue(key))
      const bytes = value === undefined ? undefined : bytesOfValue(value, this.limits)
      await data.run((transaction) => writeValue(transaction, place, bytes, ifTag))
      return {}
    }
    if (call?.$case === 'list') {
      const { key: prefix } = placeOf(player, parseValue(call.list.prefix))
      const page = { prefix, offset: call.list.offset, limit: Math.min(call.list.limit, LONGEST_LIST) }
      const entries = await data.run((transaction) => listValues(transaction, areaOf(player), page))
      return { entries: entries.map(([key, value]) => ({ key: JSON.stringify(key), value })) }
    }
    if (call?.$case !== 'restore' || this.hasAskedToRestore)
      throw new StorageError('That call is not due.', 'invalid-request')
    this.hasAskedToRestore = true
    const state = await data.run(readKept).catch((error) => {
      this.hasAskedToRestore = false
      throw error
    })
    this.restored = state.deleted
    return { kept: state.toEntities() }
  }

  /** A selection without components says that the scene has given up, and leaves the stored entities as they are. */
  private keep({ components }: KeptSelection): StorageError | undefined {
    const { restored, limits, scene } = this
    this.awaitsRestore = false
    this.restored = undefined
    if (!restored || components.length > limits.components)
      return new StorageError('That call is not due.', 'invalid-request')
    const context = { store: scene.store, limits, warn: (text: string) => scene.warn(text), run: this.data.run }
    if (components.length > 0) this.keeper = new Keeper(context, components, restored)
    return undefined
  }
}

function failure(error: Error): Partial<StorageReply> {
  return { code: error instanceof StorageError ? error.code : 'storage', error: error.message }
}
