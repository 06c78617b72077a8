import { ABSENT } from '../arena.js'
import { grown, NO_MEMORY } from '../bytes.js'
import { numberOf } from '../entity.js'
import { MessageReader, MessageWriter, PUT } from '../framing.js'
import { NumberMap } from '../number-map.js'
import { HAS_NUMBER, HAS_TIMESTAMP, WORDS } from '../patches.js'
import { TRANSFORM_ID } from '../transform.js'
import type { Store, StoreCell } from './store.js'

/** A batch in two parts, which concern different Transforms and so have no order between them. */
export interface Patched {
  readonly data: Uint8Array
  readonly patches: Uint8Array | undefined
}

/** The latest Transform that the patcher has seen of an entity, and how it differs from the one before. */
interface Seen {
  readonly entity: number
  readonly words: Int32Array
  timestamp: number
  mask: number
  /** The commits of the latest value and of the one before. A reader whose cursor lies between them has the former. */
  changedAt: number
  formerAt: number
}

const LONGEST_PATCH = 8 + 4 * WORDS
const rest = new MessageWriter()
let scratch = NO_MEMORY

/** Turns the Transforms in a store's batches into patches, for the readers that have the former value. */
export class Patcher {
  private cursor = 0
  private readonly seen = new NumberMap<Seen>()
  /** By the batch that readers share, so that it is patched once for them all. */
  private readonly made = new WeakMap<Uint8Array, Patched>()

  constructor(private readonly store: Store) {}

  /** Catches up with the store. Call it at every pull of a reader that takes patches, also at one that brings nothing. */
  refresh(): void {
    for (let cell = this.store.changes.firstAfter(this.cursor); cell; cell = cell.newer)
      if (cell.componentId === TRANSFORM_ID && cell.length !== ABSENT) this.note(cell)
    this.cursor = this.store.head
  }

  /** `since` is the reader's cursor before this batch. `mayLack` gives a test for entities whose value of then it may lack. */
  patch(batch: Uint8Array, since: number, mayLack: () => (entity: number) => boolean): Patched {
    const known = this.made.get(batch)
    if (known) return known
    const lacks = mayLack()
    let [length, number] = [0, 0]
    for (const message = new MessageReader(batch, () => {}); message.next(); ) {
      const { type, entity, componentId } = message
      const seen = type === PUT && componentId === TRANSFORM_ID ? this.seen.get(numberOf(entity)) : undefined
      if (seen && this.follows(seen, since) && !lacks(entity)) {
        length = writePatch(seen, number, length)
        number = numberOf(entity)
      } else rest.framed(message.message())
    }
    const patched = { data: rest.take(), patches: length > 0 ? scratch.bytes.slice(0, length) : undefined }
    this.made.set(batch, patched)
    return patched
  }

  private follows({ entity, formerAt, changedAt }: Seen, since: number): boolean {
    const presentSince = this.store.cell(entity, TRANSFORM_ID)?.presentSince ?? Infinity
    return formerAt <= since && since < changedAt && presentSince <= since
  }

  private note({ entity, block, offset, timestamp, changedAt }: StoreCell): void {
    let seen = this.seen.get(numberOf(entity))
    if (seen?.entity !== entity) {
      seen = { entity, words: new Int32Array(WORDS), timestamp, mask: 0, changedAt: Infinity, formerAt: Infinity }
      this.seen.set(numberOf(entity), seen)
    }
    seen.mask = timestamp === seen.timestamp + 1 ? 0 : HAS_TIMESTAMP
    for (let word = 0; word < WORDS; word++) {
      const bits = block.view.getInt32(offset + 4 * word, true)
      if (bits !== seen.words[word]) seen.mask |= 1 << word
      seen.words[word] = bits
    }
    seen.timestamp = timestamp
    seen.formerAt = seen.changedAt
    seen.changedAt = changedAt
  }
}

/** Writes a patch into `scratch`, and returns where it ends. */
function writePatch({ entity, mask, timestamp, words }: Seen, numberBefore: number, start: number): number {
  scratch = grown(scratch, start + LONGEST_PATCH)
  const { view } = scratch
  const hasNumber = numberOf(entity) !== numberBefore + 1
  view.setUint16(start, hasNumber ? mask | HAS_NUMBER : mask, true)
  let at = start + 2
  if (hasNumber) {
    view.setUint16(at, numberOf(entity), true)
    at += 2
  }
  if (mask & HAS_TIMESTAMP) {
    view.setUint32(at, timestamp, true)
    at += 4
  }
  for (let word = 0; word < WORDS; word++) {
    if (!(mask & (1 << word))) continue
    view.setInt32(at, words[word] as number, true)
    at += 4
  }
  return at
}
