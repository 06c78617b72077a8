import utf8 from '@protobufjs/utf8'
import { Listeners } from '../../crdt/mirror/listeners.js'
import type { Unsubscribe } from '../../crdt/mirror/types.js'
import { invalid, ScenelinkError } from '../contract/errors.js'
import { outgrows } from '../contract/json.js'
import type { Link } from '../contract/link.js'

/** A message stays text until a listener gets it, since its objects can take many times the memory. */
type Message = [json: string, scene: string]

interface Channel {
  readonly listeners: Listeners<Message>
  readonly waiting: Message[]
}

/** The message channels of one share or one mirror. A received message waits until its channel has a listener. */
export class Channels {
  private readonly channels = new Map<string, Channel>()
  private unheardBytes = 0

  constructor(private readonly link: Link) {}

  serialize(channel: string, value: unknown): string {
    const json = JSON.stringify(value ?? null)
    if (json === undefined) throw invalid(`A message on "${channel}" must be a value that JSON can hold.`)
    const { messageBytes: limit, messageDepth: depth } = this.link.limits
    if (outgrows(json, { depth }))
      throw new ScenelinkError(
        'limit',
        `A message on "${channel}" is nested too deeply: the limit "messageDepth" is ${depth}.`,
      )
    const size = utf8.length(json)
    if (size <= limit) return json
    const what = `A message on "${channel}" has ${size} bytes as JSON`
    throw new ScenelinkError('limit', `${what}, and the limit "messageBytes" is ${limit}.`)
  }

  listen(channel: string, callback: (value: unknown, scene: string) => void): Unsubscribe {
    if (typeof callback !== 'function') throw new TypeError(`A callback must be a function, not ${typeof callback}.`)
    const { listeners, waiting } = this.channel(channel)
    for (const [json] of waiting) this.unheardBytes -= json.length
    return listeners.add((json, scene) => callback(JSON.parse(json), scene), waiting.splice(0))
  }

  isHeard(channel: string): boolean {
    return this.channel(channel).listeners.size > 0
  }

  deliver(channel: string, json: string, scene: string): void {
    const { listeners, waiting } = this.channel(channel)
    const { pendingMessages, unheardBytes = Number.POSITIVE_INFINITY } = this.link.limits
    const drop = (why: string): void => this.link.warn(`A message from "${scene}" was dropped: ${why}.`)
    if (listeners.size > 0) {
      listeners.emit(json, scene)
    } else if (waiting.length >= pendingMessages) {
      drop(`${waiting.length} on "${channel}" wait for an onMessage()`)
    } else if (this.unheardBytes + json.length > unheardBytes) {
      drop(`"${channel}" has no onMessage(), and the limit "unheardBytes" is ${unheardBytes}`)
    } else {
      this.unheardBytes += json.length
      waiting.push([json, scene])
    }
  }

  private channel(name: string): Channel {
    const channel = this.channels.get(name) ?? { listeners: new Listeners(this.link.reportError), waiting: [] }
    this.channels.set(name, channel)
    return channel
  }
}
