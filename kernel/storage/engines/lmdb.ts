import { mkdir } from 'node:fs/promises'
import { constants } from 'node:os'
import { join, resolve } from 'node:path'
import { type Change, type Engine, FORMAT, keyFromBytes, type Place, StorageError } from '../engine.js'
import { checkFolder, hasData, inUse, isInUse, takeFolder } from './data-folder.js'
import {
  DATA_FILE,
  type Database,
  FORMAT_KEY,
  keyOf,
  openDatabase,
  prefixOf,
  rangeOf,
  seal,
  unseal,
} from './lmdb-records.js'

/** Keeps records in an LMDB file in a folder, which is made at the first write. */
export class LmdbEngine implements Engine {
  readonly name: string
  readonly base: string
  readonly isAtomic = true
  private opening: Promise<Database> | undefined
  private giveBack: (() => Promise<void>) | undefined

  /** A kernel is the folder's only one. A `tool`, such as a backup, works beside it. */
  constructor(
    private readonly folder: string,
    private readonly user: 'kernel' | 'tool',
  ) {
    this.name = `the folder ${folder}`
    this.base = resolve(folder)
  }

  scenes(): Promise<string[]> {
    return this.namesUnder(Buffer.alloc(0))
  }

  async head(scene: string): Promise<number> {
    return Number((await this.read(prefixOf(scene))) ?? 0)
  }

  async sizeOf(scene: string): Promise<number> {
    const database = await this.existing()
    let bytes = 0
    for (const key of database?.getKeys(rangeOf(prefixOf(scene))) ?? [])
      bytes += key.length + (database?.getBinaryFast(key)?.length ?? 0)
    return bytes
  }

  areas(scene: string): Promise<string[]> {
    return this.namesUnder(prefixOf(scene))
  }

  get(scene: string, place: Place): Promise<Uint8Array | undefined> {
    return this.read(keyOf(scene, place))
  }

  async entries(scene: string, area: string): Promise<[string, Uint8Array][]> {
    const prefix = prefixOf(scene, area)
    const records = [...((await this.existing())?.getRange(rangeOf(prefix)) ?? [])]
    return records.map(({ key, value }) => [keyFromBytes(key.subarray(prefix.length)), unseal(key, value)])
  }

  async write(scene: string, head: number, changes: readonly Change[]): Promise<number | undefined> {
    const database = await this.open()
    const put = (key: Buffer, value: Uint8Array): unknown => database.put(key, seal(key, value))
    const headKey = prefixOf(scene)
    // A child transaction is undone if its callback throws.
    const committing = database.childTransaction(() => {
      const sealed = database.get(headKey)
      if (Number(sealed ? unseal(headKey, sealed) : 0) !== head) return undefined
      if (!database.doesExist(FORMAT_KEY)) put(FORMAT_KEY, Buffer.from(String(FORMAT)))
      for (const change of changes) {
        if (change.value) put(keyOf(scene, change), change.value)
        else database.remove(keyOf(scene, change))
      }
      put(headKey, Buffer.from(String(head + 1)))
      return head + 1
    })
    // The library rejects with a general error, and a second promise that has the cause.
    return committing.catch(async (error) => {
      const cause = (await error.commitError?.catch((it: Error) => it)) ?? error
      // LMDB reports a write that was cut short as EIO.
      throw cause.code === constants.errno.EIO ? new Error(`${cause.message}: the disk is full, or failing`) : cause
    })
  }

  async close(): Promise<void> {
    await (await this.opening?.catch(() => undefined))?.close()
    await this.giveBack?.()
  }

  private async read(key: Buffer): Promise<Buffer | undefined> {
    const sealed = (await this.existing())?.get(key)
    return sealed && unseal(key, sealed)
  }

  /** The distinct names that follow a prefix, found by skipping from each to the next. */
  private async namesUnder(prefix: Buffer): Promise<string[]> {
    const database = await this.existing()
    const names: string[] = []
    for (let start = Buffer.concat([prefix, Buffer.from(' ')]); ; ) {
      const [key] = database?.getKeys({ start, limit: 1 }) ?? []
      if (!key?.subarray(0, prefix.length).equals(prefix)) return names
      const end = key.indexOf(0, prefix.length)
      names.push(key.toString('utf8', prefix.length, end))
      start = Buffer.from(rangeOf(key.subarray(0, end + 1)).end)
    }
  }

  /** The database, unless nothing has been stored yet. Its next read sees what other processes have written. */
  private async existing(): Promise<Database | undefined> {
    const database = this.opening || (await hasData(this.folder)) ? await this.open() : undefined
    database?.resetReadTxn()
    return database
  }

  /** A failure is not remembered, so that a folder which is free again or repaired can be used without a restart. */
  private open(): Promise<Database> {
    this.opening ??= this.checkAndOpen().catch((error: NodeJS.ErrnoException) => {
      this.opening = undefined
      throw error instanceof StorageError
        ? error
        : new StorageError(`${this.folder} cannot hold data: ${error.message}.`)
    })
    return this.opening
  }

  private async checkAndOpen(): Promise<Database> {
    const { folder, user } = this
    const isUsed = await isInUse(folder)
    if (isUsed && user === 'kernel') throw inUse(folder)
    if (!isUsed && (await hasData(folder))) await checkFolder(folder)
    await mkdir(folder, { recursive: true })
    if (user === 'kernel') this.giveBack ??= await takeFolder(folder)
    return openDatabase(join(folder, DATA_FILE))
  }
}
