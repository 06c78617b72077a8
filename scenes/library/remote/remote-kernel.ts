import { NO_BYTES } from '../../../crdt/bytes.js'
import type { Refusal, RequestEntitiesUpdatesRequest } from '../../../proto/generated/scenelink/scene_communication.js'
import type { FromScene, Link, ToScene } from '../../contract/link.js'
import { REPLY, REQUEST } from '../../explorer/frames.js'
import { ExplorerLine, type KernelAddress, type Loss, type Welcome } from '../../explorer/line.js'
import { aroundSystems, detachedLink } from '../engine-link.js'
import { KernelConnection } from '../kernel-connection.js'
import { Requester } from '../requester/requester.js'
import { type MirrorNews, readNews, readResponse, writePush } from './wire.js'

const DEFAULT_TIMEOUT_MS = 10_000
/** The kernel can say why a request has timed out, so its answer is waited for this much longer. */
const GRACE_MS = 2000
/** A connection outlasts its last mirror by this long, so that the mirror's last writes arrive. */
const LINGER_SECONDS = 10
/** The field `mirrors` of a `Login`. */
const MIRRORS_FIELD = 7

/** A mirror, or a request for one, which is made again on each new connection. */
interface OpenRequest {
  readonly request: RequestEntitiesUpdatesRequest
  /** Endless once the request has had a grant. */
  remainingMs: number
  isSent: boolean
}

/** A kernel that this scene reaches over its players' port, as the explorer's player. */
export class RemoteKernel {
  readonly requester: Requester
  private readonly connection: KernelConnection
  private readonly line: ExplorerLine
  private readonly open = new Map<number, OpenRequest>()
  /** The failed receipts that are due if the connection is lost, by pairing and ticket. */
  private readonly unanswered = new Map<string, ToScene>()
  private lastPairingId = 0
  private seen = 0
  private idleSeconds = 0
  private loss: Loss | undefined

  constructor(
    private readonly address: KernelAddress,
    scene: Link['scene'],
    defined: ConstructorParameters<typeof Requester>[1],
  ) {
    this.connection = new KernelConnection({
      ...detachedLink(),
      scene,
      requestEntitiesUpdates: async (request) => {
        const pairingId = ++this.lastPairingId
        this.open.set(pairingId, { request, remainingMs: request.timeoutMs ?? DEFAULT_TIMEOUT_MS, isSent: false })
        return { ...readResponse(NO_BYTES), pairingId, pending: true }
      },
    })
    this.requester = new Requester(this.connection, defined)
    this.line = new ExplorerLine(address, {
      writeLogin: (pbf) => pbf.writeBooleanField(MIRRORS_FIELD, true),
      onWelcome: (welcome) => this.onWelcome(welcome),
      onReply: ({ field, bytes }) => field === REPLY.mirrorNews && this.onNews(readNews(bytes)),
      onLoss: (loss) => this.onLoss(loss),
    })
    aroundSystems(
      (dt) => this.begin(dt),
      () => this.end(),
    )
  }

  private begin(dt: number): void {
    this.idleSeconds = this.open.size + this.unanswered.size > 0 ? 0 : this.idleSeconds + dt
    if (this.idleSeconds < LINGER_SECONDS) this.line.tick(dt)
    else this.line.close()
    for (const [pairingId, open] of this.open) {
      open.remainingMs -= dt * 1000
      if (open.remainingMs >= (open.isSent ? -GRACE_MS : 0)) continue
      const reason = this.loss?.reason ?? 'It did not answer.'
      this.refuse(pairingId, {
        code: 'timeout',
        message: `The kernel at ${this.address.name} gave no mirror. ${reason}`,
      })
      if (open.isSent) this.connection.send({ $case: 'close', close: { pairingId } })
    }
    this.connection.deliver([], { dt, hasEvents: false, feeds: [] })
  }

  private end(): void {
    const events = this.connection.collect()
    for (const event of events) this.note(event)
    if (!this.line.welcome) return
    const requests = [...this.open].flatMap(([pairingId, open]) => {
      if (open.isSent) return []
      open.isSent = true
      const timeoutMs = Math.min(Math.max(0, open.remainingMs), Number.MAX_VALUE)
      return [[pairingId, { ...open.request, timeoutMs }] as [number, RequestEntitiesUpdatesRequest]]
    })
    if (requests.length + events.length > 0)
      this.line.send(REQUEST.mirrorPush, (pbf) => writePush(pbf, { seen: this.seen, requests, events }))
  }

  private note(event: FromScene): void {
    if (event.$case === 'close') this.open.delete(event.close.pairingId)
    const asked = event.$case === 'message' ? event.message : event.$case === 'ownership' && event.ownership
    if (!asked || asked.ticket === 0) return
    const { pairingId, ticket } = asked
    this.unanswered.set(`${pairingId} ${ticket}`, { $case: 'receipt', receipt: { pairingId, ticket, ok: false } })
  }

  private onWelcome({ messageBytes, pendingMessages }: Welcome): void {
    Object.assign(this.connection.link.limits, { messageBytes, pendingMessages })
    this.seen = 0
    this.loss = undefined
    for (const open of this.open.values()) open.isSent = false
  }

  private onNews({ events, feeds }: MirrorNews): void {
    // What callbacks have sent for earlier news must not pass for an answer to this.
    this.end()
    this.seen++
    for (const event of events) {
      if (event.$case === 'receipt') this.unanswered.delete(`${event.receipt.pairingId} ${event.receipt.ticket}`)
      const open = event.$case === 'response' && this.open.get(event.response.pairingId)
      if (open) open.remainingMs = Number.POSITIVE_INFINITY
      if (open && event.response.refusal) this.open.delete(event.response.pairingId)
    }
    this.requester.apply(events, feeds)
  }

  private onLoss(loss: Loss): void {
    const { code, reason } = loss
    if (this.loss?.reason !== reason)
      this.connection.link.warn(`No connection to the kernel at ${this.address.name}: ${reason}`)
    this.loss = loss
    this.end()
    const stale = [...this.open.keys()].map((pairingId): ToScene => ({ $case: 'stale', stale: { pairingId } }))
    const failed = [...this.unanswered.values()]
    this.unanswered.clear()
    for (const open of this.open.values()) open.isSent = false
    this.requester.apply([...failed, ...stale], [])
    if (code !== 'refused' && code !== 'unsupported') return
    // A mirror that has been live stays stale, and keeps trying.
    for (const [pairingId, { remainingMs }] of this.open)
      if (remainingMs < Number.POSITIVE_INFINITY)
        this.refuse(pairingId, { code: code === 'refused' ? 'denied' : code, message: reason })
  }

  private refuse(pairingId: number, refusal: Refusal): void {
    this.open.delete(pairingId)
    this.requester.apply([{ $case: 'response', response: { ...readResponse(NO_BYTES), pairingId, refusal } }], [])
  }
}
