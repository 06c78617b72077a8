import { TokenBucket } from '../../../pulse/protocol/token-bucket.js'
import { SERVER } from '../../../scenes/contract/copies.js'
import { type Limits, limitMessage } from '../../limits.js'
import type { Received } from '../../runtime/bridge.js'
import { type Sent, sizeOfData } from '../../runtime/outbox.js'
import type { Totals } from '../totals.js'

/** One player's way to every room, which a test can make slow or cut. */
export interface Network {
  isConnected: boolean
  /** The time that the next message takes between the player and the room. */
  delayMs(): number
}

export interface RoomContext {
  readonly limits: Limits
  readonly totals: Totals
  /** By wallet. A player who has none is connected, and has no delay. */
  readonly networks: ReadonlyMap<string, Network>
  now(): number
  /** Writes a warning to the scene's own log. */
  warn(text: string): void
}

export interface Traffic {
  sent: number
  sentBytes: number
  received: number
  receivedBytes: number
  /** Messages for this copy that it did not get. */
  lost: number
}

const TEXT_NOTICE =
  'In a scene with a server, what a player sends on a MessageBus reaches the server alone, as in the Bevy explorer. ' +
  'Have the server pass it on.'

/** The copies of one scene, from its load until it is reloaded. It carries bytes that it does not read. */
export class Room {
  /** By wallet, or `SERVER`. */
  readonly seats = new Map<string, Seat>()
  private readonly noticed = new Set<string>()

  constructor(
    readonly context: RoomContext,
    readonly hasServer: boolean,
  ) {}

  /** Says something once, however many copies give cause for it. */
  notice(text: string): void {
    if (!this.noticed.has(text)) this.context.warn(text)
    this.noticed.add(text)
  }
}

/** One copy's place in its room. Messages between two seats arrive in order, and only a cut or a limit loses one. */
export class Seat {
  readonly traffic: Traffic = { sent: 0, sentBytes: 0, received: 0, receivedBytes: 0, lost: 0 }
  private waiting: (Received & { dueAt: number })[] = []
  /** For each sender, when its latest message is due. */
  private readonly lastDueAt = new WeakMap<Seat, number>()
  private readonly rate: TokenBucket

  constructor(
    readonly room: Room,
    readonly name: string,
    private readonly warn: (text: string) => void,
  ) {
    const { roomMessagesPerSecond } = room.context.limits
    this.rate = new TokenBucket(roomMessagesPerSecond, roomMessagesPerSecond)
  }

  get isConnected(): boolean {
    return this.network?.isConnected ?? true
  }

  get hasWork(): boolean {
    return this.waiting.length > 0
  }

  enter(): void {
    this.room.seats.set(this.name, this)
  }

  leave(): void {
    if (this.room.seats.get(this.name) === this) this.room.seats.delete(this.name)
    this.waiting = []
  }

  send(messages: readonly Sent[]): void {
    const { room, traffic } = this
    const { limits, now, totals } = room.context
    // The SDK addresses nobody in such a scene, and leaves it to the host to keep the players apart.
    const isForServer = room.hasServer && this.name !== SERVER
    for (const { data, to } of messages) {
      traffic.sent++
      traffic.sentBytes += sizeOfData(data)
      totals.roomMessages++
      totals.roomBytes += sizeOfData(data)
      if (isForServer && typeof data === 'string') room.notice(TEXT_NOTICE)
      if (isForServer && !this.rate.take(now())) {
        const limit = limitMessage(limits, 'roomMessagesPerSecond')
        this.warn(`A message to the server was dropped, because they come too fast: ${limit}.`)
        continue
      }
      const arrivesAt = now() + (this.network?.delayMs() ?? 0)
      for (const name of isForServer ? [SERVER] : to.length > 0 ? new Set(to) : room.seats.keys())
        if (name !== this.name) room.seats.get(name)?.accept(this, data, arrivesAt)
    }
  }

  /** The messages for the tick that begins. */
  take(): Received[] {
    const { traffic } = this
    if (!this.isConnected) this.lose(this.waiting.splice(0).length)
    if (this.waiting.length === 0) return []
    const now = this.room.context.now()
    const due = this.waiting.filter(({ dueAt }) => dueAt <= now).sort((a, b) => a.dueAt - b.dueAt)
    this.waiting = this.waiting.filter(({ dueAt }) => dueAt > now)
    traffic.received += due.length
    for (const { data } of due) traffic.receivedBytes += sizeOfData(data)
    return due.map(({ from, data }) => ({ from, data }))
  }

  private get network(): Network | undefined {
    return this.room.context.networks.get(this.name)
  }

  private lose(count: number): void {
    this.traffic.lost += count
    this.room.context.totals.roomLosses += count
  }

  private accept(sender: Seat, data: Sent['data'], arrivesAt: number): void {
    const { limits } = this.room.context
    const isFull = this.waiting.length >= limits.roomWaiting
    if (isFull)
      this.warn(`Messages were dropped, because too many are waiting: ${limitMessage(limits, 'roomWaiting')}.`)
    if (isFull || !this.isConnected || !sender.isConnected) {
      this.lose(1)
      return
    }
    const dueAt = Math.max(arrivesAt + (this.network?.delayMs() ?? 0), this.lastDueAt.get(sender) ?? 0)
    this.lastDueAt.set(sender, dueAt)
    this.waiting.push({ from: sender.name, data, dueAt })
  }
}
