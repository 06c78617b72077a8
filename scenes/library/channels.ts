import utf8 from '@protobufjs/utf8'
import { Listeners } from '../../crdt/mirror/listeners.js'
import type { Unsubscribe } from '../../crdt/mirror/types.js'
import { invalid, ScenelinkError } from '../contract/errors.js'
import type { Link } from '../contract/link.js'

type Message = [value: unknown, scene: string]

/** The message channels of one share or one mirror. A received message waits until its channel has a listener. */
export class Channels {
  private readonly channels = new Map<string, { listeners: Listeners<Message>; waiting: Message[] }>()

  constructor(private readonly link: Link) {}

  serialize(channel: string, value: unknown): string {
    const json = JSON.stringify(value ?? null)
    if (json === undefined) throw invalid(`A message on "${channel}" must be a value that JSON can hold.`)
    const limit = this.link.limits.messageBytes
    const size = utf8.length(json)
    if (size <= limit) return json
    const what = `A message on "${channel}" has ${size} bytes as JSON`
    throw new ScenelinkError('limit', `${what}, and the limit "messageBytes" is ${limit}.`)
  }

  listen(channel: string, callback: (...message: Message) => void): Unsubscribe {
    const { listeners, waiting } = this.channel(channel)
    return listeners.add(callback, waiting.splice(0))
  }

  deliver(channel: string, json: string, scene: string): void {
    const { listeners, waiting } = this.channel(channel)
    const message: Message = [JSON.parse(json), scene]
    if (listeners.size > 0) listeners.emit(...message)
    else if (waiting.length < this.link.limits.pendingMessages) waiting.push(message)
    else
      this.link.warn(
        `A message from "${scene}" was dropped: ${waiting.length} on "${channel}" wait for an onMessage().`,
      )
  }

  private channel(name: string): { listeners: Listeners<Message>; waiting: Message[] } {
    const channel = this.channels.get(name) ?? { listeners: new Listeners(this.link.reportError), waiting: [] }
    this.channels.set(name, channel)
    return channel
  }
}
