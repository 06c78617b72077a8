import { MAX_TRANSPORT_BYTES } from '../connection.js'
import { At, type Command } from './wire.js'

/** A generous cap: the largest message takes 16 fragments at the smallest MTU. */
const MAX_FRAGMENTS = 256

export function isValidFragment(fragment: Command): boolean {
  const count = fragment.u32(At.fragmentCount)
  const total = fragment.u32(At.totalLength)
  const offset = fragment.u32(At.fragmentOffset)
  const fits = offset < total && offset + fragment.payload.length <= total
  return fits && total <= MAX_TRANSPORT_BYTES && count <= MAX_FRAGMENTS && fragment.u32(At.fragmentIndex) < count
}

/** Reassembles one message at a time from valid fragments. A fragment of another message discards the partial one. */
export class Reassembly {
  private partial?: { key: string; message: Buffer; seen: Set<number> }

  /** Returns the message once it is complete. `era` tells apart messages that have the same fragment `number`. */
  add(fragment: Command, era = 0): Buffer | undefined {
    const count = fragment.u32(At.fragmentCount)
    const total = fragment.u32(At.totalLength)
    const key = `${era} ${fragment.u16(At.number)} ${count} ${total}`
    if (this.partial?.key !== key) this.partial = { key, message: Buffer.alloc(total), seen: new Set() }

    const { message, seen } = this.partial
    const index = fragment.u32(At.fragmentIndex)
    if (!seen.has(index)) message.set(fragment.payload, fragment.u32(At.fragmentOffset))
    if (seen.add(index).size < count) return undefined
    this.partial = undefined
    return message
  }
}
