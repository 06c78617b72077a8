import { viewOf } from '../../../crdt/bytes.js'
import { numberOf } from '../../../crdt/entity.js'
import { DELETE_COMPONENT, PUT } from '../../../crdt/framing.js'
import type { Store } from '../../../crdt/store/store.js'

/** The authoritative SDK's put that wins whatever its timestamp. An engine passes it on when its server has refused a write. */
const CORRECTION = 8
/** Offsets in an ADR-117 message, and the length of the shortest that has them all. */
const [TYPE, ENTITY, COMPONENT, TIMESTAMP, LEAST_BYTES] = [4, 8, 12, 16, 20]

/**
 * Turns the corrections that a player's copy pushes into puts. A correction takes the engine's timestamp back, which no
 * reader of the store would follow. So the later timestamps of that value are all raised by the difference.
 */
export class Corrections {
  /** By entity number and component. */
  private readonly shifts = new Map<string, number>()

  constructor(private readonly store: Store) {}

  /** Bad framing is left for the store to report. */
  apply(pushed: Uint8Array): Uint8Array {
    const { store, shifts } = this
    const bytes = new Uint8Array(pushed)
    const view = viewOf(bytes)
    for (let at = 0, length = 0; at + LEAST_BYTES <= bytes.length; at += length) {
      const field = (offset: number): number => view.getUint32(at + offset, true)
      length = field(0)
      if (length === 0) break
      const type = field(TYPE)
      const isShifted = shifts.size > 0 && (type === PUT || type === DELETE_COMPONENT)
      if (type !== CORRECTION && !isShifted) continue

      const [entity, componentId, timestamp] = [field(ENTITY), field(COMPONENT), field(TIMESTAMP)]
      const key = `${numberOf(entity)} ${componentId}`
      if (type === CORRECTION) {
        view.setUint32(at + TYPE, PUT, true)
        if (store.cell(entity, componentId))
          shifts.set(key, Math.max(0, store.nextTimestamp(entity, componentId) - timestamp))
      }
      view.setUint32(at + TIMESTAMP, timestamp + (shifts.get(key) ?? 0), true)
    }
    return bytes
  }
}
