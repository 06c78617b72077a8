// A bundle of its own, which only the scenes that name these classes pay for.
import { TextDecoder, TextEncoder } from '@exodus/bytes/encoding-lite.js'

Object.assign(globalThis, { TextDecoder, TextEncoder })
