import * as z from 'zod'
import { type Limits, limitMessage } from '../limits.js'

/** The longest name in a room is a wallet's. */
const LONGEST_NAME = 64
const shape = z.object({ data: z.union([z.string(), z.instanceof(Uint8Array)]), to: z.array(z.string()) })

/** Text of `send`, or bytes of `sendBinary`. With no addressee it is for all others in the room. */
export interface Sent {
  data: Uint8Array | string
  to: string[]
}

export const sizeOfData = (data: Sent['data']): number => Buffer.byteLength(data)

/** What one copy has sent to its room since its last tick, within the limits of Decentraland's hosts. */
export class Outbox {
  private readonly messages: Sent[] = []
  private readonly warned = new Set<keyof Limits>()

  constructor(
    private readonly limits: Limits,
    private readonly warn: (text: string) => void,
  ) {}

  /** `message` is whatever the scene has passed. */
  add(message: unknown): void {
    const { limits, messages } = this
    const { data, to } = shape.parse(message)
    const size = sizeOfData(data)
    if (size > limits.roomMessageBytes) this.drop('roomMessageBytes', `it has ${size} bytes`)
    else if (to.length > limits.roomAddressees) this.drop('roomAddressees', `it has ${to.length} addressees`)
    else if (messages.length >= limits.roomMessagesPerTick) this.drop('roomMessagesPerTick', 'this tick has too many')
    else messages.push({ data, to: to.map((name) => (name.length > LONGEST_NAME ? '' : name.toLowerCase())) })
  }

  take(): Sent[] {
    this.warned.clear()
    return this.messages.splice(0)
  }

  private drop(limit: keyof Limits, why: string): void {
    if (!this.warned.has(limit))
      this.warn(`A message to the room was dropped, because ${why}: ${limitMessage(this.limits, limit)}.`)
    this.warned.add(limit)
  }
}
