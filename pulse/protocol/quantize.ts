/** Turns a number into the small integer that travels on the wire, and back. */
export interface Quantizer {
  readonly maxCode: number
  encode(value: number): number
  decode(code: number): number
}

// Halves round to even and every step is float32, because the .NET clients do it so.
const f32 = Math.fround

function roundHalfEven(value: number): number {
  const rounded = Math.round(value)
  return rounded - value === 0.5 && rounded % 2 === 1 ? rounded - 1 : rounded
}

/** NaN becomes 0. */
function clamp01(value: number): number {
  return value > 0 ? Math.min(value, 1) : 0
}

function linear(min: number, max: number, bits: number): Quantizer {
  const steps = 2 ** bits - 1
  const span = max - min
  return {
    maxCode: steps,
    encode: (value) => roundHalfEven(f32(clamp01(f32(f32(f32(value) - min) / span)) * steps)),
    decode: (code) => f32(f32(f32(code / steps) * span) + min),
  }
}

/** A signed quantizer, finest near zero: the lowest bit is the sign, and the rest the magnitude's square root. */
function squared(max: number, bits: number): Quantizer {
  const steps = 2 ** (bits - 1) - 1
  return {
    maxCode: 2 ** bits - 1,
    encode(value) {
      const root = f32(Math.sqrt(clamp01(f32(Math.abs(f32(value)) / max))))
      const magnitude = roundHalfEven(f32(root * steps))
      return 2 * magnitude + (value < 0 && magnitude > 0 ? 1 : 0)
    },
    decode(code) {
      const magnitude = f32(max * f32(f32((code >> 1) / steps) ** 2))
      return code & 1 ? 0 - magnitude : magnitude
    },
  }
}

export const IN_PARCEL: Quantizer = linear(0, 16, 8)
export const ALTITUDE: Quantizer = linear(0, 200, 13)
export const VELOCITY: Quantizer = squared(50, 8)
export const ANGLE: Quantizer = linear(0, 360, 7)
export const MOVEMENT_BLEND: Quantizer = linear(0, 3, 5)
export const SLIDE_BLEND: Quantizer = linear(0, 1, 4)
export const POINT_AT_GROUND: Quantizer = linear(-3000, 3000, 17)
export const POINT_AT_HEIGHT: Quantizer = linear(0, 200, 7)
