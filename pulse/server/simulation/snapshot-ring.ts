import { PlayerAnimationFlags as Flags, PlayerState } from '../../../proto/generated/decentraland/pulse/pulse_shared.js'
import { codesOf, STATE_FIELDS, type StateField } from '../../protocol/state.js'

/** A power of two, so that a sequence's low bits are its row. */
const RING_SIZE = 32
const FIELD_COUNT = STATE_FIELDS.length
const TICK_COLUMN = FIELD_COUNT
const COLUMNS = FIELD_COUNT + 1
/** Marks a field that a snapshot lacks. No valid quantized value is negative. */
const ABSENT = -1

/** A set of fields as a bit mask, with one bit for each index of `STATE_FIELDS`. */
export function fieldMask(fields: readonly StateField[]): number {
  return fields.reduce((mask, field) => mask | (1 << STATE_FIELDS.indexOf(field)), 0)
}

const rowOf = (sequence: number): number => (sequence & (RING_SIZE - 1)) * COLUMNS

export function withoutStrayPoint(state: PlayerState): PlayerState {
  if ((state.pointAtX ?? state.pointAtY ?? state.pointAtZ) === undefined) return state
  const whole = state.pointAtX !== undefined && state.pointAtY !== undefined && state.pointAtZ !== undefined
  if (whole && state.stateFlags & Flags.POINTING_AT) return state
  return { ...state, pointAtX: undefined, pointAtY: undefined, pointAtZ: undefined }
}

/** A ring buffer of a subject's snapshots. A row holds the values in the order of `STATE_FIELDS`, then server time. */
export class SnapshotRing {
  latest = -1
  private readonly cells = new Int32Array(RING_SIZE * COLUMNS)

  has(sequence: number): boolean {
    return sequence >= 0 && sequence <= this.latest && sequence > this.latest - RING_SIZE
  }

  /** Adds a snapshot. Without `state`, it repeats the values of the newest snapshot. */
  push(serverTick: number, state?: PlayerState): void {
    const previous = rowOf(this.latest)
    const row = rowOf(++this.latest)
    if (state) {
      const codes = codesOf(state)
      for (let column = 0; column < FIELD_COUNT; column++) this.cells[row + column] = codes[column] ?? ABSENT
    } else {
      this.cells.copyWithin(row, previous, previous + FIELD_COUNT)
    }
    this.cells[row + TICK_COLUMN] = serverTick
  }

  isLatest(state: PlayerState): boolean {
    return (
      this.latest >= 0 && codesOf(state).every((code, column) => this.code(this.latest, column) === (code ?? ABSENT))
    )
  }

  code(sequence: number, column: number): number {
    return this.cells[rowOf(sequence) + column] as number
  }

  serverTick(sequence: number): number {
    return this.code(sequence, TICK_COLUMN) >>> 0
  }

  state(sequence: number): PlayerState {
    const state = PlayerState.create()
    STATE_FIELDS.forEach((field, column) => {
      const code = this.code(sequence, column)
      if (code !== ABSENT) state[field] = code
    })
    return state
  }

  /** A mask of the newest snapshot's fields that differ from `baseline`: all, if the ring has dropped `baseline`. */
  changedSince(baseline: number): number {
    const { cells } = this
    const kept = this.has(baseline)
    const newest = rowOf(this.latest)
    const former = rowOf(baseline)
    let changed = 0
    for (let column = 0; column < FIELD_COUNT; column++) {
      const code = cells[newest + column]
      if (code !== ABSENT && !(kept && code === cells[former + column])) changed |= 1 << column
    }
    return changed
  }
}
