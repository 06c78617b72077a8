import type { PlayerState } from '../../proto/generated/decentraland/pulse/pulse_shared.js'
import { MAX_EMOTE_ID_LENGTH, MAX_EMOTE_MS, MAX_GLIDE_STATE, MAX_REALM_LENGTH, MAX_STATE_FLAGS } from './limits.js'
import { PARCEL_COUNT } from './parcels.js'
import {
  ALTITUDE,
  ANGLE,
  IN_PARCEL,
  MOVEMENT_BLEND,
  POINT_AT_GROUND,
  POINT_AT_HEIGHT,
  SLIDE_BLEND,
  VELOCITY,
} from './quantize.js'
import { codesOf, STATE_FIELDS, type StateField } from './state.js'

// Each check returns a description of the problem, or undefined. The server disconnects on one; the client throws.

export const MAX_INT32 = 2 ** 31 - 1

const MAX_CODES: Record<StateField, number> = {
  parcelIndex: PARCEL_COUNT - 1,
  positionX: IN_PARCEL.maxCode,
  positionY: ALTITUDE.maxCode,
  positionZ: IN_PARCEL.maxCode,
  velocityX: VELOCITY.maxCode,
  velocityY: VELOCITY.maxCode,
  velocityZ: VELOCITY.maxCode,
  rotationY: ANGLE.maxCode,
  movementBlend: MOVEMENT_BLEND.maxCode,
  slideBlend: SLIDE_BLEND.maxCode,
  headYaw: ANGLE.maxCode,
  headPitch: ANGLE.maxCode,
  stateFlags: MAX_STATE_FLAGS,
  glideState: MAX_GLIDE_STATE,
  jumpCount: MAX_INT32,
  pointAtX: POINT_AT_GROUND.maxCode,
  pointAtY: POINT_AT_HEIGHT.maxCode,
  pointAtZ: POINT_AT_GROUND.maxCode,
}

const MAX_BY_COLUMN = STATE_FIELDS.map((field) => MAX_CODES[field])

export function integerError(name: string, value: number | undefined, max: number): string | undefined {
  if (value === undefined || (Number.isInteger(value) && value >= 0 && value <= max)) return undefined
  return `${name} must be a whole number from 0 to ${max}, not ${value}`
}

function textError(name: string, text: string, max: number): string | undefined {
  return text.length >= 1 && text.length <= max ? undefined : `${name} must have 1 to ${max} characters`
}

export function stateError(state: Partial<PlayerState> | undefined): string | undefined {
  if (!state) return 'the state is missing'
  const codes = codesOf(state)
  for (let column = 0; column < codes.length; column++) {
    const fault = integerError(STATE_FIELDS[column] as string, codes[column], MAX_BY_COLUMN[column] as number)
    if (fault) return fault
  }
  return undefined
}

export function realmError(realm: string): string | undefined {
  return textError('a realm', realm, MAX_REALM_LENGTH)
}

export function emoteError(id: string, durationMs: number | undefined): string | undefined {
  return textError('an emote id', id, MAX_EMOTE_ID_LENGTH) ?? integerError('durationMs', durationMs, MAX_EMOTE_MS)
}

export function throwIf(fault: string | undefined): void {
  if (fault) throw new RangeError(`Pulse would refuse this: ${fault}.`)
}
