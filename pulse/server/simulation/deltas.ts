import { STATE_FIELDS } from '../../protocol/state.js'
import type { Counters } from '../counters.js'
import { FIELD_COUNT, fieldMask, RING_SIZE, type SnapshotRing } from './snapshot-ring.js'

export type Tier = 0 | 1 | 2
const TIER_COUNT = 3

const EVERY_FIELD = fieldMask(STATE_FIELDS)
const NEAR_ONLY = fieldMask(['slideBlend', 'headYaw', 'headPitch'])
const NOT_FAR = fieldMask(['velocityX', 'velocityY', 'velocityZ', 'movementBlend'])
export const TIER_FIELDS = [EVERY_FIELD, EVERY_FIELD & ~NEAR_ONLY, EVERY_FIELD & ~NEAR_ONLY & ~NOT_FAR] as const

/** Clients take a missed jump or landing worse than two more bytes. */
const ALWAYS_SENT = fieldMask(['stateFlags'])

export interface Delta {
  baseline: number
  sequence: number
  /** A whole `ServerMessage`. */
  bytes: Uint8Array
  /** The fields that changed, but that the tier leaves out. */
  omitted: number
}

// `ServerMessage.player_state_delta` is written by hand, since this is the server's most frequent work. Its fields are
// all varints, and at their largest stay under 128 bytes together, so its length takes one byte.
const DELTA_TAG = 0x1a
const HEADER_BYTES = 2
const FIRST_STATE_FIELD = 5
const scratch = new Uint8Array(HEADER_BYTES + 127)

function writeVarint(at: number, value: number): number {
  while (value > 0x7f) {
    scratch[at++] = value | 0x80
    value >>>= 7
  }
  scratch[at] = value
  return at + 1
}

function writeField(at: number, fieldNumber: number, value: number): number {
  return writeVarint(writeVarint(at, fieldNumber << 3), value)
}

function writeUnlessZero(at: number, fieldNumber: number, value: number): number {
  return value === 0 ? at : writeField(at, fieldNumber, value)
}

function encode(subjectId: number, ring: SnapshotRing, baseline: number, fields: number): Uint8Array {
  let at = writeUnlessZero(HEADER_BYTES, 1, subjectId)
  at = writeUnlessZero(at, 2, baseline)
  at = writeUnlessZero(at, 3, ring.latest)
  at = writeUnlessZero(at, 4, ring.serverTick(ring.latest))
  for (let column = 0; column < FIELD_COUNT; column++) {
    if (fields & (1 << column)) at = writeField(at, FIRST_STATE_FIELD + column, ring.code(ring.latest, column))
  }
  scratch[0] = DELTA_TAG
  scratch[1] = at - HEADER_BYTES
  return scratch.slice(0, at)
}

/** One subject's deltas to its newest snapshot. Each is encoded once, for all who share its baseline and tier. */
export class Deltas {
  private readonly cache = new Array<Delta | undefined>(RING_SIZE * TIER_COUNT).fill(undefined)

  constructor(
    private readonly subjectId: number,
    private readonly ring: SnapshotRing,
    private readonly counters: Counters,
  ) {}

  from(baseline: number, tier: Tier): Delta {
    const { ring, cache } = this
    const place = (baseline & (RING_SIZE - 1)) * TIER_COUNT + tier
    const cached = cache[place]
    if (cached?.sequence === ring.latest && cached.baseline === baseline) return cached

    const changed = ring.changedSince(baseline)
    const bytes = encode(this.subjectId, ring, baseline, (changed & TIER_FIELDS[tier]) | ALWAYS_SENT)
    const delta = { baseline, sequence: ring.latest, bytes, omitted: changed & ~TIER_FIELDS[tier] }
    cache[place] = delta
    this.counters.deltasEncoded++
    return delta
  }
}
