import type { Filter } from '../../crdt/store/filter.js'
import { Subscription } from '../../crdt/store/subscription.js'
import {
  type Clause,
  type KernelEvent,
  type Refusal,
  RequestEntitiesUpdatesResponse,
} from '../../proto/generated/scenelink/scene_communication.js'
import type { ErrorCode } from '../../scenes/contract/errors.js'
import type { Feed } from '../../scenes/contract/link.js'
import { limitMessage } from '../limits.js'
import { boundsOf, filterOf } from './clause.js'
import { Delivery, type Source } from './delivery.js'
import { type Item, sendReceipt } from './owner/inbound-queue.js'
import type { LocalOwner } from './owner/local-owner.js'
import type { OpenShare } from './owner/shares.js'
import type { Owner } from './owner.js'
import type { MirrorRequest } from './request.js'
import type { SceneConnection } from './scene-connection.js'

export type Event = NonNullable<KernelEvent['event']>

/** What one share gives this pairing. It is `open` while the owner has yet to say. */
export type Decision =
  | { state: 'open'; clause: Clause; questionId?: number }
  | { state: 'granted'; clause: Clause }
  | { state: 'denied'; reason: string }

export interface Granted {
  readonly share: OpenShare
  readonly clause: Clause
}

/** About what an event costs in memory beside its text. */
export const EVENT_BYTES = 64

/** One request, from when it is made until either side ends it. It outlives its owner, and pairs again with the next. */
export class Pairing {
  owner: Owner | undefined
  /** The grant as the requester is told it. The next three are kept only where the owner is. */
  clauses: readonly Clause[] = []
  readonly decisions = new Map<OpenShare, Decision>()
  /** The grant, in the order of the filter's selections. */
  granted: readonly Granted[] = []
  filter: Filter | undefined
  delivery: Delivery | undefined
  deadline = Number.POSITIVE_INFINITY
  isEnded = false
  /** Items that the owner has yet to deal with. Their receipts are due even if the pairing has ended. */
  itemsInFlight = 0
  /** All that the mirror has been fed. */
  updates = 0
  bytes = 0

  /** Whether the requester has ever had a grant. Until then the request can time out. */
  wasLive = false
  private subscription: Subscription | undefined
  private isGrantNew = false
  /** The owner has left, and the requester is yet to get its last tick and the news. */
  private finalDelivery: Delivery | undefined
  private events: Event[] = []
  private backlogBytes = 0

  constructor(
    readonly id: number,
    readonly requester: Pick<SceneConnection, 'name' | 'broker'>,
    readonly request: MirrorRequest,
    /** Stands for the requester's kernel, if that is another. Every kernel's host has the same name. */
    readonly via?: object,
  ) {}

  /** Whether the requester's tick that is now ending saw the present owner's state. */
  get isLive(): boolean {
    return !this.isEnded && (this.delivery?.isPrimed ?? false)
  }

  get isDone(): boolean {
    return this.isEnded && this.events.length === 0 && this.itemsInFlight === 0
  }

  get hasNews(): boolean {
    return this.events.length > 0 || this.finalDelivery !== undefined || (this.delivery?.isBehind ?? false)
  }

  grant(owner: LocalOwner, granted: readonly Granted[]): void {
    const isSame =
      granted.length === this.granted.length && granted.every((it, at) => it.clause === this.granted[at]?.clause)
    if (isSame) return
    const clauses = granted.map(({ clause }) => clause)
    this.granted = granted
    this.filter = filterOf(clauses)
    this.subscription ??= new Subscription(owner.store, this.filter)
    this.subscription.filter = this.filter
    this.open(clauses, this.subscription)
  }

  /** Has the requester told of a grant, and fed from `source` for the rest of this owner's life. */
  open(clauses: readonly Clause[], source: Source): void {
    this.clauses = clauses
    this.delivery ??= new Delivery(source, this.request)
    this.isGrantNew = true
  }

  /** Nothing goes to an owner whose snapshot the requester has not seen. */
  forward(item: Item): void {
    if (this.isLive) this.owner?.take(this, item)
    else sendReceipt(this, item, false)
  }

  /** Queues an event for the requester. Past the limit the pairing ends, since no message may be lost in silence. */
  enqueue(event: Event): void {
    if (this.isEnded && event.$case !== 'receipt') return
    this.events.push(event)
    this.backlogBytes += EVENT_BYTES + (event.$case === 'message' ? event.message.json.length : 0)
    const { limits } = this.requester.broker
    if (this.backlogBytes > limits.backlogBytes) {
      this.refuse('limit', `The mirror fell too far behind its messages: ${limitMessage(limits, 'backlogBytes')}.`)
    }
  }

  /** Ends the pairing against the requester's will. */
  refuse(code: ErrorCode, message: string): void {
    if (this.isEnded) return
    const refusal: Refusal = { code, message }
    this.requester.broker.report(this, this.wasLive ? 'closed' : 'refused', refusal)
    this.events.push({
      $case: 'response',
      response: RequestEntitiesUpdatesResponse.fromPartial({ pairingId: this.id, refusal }),
    })
    this.granted = []
    this.end()
  }

  /** Ends it at the requester's wish. The grant stays, for the writes that are still on their way. */
  close(): void {
    if (this.isEnded) return
    if (this.wasLive) this.requester.broker.report(this, 'closed')
    this.end()
  }

  ownerLeft(): void {
    if (this.isLive) {
      this.finalDelivery = this.delivery
      this.requester.broker.report(this, 'stale')
    }
    this.owner = undefined
    this.decisions.clear()
    this.granted = []
    this.filter = undefined
    this.subscription = undefined
    this.delivery = undefined
    this.isGrantNew = false
  }

  /** Adds what is new to the requester's next tick. */
  collect(now: number, events: Event[], feeds: Feed[]): void {
    // The two lives of an owner never meet in one tick, so a requester always sees `stale` between them.
    const delivery = this.finalDelivery ?? this.delivery
    const isRegrant = this.isGrantNew && !this.finalDelivery && !this.isEnded
    if (isRegrant) this.announceGrant(events)
    else if (!this.wasLive && now >= this.deadline) this.timeOut()

    const feed = delivery?.pull(now, isRegrant || delivery === this.finalDelivery)
    if (feed) {
      feeds.push({ pairingId: this.id, ...feed })
      this.updates++
      this.bytes += feed.bytes.length
    }
    for (const event of this.events.splice(0)) events.push(event)
    this.backlogBytes = 0
    if (this.finalDelivery) events.push({ $case: 'stale', stale: { pairingId: this.id } })
    this.finalDelivery = undefined
  }

  private timeOut(): void {
    const { code, message } = this.owner?.refusalAtTimeout(this) ?? this.requester.broker.unknown(this.request.scene)
    this.refuse(code as ErrorCode, message)
  }

  private announceGrant(events: Event[]): void {
    const clauses = [...this.clauses]
    const owner = this.owner?.info
    const { componentIds, ...enclosing } = boundsOf(clauses)
    const grant = { ...enclosing, componentIds: [...componentIds], clauses, owner, sceneId: owner?.id ?? 0 }
    events.push({ $case: 'response', response: { ...grant, pairingId: this.id, pending: false, refusal: undefined } })
    this.isGrantNew = false
    this.wasLive = true
    this.requester.broker.report(this, 'live')
  }

  private end(): void {
    this.isEnded = true
    this.delivery = undefined
    this.finalDelivery = undefined
    this.owner?.detach(this)
  }
}
