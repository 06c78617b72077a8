import { NO_BYTES } from '../../../crdt/bytes.js'
import type { Refusal, RequestEntitiesUpdatesRequest } from '../../../proto/generated/scenelink/scene_communication.js'
import type { FromScene, Link, LinkLimits, ToScene } from '../../contract/link.js'
import { detachedLink } from '../detached-link.js'
import { KernelConnection } from '../kernel-connection.js'
import { Requester } from '../requester/requester.js'
import { type MirrorNews, type MirrorPush, readResponse } from './wire.js'

const DEFAULT_TIMEOUT_MS = 10_000
/** The kernel can say why a request has timed out, so its answer is waited for this much longer. */
const GRACE_MS = 2000

/** A mirror, or a request for one, which is made again on each new connection. */
interface OpenRequest {
  readonly request: RequestEntitiesUpdatesRequest
  /** Endless once the request has had a grant. */
  remainingMs: number
  isSent: boolean
}

interface RemoteOptions {
  /** What messages call the kernel. */
  readonly kernel: string
  readonly link?: Partial<Pick<Link, 'scene' | 'warn'>>
  readonly defined?: ConstructorParameters<typeof Requester>[1]
  /** Called only while there is a connection. */
  send(push: MirrorPush): void
}

/** A player's mirrors of one kernel's scenes, over whatever connection to its players' port there is at the moment. */
export class RemoteMirrors {
  readonly requester: Requester
  private readonly connection: KernelConnection
  private readonly open = new Map<number, OpenRequest>()
  /** The failed receipts that are due if the connection is lost, by pairing and ticket. */
  private readonly unanswered = new Map<string, ToScene>()
  private lastPairingId = 0
  private seen = 0
  private isConnected = false
  private lossReason: string | undefined

  constructor(private readonly options: RemoteOptions) {
    this.connection = new KernelConnection({
      ...detachedLink(),
      ...options.link,
      requestEntitiesUpdates: async (request) => {
        const pairingId = ++this.lastPairingId
        this.open.set(pairingId, { request, remainingMs: request.timeoutMs ?? DEFAULT_TIMEOUT_MS, isSent: false })
        return { ...readResponse(NO_BYTES), pairingId, pending: true }
      },
    })
    this.requester = new Requester(this.connection, options.defined)
  }

  get isInUse(): boolean {
    return this.open.size + this.unanswered.size > 0
  }

  /** Begins a tick: requests time out, and the mirrors' systems run. */
  begin(dt: number): void {
    for (const [pairingId, open] of this.open) {
      open.remainingMs -= dt * 1000
      if (open.remainingMs >= (open.isSent ? -GRACE_MS : 0)) continue
      const reason = this.lossReason ?? 'It did not answer.'
      this.refuse(pairingId, {
        code: 'timeout',
        message: `The kernel at ${this.options.kernel} gave no mirror. ${reason}`,
      })
      if (open.isSent) this.connection.send({ $case: 'close', close: { pairingId } })
    }
    this.connection.deliver([], { dt, hasEvents: false, feeds: [] })
  }

  /** Sends what has been asked and written since the last call. */
  end(): void {
    const events = this.connection.collect()
    for (const event of events) this.note(event)
    if (!this.isConnected) return
    const requests = [...this.open].flatMap(([pairingId, open]) => {
      if (open.isSent) return []
      open.isSent = true
      const timeoutMs = Math.min(Math.max(0, open.remainingMs), Number.MAX_VALUE)
      return [[pairingId, { ...open.request, timeoutMs }] as [number, RequestEntitiesUpdatesRequest]]
    })
    if (requests.length + events.length > 0) this.options.send({ seen: this.seen, requests, events })
  }

  onWelcome({ messageBytes, pendingMessages, textBytes }: Omit<LinkLimits, 'shares'>): void {
    Object.assign(this.connection.link.limits, { messageBytes, pendingMessages, textBytes })
    this.isConnected = true
    this.seen = 0
    this.lossReason = undefined
    for (const open of this.open.values()) open.isSent = false
  }

  onNews({ events, feeds }: MirrorNews): void {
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

  /** Makes the mirrors stale. With `code`, the requests that have had no grant fail too. */
  onLoss(reason: string, code?: Refusal['code']): void {
    this.isConnected = false
    this.lossReason = reason
    this.end()
    const stale = [...this.open.keys()].map((pairingId): ToScene => ({ $case: 'stale', stale: { pairingId } }))
    const failed = [...this.unanswered.values()]
    this.unanswered.clear()
    for (const open of this.open.values()) open.isSent = false
    this.requester.apply([...failed, ...stale], [])
    for (const [pairingId, { remainingMs }] of this.open)
      if (code && remainingMs < Number.POSITIVE_INFINITY) this.refuse(pairingId, { code, message: reason })
  }

  private note(event: FromScene): void {
    if (event.$case === 'close') this.open.delete(event.close.pairingId)
    const asked = event.$case === 'message' ? event.message : event.$case === 'ownership' && event.ownership
    if (!asked || asked.ticket === 0) return
    const { pairingId, ticket } = asked
    this.unanswered.set(`${pairingId} ${ticket}`, { $case: 'receipt', receipt: { pairingId, ticket, ok: false } })
  }

  private refuse(pairingId: number, refusal: Refusal): void {
    this.open.delete(pairingId)
    this.requester.apply([{ $case: 'response', response: { ...readResponse(NO_BYTES), pairingId, refusal } }], [])
  }
}
