import {
  type Clause,
  type Refusal,
  RequestEntitiesUpdatesResponse,
} from '../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import type { Feed, ToScene } from '../../scenes/contract/link.js'
import { allowsWriting } from '../../scenes/contract/texts.js'
import type { PairingEvent } from '../events.js'
import { type Limits, limitMessage } from '../limits.js'
import type { Principal } from '../writes.js'
import { boundsOf } from './clause.js'
import { Delivery, type Source } from './delivery.js'
import { EVENT_BYTES, type Item, ticketOf } from './messages.js'
import type { MirrorRequest } from './request.js'

/** A scene as its requesters see it, on this kernel or another, for one epoch: from a load to a stop or reload. */
export interface Owner {
  readonly info: SceneInfo
  attach(pairing: Pairing): void
  detach(pairing: Pairing): void
  /** Receives a write, message or ownership request from a live pairing. */
  take(pairing: Pairing, item: Item): void
  /** Whether a requester should keep its writes back, since so many of them are still waiting. */
  isCongested?(pairing: Pairing): boolean
  /** Removes every pairing, each of which then waits for the next owner of this name. */
  leave(): void
  nameOf(componentId: number): string
  /** Why this pairing has no grant yet: the refusal that its requester gets if the request times out now. */
  refusalAtTimeout(pairing: Pairing): Refusal
}

interface PairingBroker {
  readonly limits: Limits
  report(pairing: Pairing, status: PairingEvent['status'], refusal?: Refusal): void
  unknown(scene: string | number): Refusal
}

/** The names of a grant's channels are the only part of it that can be large. */
function namesLength(clauses: readonly Clause[]): number {
  return clauses.flatMap(({ channels }) => channels).reduce((sum, { length }) => sum + length, 0)
}

/** One request, from when it is made until either side ends it. It outlives its owner, and pairs again with the next. */
export class Pairing {
  owner: Owner | undefined
  /** The grant: one clause for each share that matches the request. */
  clauses: readonly Clause[] = []
  delivery: Delivery | undefined
  /** The kernel time at which the request fails, unless it has had a grant. */
  deadline = Number.POSITIVE_INFINITY
  isEnded = false
  isRefused = false
  wasLive = false
  /** Items that the owner has yet to deal with. Their receipts are due even if the pairing has ended. */
  itemsInFlight = 0
  /** How many updates the mirror has been sent, and their total size. */
  updates = 0
  bytes = 0

  private isGrantNew = false
  /** The delivery of an owner that has left, until the requester has had that owner's last tick. */
  private finalDelivery: Delivery | undefined
  private readonly events: ToScene[] = []
  private backlogBytes = 0

  constructor(
    readonly id: number,
    readonly requester: Principal,
    private readonly broker: PairingBroker,
    readonly request: MirrorRequest,
    /** Identifies the requester's kernel, if that is another, since every kernel's host has the same name. */
    readonly via?: object,
  ) {}

  get status(): 'waiting' | 'live' | 'stale' {
    if (this.delivery && this.clauses.length > 0) return 'live'
    return this.wasLive ? 'stale' : 'waiting'
  }

  get ownerName(): string {
    return this.owner?.info.name ?? String(this.request.scene)
  }

  get canWrite(): boolean {
    return this.status === 'live' && this.clauses.some(allowsWriting)
  }

  get isDone(): boolean {
    return this.isEnded && this.events.length === 0 && this.itemsInFlight === 0
  }

  get hasNews(): boolean {
    return this.events.length > 0 || this.finalDelivery !== undefined || (this.delivery?.isBehind ?? false)
  }

  /** Sets the grant, which the requester learns in its next tick. The first call for an owner sets the `source`. */
  open(clauses: readonly Clause[], source: Source): void {
    this.clauses = clauses
    this.delivery ??= new Delivery(source, this.request)
    this.isGrantNew = true
  }

  /** Passes an item to the owner. Before the mirror has this owner's snapshot its ids are stale, so the item fails. */
  forward(item: Item): void {
    if (this.delivery?.isPrimed) this.owner?.take(this, item)
    else this.sendReceipt(item, false)
  }

  sendReceipt(item: Item, ok: boolean): void {
    const ticket = ticketOf(item)
    if (ticket !== 0) this.enqueue({ $case: 'receipt', receipt: { pairingId: this.id, ticket, ok } })
  }

  /** Queues an event for the requester. Past the limit the pairing ends, since no message may be lost in silence. */
  enqueue(event: ToScene): void {
    if (this.isEnded && event.$case !== 'receipt') return
    this.events.push(event)
    this.backlogBytes +=
      EVENT_BYTES + (event.$case === 'message' ? event.message.json.length + event.message.channel.length : 0)
    const { limits } = this.broker
    if (this.backlogBytes <= limits.backlogBytes) return
    const message = `The mirror fell too far behind its messages: ${limitMessage(limits, 'backlogBytes')}.`
    this.refuse({ code: 'limit', message })
  }

  refuse(refusal: Refusal): void {
    if (this.isEnded) return
    this.broker.report(this, this.wasLive ? 'closed' : 'refused', refusal)
    const response = RequestEntitiesUpdatesResponse.fromPartial({ pairingId: this.id, refusal })
    this.events.push({ $case: 'response', response })
    this.isRefused = true
    this.end()
  }

  /** Ends the pairing because the requester asks for that, or has gone. */
  close(): void {
    if (this.isEnded) return
    if (this.wasLive) this.broker.report(this, 'closed')
    this.end()
  }

  ownerLeft(): void {
    if (this.delivery?.isPrimed) {
      this.finalDelivery = this.delivery
      this.broker.report(this, 'stale')
    }
    this.owner = undefined
    this.delivery = undefined
    this.isGrantNew = false
  }

  /** Adds what is new to the requester's next tick, and returns its size. */
  collect(now: number, events: ToScene[], feeds: Feed[]): number {
    // An old owner's last update and a new owner's snapshot never share a tick, so the requester sees `stale` between.
    const delivery = this.finalDelivery ?? this.delivery
    const isRegrant = this.isGrantNew && !this.finalDelivery && !this.isEnded
    if (isRegrant) this.announceGrant(events)
    else if (!this.wasLive && now >= this.deadline)
      this.refuse(this.owner?.refusalAtTimeout(this) ?? this.broker.unknown(this.request.scene))

    const feed = delivery?.pull(now, isRegrant || delivery === this.finalDelivery)
    if (feed) {
      feeds.push({ pairingId: this.id, ...feed })
      this.updates++
      this.bytes += feed.bytes.length
    }
    for (const event of this.events.splice(0)) events.push(event)
    const size = this.backlogBytes + (feed?.bytes.length ?? 0) + (isRegrant ? namesLength(this.clauses) : 0)
    this.backlogBytes = 0
    if (this.finalDelivery) events.push({ $case: 'stale', stale: { pairingId: this.id } })
    this.finalDelivery = undefined
    return size
  }

  private announceGrant(events: ToScene[]): void {
    const clauses = [...this.clauses]
    const owner = this.owner?.info
    const { componentIds, ...bounds } = boundsOf(clauses)
    const grant = { ...bounds, componentIds: [...componentIds], clauses, owner, sceneId: owner?.id ?? 0 }
    events.push({ $case: 'response', response: { ...grant, pairingId: this.id, pending: false, refusal: undefined } })
    this.isGrantNew = false
    this.wasLive = true
    this.broker.report(this, 'live')
  }

  private end(): void {
    this.isEnded = true
    this.delivery = undefined
    this.finalDelivery = undefined
    this.owner?.detach(this)
  }
}
