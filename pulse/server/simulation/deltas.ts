import { MAX_PEERS } from '../../protocol/limits.js'
import { STATE_FIELDS } from '../../protocol/state.js'
import { Batch } from '../../transport/batch.js'
import type { Counters } from '../monitoring/counters.js'
import { fieldMask, type SnapshotRing } from './snapshot-ring.js'
import type { Subject } from './subject.js'

export type Tier = 0 | 1 | 2

const EVERY_FIELD = fieldMask(STATE_FIELDS)
const NEAR_ONLY = fieldMask(['slideBlend', 'headYaw', 'headPitch'])
const NOT_FAR = fieldMask(['velocityX', 'velocityY', 'velocityZ', 'movementBlend'])
export const TIER_FIELDS = [EVERY_FIELD, EVERY_FIELD & ~NEAR_ONLY, EVERY_FIELD & ~NEAR_ONLY & ~NOT_FAR] as const

/** Every delta carries `stateFlags`, since two more bytes cost less than a client missing a jump or a landing. */
const ALWAYS_SENT = fieldMask(['stateFlags'])

// `ServerMessage.player_state_delta` is written by hand, since this is the server's most frequent work. Its fields are
// all varints, and at their largest stay under 128 bytes together, so its length takes one byte.
const DELTA_TAG = 0x1a
const HEADER_BYTES = 2
const MAX_DELTA_BYTES = HEADER_BYTES + 127
const FIRST_STATE_FIELD = 5

function writeVarint(out: DataView, at: number, value: number): number {
  while (value > 0x7f) {
    out.setUint8(at++, value | 0x80)
    value >>>= 7
  }
  out.setUint8(at, value)
  return at + 1
}

function writeField(out: DataView, at: number, fieldNumber: number, value: number): number {
  return writeVarint(out, writeVarint(out, at, fieldNumber << 3), value)
}

function writeUnlessZero(out: DataView, at: number, fieldNumber: number, value: number): number {
  return value === 0 ? at : writeField(out, at, fieldNumber, value)
}

/** Writes a delta message at `start`, and returns the offset at which it ends. */
function encode(
  out: DataView,
  start: number,
  id: number,
  ring: SnapshotRing,
  baseline: number,
  fields: number,
): number {
  let at = writeUnlessZero(out, start + HEADER_BYTES, 1, id)
  at = writeUnlessZero(out, at, 2, baseline)
  at = writeUnlessZero(out, at, 3, ring.latest)
  at = writeUnlessZero(out, at, 4, ring.serverTick(ring.latest))
  for (let column = 0; fields >> column !== 0; column++) {
    if (fields & (1 << column)) at = writeField(out, at, FIRST_STATE_FIELD + column, ring.code(ring.latest, column))
  }
  out.setUint8(start, DELTA_TAG)
  out.setUint8(start + 1, at - start - HEADER_BYTES)
  return at
}

/** The byte offset of a delta's record in the buffer of `Deltas`. */
export type Delta = number

// A record: the subject's next record (4 bytes), the baseline (4), the omitted fields (4), the tier (1), the message.
const NEXT = 0
const BASELINE = 4
const OMITTED = 8
const TIER = 12
const MESSAGE = 13
const NO_DELTA = -1
/** A tick of 4,095 players needs about a quarter of this. A full buffer is cleared, and deltas are encoded again. */
const CAPACITY_BYTES = 2 * 1024 * 1024

/**
 * A cache of one tick's encoded deltas, so that observers with the same baseline and tier share one encoding. Each
 * subject's records form a linked list, headed by the first one requested, since most observers want that delta.
 */
export class Deltas {
  private readonly buffer = new Uint8Array(CAPACITY_BYTES)
  private readonly batch = new Batch(this.buffer, MAX_PEERS)
  private readonly bytes = this.batch.source
  private readonly firsts = new Int32Array(MAX_PEERS).fill(NO_DELTA)
  private end = 0

  constructor(
    private readonly subjects: readonly (Subject | undefined)[],
    private readonly counters: Counters,
  ) {}

  /** Returns the shared batch, emptied, after making room in the buffer for a new delta of every subject. */
  startBatch(): Batch {
    if (this.end + MAX_PEERS * (MESSAGE + MAX_DELTA_BYTES) > CAPACITY_BYTES) this.clear()
    this.batch.clear()
    return this.batch
  }

  /** Finds or encodes the delta from `baseline` to a subject's newest snapshot. Valid until the next `startBatch`. */
  find(id: number, baseline: number, tier: Tier): Delta {
    const { bytes } = this
    for (let delta = this.firsts[id] as Delta; delta !== NO_DELTA; delta = bytes.getInt32(delta + NEXT, true)) {
      if (bytes.getInt32(delta + BASELINE, true) === baseline && bytes.getUint8(delta + TIER) === tier) return delta
    }
    return this.add(id, baseline, tier)
  }

  addToBatch(delta: Delta): void {
    this.batch.add(delta + MESSAGE, this.lengthOf(delta))
  }

  /** A copy of a delta's bytes, which form a whole `ServerMessage`. */
  copyOf(delta: Delta): Uint8Array {
    return this.buffer.slice(delta + MESSAGE, delta + MESSAGE + this.lengthOf(delta))
  }

  /** A bit mask of the fields that changed, but that the delta's tier leaves out. */
  omittedBy(delta: Delta): number {
    return this.bytes.getInt32(delta + OMITTED, true)
  }

  clear(): void {
    this.firsts.fill(NO_DELTA)
    this.end = 0
  }

  private lengthOf(delta: Delta): number {
    return HEADER_BYTES + this.bytes.getUint8(delta + MESSAGE + 1)
  }

  private add(id: number, baseline: number, tier: Tier): Delta {
    const { bytes, end: delta } = this
    const { ring } = this.subjects[id] as Subject
    const changed = ring.changedSince(baseline)
    bytes.setInt32(delta + BASELINE, baseline, true)
    bytes.setInt32(delta + OMITTED, changed & ~TIER_FIELDS[tier], true)
    bytes.setUint8(delta + TIER, tier)
    this.end = encode(bytes, delta + MESSAGE, id, ring, baseline, (changed & TIER_FIELDS[tier]) | ALWAYS_SENT)
    this.link(id, delta)
    this.counters.deltasEncoded++
    return delta
  }

  /** Inserts a record into its subject's list, behind the head if there is one. */
  private link(id: number, delta: Delta): void {
    const { bytes } = this
    const first = this.firsts[id] as Delta
    bytes.setInt32(delta + NEXT, first === NO_DELTA ? NO_DELTA : bytes.getInt32(first + NEXT, true), true)
    if (first === NO_DELTA) this.firsts[id] = delta
    else bytes.setInt32(first + NEXT, delta, true)
  }
}
