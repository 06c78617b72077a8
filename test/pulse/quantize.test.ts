import { expect, test } from 'vitest'
import { isOnGrid, PARCEL_COUNT, parcelAt, parcelIndexOf, placeOf, positionOf } from '../../pulse/protocol/parcels.js'
import * as quantizers from '../../pulse/protocol/quantize.js'
import { codesOf, STATE_FIELDS } from '../../pulse/protocol/state.js'
import vectors from './recordings/quantize-vectors.json'

const BY_FIELD = {
  position_x: quantizers.IN_PARCEL,
  position_y: quantizers.ALTITUDE,
  velocity_x: quantizers.VELOCITY,
  rotation_y: quantizers.ANGLE,
  movement_blend: quantizers.MOVEMENT_BLEND,
  slide_blend: quantizers.SLIDE_BLEND,
  point_at_x: quantizers.POINT_AT_GROUND,
  point_at_y: quantizers.POINT_AT_HEIGHT,
}

test.each(vectors.kinds)('$fields quantize exactly as in Pulse', ({ fields, bits, encode, decode }) => {
  const quantizer = BY_FIELD[fields[0]]
  expect(quantizer.maxCode).toBe(2 ** bits - 1)
  for (const { input, code, decoded } of encode) {
    expect([input, quantizer.encode(input), quantizer.decode(code)]).toEqual([input, code, decoded])
  }
  expect(decode.map(([code]) => [code, quantizer.decode(code)])).toEqual(decode)
  expect(quantizer.encode(Number.NaN)).toBe(0)
})

test('parcels have the indexes that Pulse gives them', () => {
  expect(PARCEL_COUNT).toBe(vectors.parcels.count)
  for (const { x, z, index } of vectors.parcels.encode) expect(parcelIndexOf(x, z)).toBe(index)
  for (const { x, z, index } of vectors.parcels.decode) expect(parcelAt(index)).toEqual({ x, z })
})

test('world positions travel as in Pulse', () => {
  for (const { input, index, codes, decoded } of vectors.parcels.world) {
    const [x, y, z] = input
    const place = placeOf({ x, y, z })
    expect(Object.values(place)).toEqual([index, ...codes])
    expect(Object.values(positionOf(place))).toEqual(decoded)
  }
})

test('a position beside the grid is refused, not taken for a parcel of another row', () => {
  expect(isOnGrid(166, 0)).toBe(false)
  expect(() => placeOf({ x: 166 * 16, y: 0, z: 0 })).toThrow(/outside the world/)
  expect(() => placeOf({ x: Number.NaN, y: 0, z: 0 })).toThrow(/outside the world/)
})

test('the codes of a state come in the order of its fields', () => {
  expect(codesOf(Object.fromEntries(STATE_FIELDS.map((field) => [field, field])))).toEqual(STATE_FIELDS)
})
