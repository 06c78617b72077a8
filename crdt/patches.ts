// A patch stands for a put of a Transform whose former value the reader has. It is little-endian:
//
//   mask, uint16   entity number, uint16   timestamp, uint32   the words that differ, 4 bytes each
//
// Bits 0 to 10 of the mask name those words. Without `HAS_NUMBER` the number is that of the patch before, plus one.
// Without `HAS_TIMESTAMP` the timestamp is that of the former value, plus one.
import { copy, type Memory, memoryOf, viewOf } from './bytes.js'
import { numberOf } from './entity.js'
import { MessageReader, MessageWriter, PUT } from './framing.js'
import { TRANSFORM_BYTES, TRANSFORM_ID } from './transform.js'

export const WORDS = TRANSFORM_BYTES / 4
export const HAS_TIMESTAMP = 1 << WORDS
export const HAS_NUMBER = HAS_TIMESTAMP << 1

interface Held {
  entity: number
  timestamp: number
  readonly value: Memory
}

const out = new MessageWriter()

/** A reader's latest Transforms of one scene, by which it turns patches back into puts. A reset needs a new one. */
export class PatchReader {
  private readonly held = new Map<number, Held>()

  /** An update's messages, with its patches as puts behind them. Throws for a patch that fits no Transform. */
  expand(messages: Uint8Array, patches: Uint8Array | undefined): Uint8Array {
    for (const message = new MessageReader(messages, () => {}); message.next(); )
      if (message.type === PUT && message.componentId === TRANSFORM_ID) this.hold(message)
    if (!patches?.length) return messages

    out.take()
    out.framed(messages)
    const view = viewOf(patches)
    let at = 0
    const skip = (bytes: number): number => {
      at += bytes
      return at - bytes
    }
    for (let number = 0; at < patches.length; ) {
      const mask = view.getUint16(skip(2), true)
      number = mask & HAS_NUMBER ? view.getUint16(skip(2), true) : number + 1
      const held = this.held.get(number)
      if (!held) throw new Error('A patch is for a Transform that was never sent.')
      held.timestamp = mask & HAS_TIMESTAMP ? view.getUint32(skip(4), true) : held.timestamp + 1
      for (let word = 0; word < WORDS; word++)
        if (mask & (1 << word)) held.value.view.setInt32(4 * word, view.getInt32(skip(4), true), true)
      out.putFrom(held.entity, TRANSFORM_ID, held.timestamp, held.value, 0, TRANSFORM_BYTES)
    }
    return out.take()
  }

  private hold({ entity, timestamp, memory, valueStart }: MessageReader): void {
    const value = this.held.get(numberOf(entity))?.value ?? memoryOf(new Uint8Array(TRANSFORM_BYTES))
    copy(memory, valueStart, TRANSFORM_BYTES, value, 0)
    this.held.set(numberOf(entity), { entity, timestamp, value })
  }
}
