import { LRUCache } from 'lru-cache'
import { WALLET } from '../../scenes/contract/players.js'
import { type Limits, limitMessage } from '../limits.js'
import { AREA, type Change, type Engine, FORMAT, type Place, StorageError } from './engine.js'
import { metaChange } from './meta.js'

/** About what a record costs beside its key and value, so that a quota bounds the number of keys too. */
const RECORD_BYTES = 32
const AREAS_REMEMBERED = 256

/** The keys of one area, each with what it counts against the quota. */
export interface AreaIndex {
  readonly sizes: Map<string, number>
  bytes: number
}

export const sizeOfRecord = (key: string, value: Uint8Array): number => RECORD_BYTES + key.length + value.length

/** What is known of one scene's records at one head, so that a write need not read them all to check a quota. */
export class Usage {
  private readonly indexes = new LRUCache<string, AreaIndex>({ max: AREAS_REMEMBERED })

  constructor(
    readonly engine: Engine,
    readonly scene: string,
    public head: number,
    public bytes: number,
  ) {}

  async indexOf(area: string): Promise<AreaIndex> {
    const known = this.indexes.get(area)
    if (known) return known
    const entries = await this.engine.entries(this.scene, area)
    const sizes = new Map(entries.map(([key, value]) => [key, sizeOfRecord(key, value)]))
    const index = { sizes, bytes: [...sizes.values()].reduce((sum, size) => sum + size, 0) }
    this.indexes.set(area, index)
    return index
  }
}

/** Reads and changes of one scene's records, whose changes are written together. It books them in `usage` at once. */
export class Transaction {
  readonly changes: Change[] = []

  /** An operator's transaction has no `limits`. */
  constructor(
    private readonly usage: Usage,
    private readonly limits: Limits | undefined,
  ) {}

  async get(place: Place): Promise<Uint8Array | undefined> {
    const changed = this.changes.findLast(({ area, key }) => area === place.area && key === place.key)
    return changed ? changed.value : this.usage.engine.get(this.usage.scene, place)
  }

  /** Ends the run of the scene that holds the data, which would otherwise go on from what it has read. */
  takeFromHolder(): void {
    this.changes.push(metaChange({ format: FORMAT, holder: 'an import' }))
  }

  /** In the order of UTF-16 code units. */
  async keys(area: string): Promise<string[]> {
    return [...(await this.usage.indexOf(area)).sizes.keys()].sort()
  }

  async bytesOf(area: string): Promise<number> {
    return (await this.usage.indexOf(area)).bytes
  }

  /** Throws past a quota, and has then changed nothing. A change that frees room always passes. */
  async set({ area, key }: Place, value: Uint8Array | undefined): Promise<void> {
    const index = await this.usage.indexOf(area)
    if (!value && !index.sizes.has(key)) return
    const size = value ? sizeOfRecord(key, value) : 0
    const growth = size - (index.sizes.get(key) ?? 0)
    // Kept entities have a limit of their own, and a new snapshot is written before the old one is deleted.
    if (growth > 0 && area !== AREA.kept) this.checkQuota(area, index.bytes + growth, this.usage.bytes + growth)
    if (value) index.sizes.set(key, size)
    else index.sizes.delete(key)
    index.bytes += growth
    this.usage.bytes += growth
    this.changes.push({ area, key, value })
  }

  private checkQuota(area: string, areaBytes: number, allBytes: number): void {
    const { limits } = this
    if (!limits) return
    const refuse = (whose: string, name: keyof Limits): StorageError =>
      new StorageError(`${whose} is full: ${limitMessage(limits, name)}. Delete some values.`, 'limit')
    if (area === AREA.values && areaBytes > limits.sceneDataBytes) throw refuse("The scene's storage", 'sceneDataBytes')
    if (area === AREA.files && areaBytes > limits.uploadedBytes)
      throw new StorageError(`The scene has no room for more files: ${limitMessage(limits, 'uploadedBytes')}.`, 'limit')
    if (WALLET.test(area) && areaBytes > limits.playerDataBytes)
      throw refuse("This player's storage", 'playerDataBytes')
    if (allBytes > limits.allDataBytes) throw refuse('The storage of the scene and all its players', 'allDataBytes')
  }
}
