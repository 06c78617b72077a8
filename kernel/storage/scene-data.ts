import { messageOf } from '../../platform/rpc-transport.js'
import type { Limits } from '../limits.js'
import { type Change, type Engine, FORMAT, StorageError } from './engine.js'
import { type Meta, metaChange, readMeta } from './meta.js'
import { Transaction, Usage } from './transaction.js'

/** Tasks that wait together share one sync of the disk. */
const TASKS_AT_ONCE = 128
/** An operator who writes without a pause could otherwise keep a task waiting for ever. */
const MOST_CONFLICTS = 100

/** One run of a scene, as the user of its data. */
export interface Holder {
  readonly id: string
  readonly limits: Limits
  /** Returns the folder to record, or throws if the data is another scene's. */
  bind(recorded: string | undefined): string | undefined
  /** Another kernel has taken the data. */
  onLost(): void
}

interface Task {
  readonly holder: Holder | undefined
  /** May be called again, if its transaction could not be written. */
  run(transaction: Transaction): Promise<unknown>
  resolve(result: unknown): void
  reject(error: StorageError): void
}

/**
 * One scene's data, and the queue of all that is done with it. A run of the scene takes the data over before it reads,
 * and each of its writes is conditional on the head. So a run that has lost the data to a later one can write no more.
 */
export class SceneData {
  /** Resolves when the tasks that have been given so far are done. */
  idle: Promise<void> = Promise.resolve()
  private readonly tasks: Task[] = []
  private isDraining = false
  /** Absent while it has to be read again. */
  private usage: Usage | undefined
  private holder: Holder | undefined
  /** A holder holds data that does not exist yet too, unless another is first to write it. */
  private standing: 'new' | 'holds' | 'lost' = 'new'
  /** The head at which the holder was last known to hold the data. */
  private checkedHead = -1

  constructor(
    private readonly engine: Engine,
    readonly name: string,
  ) {}

  /** Resolves when the task's changes are saved. An operator's task has no holder, and works beside a running scene. */
  run<T>(holder: Holder | undefined, run: (transaction: Transaction) => Promise<T>): Promise<T> {
    const result = new Promise<unknown>((resolve, reject) => this.tasks.push({ holder, run, resolve, reject }))
    if (!this.isDraining) this.idle = this.drain()
    return result as Promise<T>
  }

  private async drain(): Promise<void> {
    this.isDraining = true
    // The calls of one tick all arrive before the first is served.
    await undefined
    while (this.tasks.length > 0) {
      const most = this.engine.isAtomic ? TASKS_AT_ONCE : 1
      const end = this.tasks.findIndex(({ holder }, index) => index >= most || holder !== this.tasks[0]?.holder)
      await this.serve(this.tasks.splice(0, end < 0 ? most : end))
    }
    this.isDraining = false
  }

  private async serve(tasks: Task[]): Promise<void> {
    try {
      for (let conflicts = 0; !(await this.attempt(tasks)); conflicts++) {
        this.usage = undefined
        if (conflicts === MOST_CONFLICTS) throw new Error('someone else keeps writing to it')
      }
    } catch (error) {
      this.usage = undefined
      // One task's fault must not fail the others.
      if (tasks.length > 1) for (const task of tasks) await this.serve([task])
      else tasks[0]?.reject(this.explained(error))
    }
  }

  /** Returns false if someone else has written in between. */
  private async attempt(tasks: Task[]): Promise<boolean> {
    const { engine, name } = this
    const holder = tasks[0]?.holder
    if (holder && holder !== this.holder) {
      this.holder = holder
      this.standing = 'new'
    }
    const isChecked = !holder || (this.standing === 'holds' && this.checkedHead === this.usage?.head)
    if (!isChecked || this.usage?.head !== (await engine.head(name))) this.usage = undefined
    const usage = this.usage ?? (await this.open(holder))
    if (!usage) return false
    this.usage = usage

    const transaction = new Transaction(usage, holder?.limits)
    const outcomes: (() => void)[] = []
    for (const { run, resolve, reject } of tasks) {
      const outcome = await run(transaction).then(
        (result) => () => resolve(result),
        (error) => (error instanceof StorageError ? () => reject(error) : Promise.reject(error)),
      )
      outcomes.push(outcome)
    }
    if (transaction.changes.length > 0) {
      const meta = usage.head === 0 ? [claimOf({ format: FORMAT }, holder)] : []
      const head = await engine.write(name, usage.head, [...meta, ...transaction.changes])
      if (head === undefined) return false
      usage.head = head
    }
    if (holder) this.checkedHead = usage.head
    for (const outcome of outcomes) outcome()
    return true
  }

  /** Reads where the data stands, and takes it over for a new holder. Returns nothing if someone wrote in between. */
  private async open(holder: Holder | undefined): Promise<Usage | undefined> {
    const { engine, name } = this
    let head: number | undefined = await engine.head(name)
    const meta = head === 0 ? undefined : await readMeta(engine, name)
    if (holder && this.standing !== 'lost') {
      const isOthers = meta?.holder !== undefined && meta.holder !== holder.id
      if (isOthers && this.standing !== 'new') {
        this.standing = 'lost'
        holder.onLost()
      } else if (meta && meta.holder !== holder.id) {
        head = await engine.write(name, head, [claimOf(meta, holder)])
      }
      if (head !== undefined && this.standing === 'new') this.standing = 'holds'
    }
    if (holder && this.standing === 'lost')
      throw new StorageError(`Another kernel or an import has taken over the data of "${name}".`)
    return head === undefined ? undefined : new Usage(engine, name, head, await engine.sizeOf(name))
  }

  private explained(error: unknown): StorageError {
    if (error instanceof StorageError) return error
    return new StorageError(`The data of "${this.name}" in ${this.engine.name} cannot be used: ${messageOf(error)}.`)
  }
}

function claimOf(meta: Meta, holder: Holder | undefined): Change {
  return metaChange({ ...meta, folder: holder?.bind(meta.folder), holder: holder?.id })
}
