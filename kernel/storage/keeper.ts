import { FIRST_SCENE_NUMBER, LAST_NUMBER } from '../../crdt/entity.js'
import { MessageWriter } from '../../crdt/framing.js'
import { Filter } from '../../crdt/store/filter.js'
import type { Store } from '../../crdt/store/store.js'
import { Subscription } from '../../crdt/store/subscription.js'
import type { KeptComponent } from '../../proto/generated/scenelink/storage.js'
import { componentIdOf } from '../../scenes/components.js'
import { FIRST_KEPT_NUMBER, KEPT_NAME } from '../../scenes/contract/storage.js'
import { type Limits, limitMessage } from '../limits.js'
import { AREA, StorageError } from './engine.js'
import { appendKept } from './kept-log.js'
import type { Transaction } from './transaction.js'

const KEPT_ID = componentIdOf(KEPT_NAME)
/** The changes since a snapshot may reach this many times its size, and this many saves, before the next is made. */
const LOG_SHARE = 4
const LONGEST_LOG = 64
const LEAST_SNAPSHOT_BYTES = 16 * 1024

interface KeeperContext {
  readonly store: Store
  readonly limits: Limits
  run(task: (transaction: Transaction) => Promise<void>): Promise<void>
  warn(text: string): void
}

/** Saves one scene's kept entities. It is a subscription whose batches go to the log, one save at a time. */
export class Keeper {
  private readonly filter: Filter
  /** Absent if the next save has to be a snapshot: at first, and after a failure. */
  private log: { subscription: Subscription; snapshotBytes: number; bytes: number; saves: number } | undefined
  private waiting: ((error?: StorageError) => void)[] = []
  private isSaving = false
  private dueAt = 0
  private deathsAt = 0
  private lastFailure: string | undefined

  /** `deleted` has the latest deleted id of each entity number, from earlier runs. */
  constructor(
    private readonly context: KeeperContext,
    private readonly components: KeptComponent[],
    private readonly deleted: Map<number, number>,
  ) {
    const componentIds = components.map(({ componentId }) => componentId)
    this.filter = new Filter([{ from: FIRST_SCENE_NUMBER, to: LAST_NUMBER, componentIds, having: [KEPT_ID] }])
  }

  /** Calls back when the store as it is now has been saved. */
  onSaved(callback: (error?: StorageError) => void): void {
    this.waiting.push(callback)
  }

  /** Call it between ticks. A slow disk gets fewer saves, each of the latest state. */
  saveIfDue(now: number): void {
    if (this.isSaving || (this.waiting.length === 0 && now < this.dueAt)) return
    this.dueAt = now + this.context.limits.saveMs
    void this.save()
  }

  /** The scene has ended. A save that is under way may yet fail, so the last one does not build on it. */
  close(): void {
    if (this.isSaving) this.log = undefined
    void this.save()
  }

  private async save(): Promise<void> {
    const waiting = this.waiting.splice(0)
    this.isSaving = true
    const error = await this.write().then(
      () => undefined,
      (failure: StorageError) => failure,
    )
    this.isSaving = false
    if (error) this.log = undefined
    if (error && error.message !== this.lastFailure)
      this.context.warn(`Kept entities are not being saved. ${error.message}`)
    this.lastFailure = error?.message
    for (const callback of waiting) callback(error)
  }

  private async write(): Promise<void> {
    const { log, context } = this
    const { store, limits } = context
    const changes = log?.subscription.pull()?.bytes
    if (log && !changes) return
    if (log && changes) {
      const data = new MessageWriter().framed(changes).framed(this.newDeaths()).take()
      log.bytes += data.length
      const room = Math.min(
        LOG_SHARE * Math.max(log.snapshotBytes, LEAST_SNAPSHOT_BYTES),
        limits.keptBytes - log.snapshotBytes,
      )
      if (log.bytes <= room && ++log.saves <= LONGEST_LOG)
        return context.run((transaction) => appendKept(transaction, { components: [], data }, false))
    }

    const subscription = new Subscription(store, this.filter)
    const out = new MessageWriter()
    this.newDeaths()
    for (const entity of this.deleted.values()) out.deleteEntity(entity)
    const data = out.framed(subscription.pull()?.bytes as Uint8Array).take()
    if (data.length > limits.keptBytes)
      throw new StorageError(`They are too large: ${limitMessage(limits, 'keptBytes')}.`, 'limit')
    this.log = { subscription, snapshotBytes: data.length, bytes: 0, saves: 0 }
    const { components } = this
    await context.run(async (transaction) => {
      // A scene that has never kept anything stores nothing, and so has no snapshot that changes could follow.
      if (data.length + (await transaction.bytesOf(AREA.kept)) === 0) this.log = undefined
      else await appendKept(transaction, { components, data }, true)
    })
  }

  /** Deleted ids are saved, so that no later run gives one again to an entity, which old references would then mean. */
  private newDeaths(): Uint8Array {
    const { store } = this.context
    const out = new MessageWriter()
    for (let death = store.deaths.firstAfter(this.deathsAt); death; death = death.newer) {
      const entity = store.lastDeleted(death.number)
      if (death.number < FIRST_KEPT_NUMBER || entity <= (this.deleted.get(death.number) ?? 0)) continue
      this.deleted.set(death.number, entity)
      out.deleteEntity(entity)
    }
    this.deathsAt = store.head
    return out.take()
  }
}
