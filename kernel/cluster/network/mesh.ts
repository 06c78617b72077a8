import { randomBytes } from 'node:crypto'
import { NO_BYTES } from '../../../crdt/bytes.js'
import { type Clock, every } from '../../../platform/clock.js'
import { Packet } from '../../../proto/generated/scenelink/cluster.js'
import type { Bus } from './bus.js'
import { ReliableStream } from './reliable-stream.js'

const VERSION = 1
/** The bytes reserved in each NATS message for the fields of a `Packet` other than `data`. */
const PACKET_BYTES = 96
const BEATS_PER_STALE_TIME = 10
const KERNEL_ID = /^[0-9a-f]{16}$/
const BLANK = { ...Packet.fromPartial({ version: VERSION }), data: NO_BYTES }

export interface StreamUser {
  receive(frame: Uint8Array): void
  resume(): void
  close(reason: string): void
}

export interface MeshSettings {
  bus: Bus
  root: string
  clock: Clock
  staleMs: number
  onStream(kernelId: string, stream: ReliableStream): StreamUser
  warn(text: string): void
}

interface Session {
  readonly number: number
  readonly stream: ReliableStream
  readonly user: StreamUser
  receivedAt: number
}

/**
 * Keeps one reliable stream to each reachable kernel, and finds kernels by their heartbeats. Either side replaces a
 * stream by using a higher session number, so late packets of an abandoned stream never reach the next one.
 */
export class Mesh {
  readonly id = randomBytes(8).toString('hex')
  reachableSince: number
  readonly traffic = { sent: 0, sentBytes: 0, received: 0, receivedBytes: 0 }
  private readonly sessions = new Map<string, Session>()
  private highestSession = 0
  /** When NATS last echoed this kernel's own heartbeat. Absent while the kernel is cut off. */
  private echoAt: number | undefined
  private readonly beatMs: number
  private readonly warned = new Set<string>()
  private stopBeats: (() => void) | undefined

  constructor(private readonly settings: MeshSettings) {
    this.reachableSince = settings.clock.now()
    this.beatMs = settings.staleMs / BEATS_PER_STALE_TIME
  }

  /** Asks which kernels are running, and returns the ids that the first to answer knows. Call this before `start`. */
  async callRoll(timeoutMs: number): Promise<string[]> {
    const answer = await this.settings.bus.ask(`${this.settings.root}.roll`, timeoutMs)
    return (answer && this.read(answer)?.kernels) ?? []
  }

  start(): void {
    const { bus, root, clock } = this.settings
    bus.subscribe(`${root}.all`, (bytes) => this.receive(bytes))
    bus.subscribe(`${root}.to.${this.id}`, (bytes) => this.receive(bytes))
    bus.subscribe(`${root}.roll`, (_bytes, answer) => {
      const most = Math.floor((bus.maxPayload - PACKET_BYTES) / (this.id.length + 2))
      answer(this.write({ kernels: [this.id, ...this.sessions.keys()].slice(0, most) }))
    })
    bus.onReconnect(() => this.stopBeats && this.beat())
    this.stopBeats = every(clock, this.beatMs, () => this.beat())
    this.beat()
  }

  close(): void {
    if (!this.stopBeats) return
    this.stopBeats()
    this.stopBeats = undefined
    this.publish('all', { leaving: true })
    for (const id of this.sessions.keys()) this.end(id, 'this kernel is closing')
  }

  private beat(): void {
    const now = this.settings.clock.now()
    this.checkReach(now)
    this.publish('all', {})
    for (const [id, { stream, receivedAt }] of this.sessions) {
      if (this.isLongAgo(receivedAt, now)) this.end(id, 'it has gone silent')
      else stream.beat()
    }
  }

  /** Whether `then` counts as stale. The limit is one heartbeat early, since the next check would be past `staleMs`. */
  private isLongAgo(then: number, now: number): boolean {
    return now - then >= this.settings.staleMs - this.beatMs
  }

  private checkReach(now: number): void {
    if (this.echoAt === undefined || !this.isLongAgo(this.echoAt, now)) return
    this.echoAt = undefined
    for (const id of this.sessions.keys()) this.end(id, 'this kernel was cut off from NATS, or stalled')
  }

  private receive(bytes: Uint8Array): void {
    const packet = this.stopBeats && this.read(bytes)
    if (!packet) return
    const { from } = packet
    const now = this.settings.clock.now()
    this.traffic.received++
    this.traffic.receivedBytes += bytes.length
    this.checkReach(now)
    if (this.echoAt === undefined) this.reachableSince = now
    if (this.echoAt === undefined || from === this.id) this.echoAt = now

    if (from === this.id) return
    if (packet.leaving) {
      this.end(from, 'it has closed')
      return
    }
    const session = this.sessionFor(packet, now)
    if (session.number !== packet.session) return
    const { stream, user } = session
    const wasCongested = stream.isCongested
    session.receivedAt = now
    try {
      const frame = stream.receive(packet)
      if (frame) user.receive(frame)
      if (wasCongested && !stream.isCongested) user.resume()
    } catch (error) {
      this.end(from, `what it sent makes no sense (${(error as Error).message})`)
    }
  }

  private sessionFor({ from, session: offered }: Packet, now: number): Session {
    const known = this.sessions.get(from)
    if (known && known.number >= offered) return known
    this.end(from, 'it has lost touch with this kernel')
    // With no session open, an offered number that is not above every earlier one may belong to an ended session.
    const number = known || offered > this.highestSession ? offered : this.highestSession + 1
    this.highestSession = Math.max(this.highestSession, number)

    const stream = new ReliableStream({
      room: () => Math.max(1, this.settings.bus.maxPayload - PACKET_BYTES),
      send: (segment) => this.publish(`to.${from}`, { ...segment, session: number }),
    })
    const session = { number, stream, user: this.settings.onStream(from, stream), receivedAt: now }
    this.sessions.set(from, session)
    return session
  }

  private end(id: string, reason: string): void {
    const session = this.sessions.get(id)
    this.sessions.delete(id)
    session?.user.close(reason)
  }

  private publish(subject: string, fields: Partial<Packet>): void {
    const bytes = this.write(fields)
    this.traffic.sent++
    this.traffic.sentBytes += bytes.length
    this.settings.bus.publish(`${this.settings.root}.${subject}`, bytes)
  }

  private write(fields: Partial<Packet>): Uint8Array {
    return Packet.encode({ ...BLANK, from: this.id, ...fields }).finish()
  }

  private read(bytes: Uint8Array): Packet | undefined {
    let packet: Packet | undefined
    try {
      packet = Packet.decode(bytes)
    } catch {}
    if (!packet || !KERNEL_ID.test(packet.from))
      this.warnOnce("ignoring messages on this world's subjects that no kernel sent")
    else if (packet.version !== VERSION)
      this.warnOnce('ignoring a kernel of another version. Run one version of scenelink on all')
    else return packet
    return undefined
  }

  private warnOnce(text: string): void {
    if (!this.warned.has(text)) this.settings.warn(text)
    this.warned.add(text)
  }
}
