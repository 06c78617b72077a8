import { compareValues, viewOf } from '../bytes.js'
import { APPEND, DELETE_ENTITY, MessageReader, MessageWriter, PUT } from '../framing.js'
import { positionIn, ROTATION_OFFSET, SCALE_OFFSET, TRANSFORM_ID } from '../transform.js'

/** A Transform unchanged for this long is at rest. The time exceeds the gap between a moving player's updates. */
const REST_MS = 150

export interface Thresholds {
  /** Metres. */
  position: number
  /** Radians. */
  rotation: number
}

const out = new MessageWriter()

/** Holds back small Transform changes from one reader, until they add up to the threshold or the entity rests. */
export class Threshold {
  private readonly delivered = new Map<number, Uint8Array>()
  private readonly held = new Map<number, { timestamp: number; value: Uint8Array; since: number }>()

  constructor(private readonly thresholds: Thresholds) {}

  get isHolding(): boolean {
    return this.held.size > 0
  }

  /** Filters a batch and returns the messages to deliver now. `flush` also releases every held change. */
  pass(bytes: Uint8Array, now: number, flush: boolean): Uint8Array {
    const message = new MessageReader(bytes, () => {})
    while (message.next()) {
      const { type, entity, timestamp } = message
      if (type === DELETE_ENTITY || (message.componentId === TRANSFORM_ID && type !== APPEND)) {
        const value = type === PUT ? message.value() : undefined
        const last = this.delivered.get(entity)
        if (value && last && this.isSmall(last, value)) {
          this.held.set(entity, { timestamp, value, since: now })
          continue
        }
        this.record(entity, value)
      }
      out.framed(message.message())
    }

    for (const [entity, { timestamp, value, since }] of this.held) {
      if (!flush && now - since < REST_MS) continue
      out.write(entity, TRANSFORM_ID, timestamp, value)
      this.record(entity, value)
    }
    return out.take()
  }

  private record(entity: number, value: Uint8Array | undefined): void {
    this.held.delete(entity)
    if (value) this.delivered.set(entity, value)
    else this.delivered.delete(entity)
  }

  /** A change of scale or parent is never small. */
  private isSmall(before: Uint8Array, after: Uint8Array): boolean {
    if (compareValues(before.subarray(SCALE_OFFSET), after.subarray(SCALE_OFFSET)) !== 0) return false
    const from = positionIn(before)
    const to = positionIn(after)
    const distance = Math.hypot(to.x - from.x, to.y - from.y, to.z - from.z)
    return distance <= this.thresholds.position && angleBetween(before, after) <= this.thresholds.rotation
  }
}

function angleBetween(before: Uint8Array, after: Uint8Array): number {
  const from = viewOf(before)
  const to = viewOf(after)
  let dot = 0
  let fromNorm = 0
  let toNorm = 0
  for (let offset = ROTATION_OFFSET; offset < SCALE_OFFSET; offset += 4) {
    const a = from.getFloat32(offset, true)
    const b = to.getFloat32(offset, true)
    dot += a * b
    fromNorm += a * a
    toNorm += b * b
  }
  // Without the norms, float32 rounding would make a rotation differ from itself.
  return 2 * Math.acos(Math.min(1, Math.sqrt((dot * dot) / (fromNorm * toNorm))))
}
