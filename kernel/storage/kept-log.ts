// A scene's kept entities are stored as a log: one snapshot, and then the changes of each later save.
import { numberOf } from '../../crdt/entity.js'
import { DELETE_ENTITY, MessageReader, MessageWriter, PUT } from '../../crdt/framing.js'
import { type KeptComponent, KeptEntities, KeptRecord } from '../../proto/generated/scenelink/storage.js'
import { AREA, StorageError } from './engine.js'
import type { Transaction } from './transaction.js'

/** A record has to fit into one message of NATS. */
const PIECE_BYTES = 512 * 1024
/** Keys are sequence numbers of one width, so that their order as text is their order. */
const KEY_DIGITS = 16

/** Kept entities as of one tick. */
export class KeptState {
  components: KeptComponent[] = []
  /** By entity, then by component. */
  readonly values = new Map<number, Map<number, Uint8Array>>()
  /** By entity number, the latest id that was deleted. */
  readonly deleted = new Map<number, number>()

  apply(messages: Uint8Array): void {
    const onMessageError = (reason: string): never => {
      throw new StorageError(`The kept entities are damaged: ${reason}.`)
    }
    for (const message = new MessageReader(messages, onMessageError); message.next(); ) {
      const { type, entity, componentId } = message
      const values = this.values.get(entity) ?? new Map<number, Uint8Array>()
      if (type === PUT) values.set(componentId, message.value())
      else values.delete(componentId)
      if (type === DELETE_ENTITY) this.deleted.set(numberOf(entity), entity)
      if (type === DELETE_ENTITY || values.size === 0) this.values.delete(entity)
      else this.values.set(entity, values)
    }
  }

  toEntities(): KeptEntities {
    const out = new MessageWriter()
    for (const entity of this.deleted.values()) out.deleteEntity(entity)
    for (const [entity, values] of this.values)
      for (const [componentId, value] of values) out.write(entity, componentId, 0, value)
    return { components: this.components, data: out.take() }
  }
}

/** The state of the latest save that is there in full. A save that was cut off is followed by a snapshot, or by nothing. */
export async function readKept(transaction: Transaction): Promise<KeptState> {
  let state: KeptState | undefined
  let pieces: Uint8Array[] = []
  let isUnbroken = true
  let next = -1
  const keys = await transaction.keys(AREA.kept)
  for (const key of keys) {
    const bytes = await transaction.get({ area: AREA.kept, key })
    // Only a reader beside the kernel, such as a backup, can meet this. It tries again.
    if (!bytes) throw new StorageError('The kept entities were saved anew while they were read.', 'changed')
    const { parts, part, isSnapshot, piece } = KeptRecord.decode(bytes)
    if (part === 0 && isSnapshot) isUnbroken = true
    else if (Number(key) !== next || part !== pieces.length) isUnbroken = false
    next = Number(key) + 1
    pieces = part === 0 ? [piece] : [...pieces, piece]
    if (!isUnbroken || pieces.length < parts) continue

    const { components, data } = KeptEntities.decode(Buffer.concat(pieces.splice(0)))
    if (isSnapshot) state = Object.assign(new KeptState(), { components })
    state?.apply(data)
  }
  return state ?? new KeptState()
}

/** Adds a save to the log. A snapshot then deletes all before it, so whatever part of this is written, the log reads whole. */
export async function appendKept(transaction: Transaction, entities: KeptEntities, isSnapshot: boolean): Promise<void> {
  const earlier = await transaction.keys(AREA.kept)
  const first = Number(earlier.at(-1) ?? 0) + 1
  const bytes = KeptEntities.encode(entities).finish()
  const parts = Math.max(1, Math.ceil(bytes.length / PIECE_BYTES))
  for (let part = 0; part < parts; part++) {
    const piece = bytes.subarray(part * PIECE_BYTES, (part + 1) * PIECE_BYTES)
    const key = String(first + part).padStart(KEY_DIGITS, '0')
    await transaction.set({ area: AREA.kept, key }, KeptRecord.encode({ parts, part, isSnapshot, piece }).finish())
  }
  if (isSnapshot) for (const key of earlier) await transaction.set({ area: AREA.kept, key }, undefined)
}
