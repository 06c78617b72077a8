import { NO_BYTES } from '../../../crdt/bytes.js'
import type { TieRequest, TieUpdate } from '../../../proto/generated/scenelink/cluster.js'
import type { Refusal } from '../../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../../proto/generated/scenelink/scene_info.js'
import type { ToScene } from '../../../scenes/contract/link.js'
import { limitMessage } from '../../limits.js'
import type { Broker } from '../../sharing/broker.js'
import { type Item, sizeOf, ticketOf } from '../../sharing/messages.js'
import type { Owner, Pairing } from '../../sharing/pairing.js'
import { Backlog } from '../backlog.js'
import type { IncomingBatches } from '../batches.js'

/** A pairing's bond with one life of an owner on another kernel. */
interface RemotePairing {
  readonly id: number
  readonly pairing: Pairing
  readonly owner: RemoteOwner
  readonly backlog: Backlog
  /** Those of messages and requests for ownership that have no receipt yet. They outlast `isOpen`. */
  readonly tickets: Set<number>
  isOpen: boolean
  atTimeout: Refusal | undefined
}

/** One life of a scene on another kernel, as requesters on this one find it. */
export class RemoteOwner implements Owner {
  readonly componentNames = new Map<number, string>()
  private readonly bound = new Map<Pairing, RemotePairing>()

  constructor(
    private readonly ties: RemotePairings,
    readonly info: SceneInfo,
    readonly epoch: number,
  ) {}

  attach(pairing: Pairing): void {
    pairing.owner = this
    this.bound.set(pairing, this.ties.open(pairing, this))
  }

  detach(pairing: Pairing): void {
    const tie = this.bound.get(pairing)
    this.bound.delete(pairing)
    if (tie) this.ties.end(tie)
  }

  take(pairing: Pairing, item: Item): void {
    this.ties.send(this.bound.get(pairing) as RemotePairing, item)
  }

  leave(): void {
    for (const pairing of this.bound.keys()) {
      this.detach(pairing)
      pairing.ownerLeft()
    }
  }

  nameOf(componentId: number): string {
    return this.componentNames.get(componentId) ?? `component ${componentId}`
  }

  refusalAtTimeout(pairing: Pairing): Refusal {
    const message = `"${this.info.name}" did not answer within ${pairing.request.timeoutMs} ms.`
    return this.bound.get(pairing)?.atTimeout ?? { code: 'timeout', message }
  }
}

/** The requesters' end of this kernel's pairings with the owners on one other kernel. */
export class RemotePairings {
  private readonly ties = new Map<number, RemotePairing>()
  private lastId = 0
  /** What waits for the next frame: openings, items, and the latest proposal of each tie that found no room. */
  private readonly opening = new Set<RemotePairing>()
  private items: { tie: RemotePairing; item: Item }[] = []
  private readonly overflowed = new Map<RemotePairing, number>()
  private readonly queuedBytes = new Map<string, number>()

  constructor(private readonly broker: Broker) {}

  open(pairing: Pairing, owner: RemoteOwner): RemotePairing {
    const backlog = new Backlog(this.broker.limits)
    const tie = {
      id: ++this.lastId,
      pairing,
      owner,
      backlog,
      tickets: new Set<number>(),
      isOpen: true,
      atTimeout: undefined,
    }
    this.ties.set(tie.id, tie)
    this.opening.add(tie)
    return tie
  }

  end(tie: RemotePairing): void {
    tie.isOpen = false
    this.overflowed.delete(tie)
    if (!this.opening.delete(tie))
      this.items.push({ tie, item: { $case: 'close', close: { pairingId: tie.pairing.id } } })
    if (tie.tickets.size === 0) this.ties.delete(tie.id)
  }

  /** Each requester has its own room in a frame, so one that floods loses its own writes and nobody else's. */
  send(tie: RemotePairing, item: Item): void {
    const { limits, onRefusedWrite } = this.broker
    const { pairing, owner, tickets } = tie
    const requester = pairing.requester.name
    const key = `${requester}\n${owner.info.name}`
    const bytes = (this.queuedBytes.get(key) ?? 0) + sizeOf(item)
    if (bytes <= limits.proposalBytes) {
      this.queuedBytes.set(key, bytes)
      this.items.push({ tie, item })
      const ticket = ticketOf(item)
      if (ticket === 0 || tickets.has(ticket)) return
      tickets.add(ticket)
      pairing.itemsInFlight++
    } else if (item.$case === 'proposal') {
      this.overflowed.set(tie, item.proposal.sequence)
      const reason = limitMessage(limits, 'proposalBytes')
      onRefusedWrite({ requester, owner: owner.info.name, entity: 0, component: undefined, reason })
    } else {
      pairing.sendReceipt(item, false)
    }
  }

  collect(): TieRequest[] {
    const requests: TieRequest[] = []
    for (const { id, pairing, owner } of this.opening) {
      const { requester, request } = pairing
      const opening = {
        owner: owner.info.name,
        life: owner.epoch,
        requester: requester.name,
        pairingId: pairing.id,
        request: request.message,
      }
      requests.push({ tie: id, request: { $case: 'opening', opening } })
    }
    // An empty proposal comes back settled, in its turn, and that undoes the writes which it stands for.
    for (const [tie, sequence] of this.overflowed) {
      const proposal = { pairingId: tie.pairing.id, sequence, data: NO_BYTES }
      this.items.push({ tie, item: { $case: 'proposal', proposal } })
    }
    for (const { tie, item } of this.items)
      requests.push({ tie: tie.id, request: { $case: 'item', item: { event: item } } })
    this.opening.clear()
    this.items = []
    this.overflowed.clear()
    this.queuedBytes.clear()
    return requests
  }

  receive({ tie: id, batch, settled, events, componentNames, atTimeout }: TieUpdate, batches: IncomingBatches): void {
    const tie = this.ties.get(id)
    if (!tie) return
    tie.atTimeout = atTimeout ?? tie.atTimeout
    if (events.length > 0) {
      for (const [componentId, name] of Object.entries(componentNames))
        tie.owner.componentNames.set(Number(componentId), name)
      for (const { event } of events) if (event) this.relay(tie, event)
    }
    const { delivery } = tie.pairing
    if (!batch || !tie.isOpen || !delivery) return
    tie.backlog.add(batches.get(batch))
    delivery.settled = settled
  }

  /** No receipt will come any more, so what waits for one is reported as failed. */
  close(): void {
    for (const tie of this.ties.values()) {
      for (const ticket of tie.tickets)
        this.relay(tie, { $case: 'receipt', receipt: { pairingId: tie.pairing.id, ticket, ok: false } })
    }
  }

  /** A mirror goes stale when its owner is unlisted, which also covers a kernel that dies. So `stale` is not passed on. */
  private relay(tie: RemotePairing, event: ToScene): void {
    const { pairing, tickets } = tie
    if (event.$case === 'receipt' && tickets.delete(event.receipt.ticket)) {
      pairing.itemsInFlight--
      pairing.enqueue(event)
      if (!tie.isOpen && tickets.size === 0) this.ties.delete(tie.id)
    }
    if (!tie.isOpen) return
    if (event.$case === 'ownership' || event.$case === 'message' || event.$case === 'refusedWrite')
      pairing.enqueue(event)
    if (event.$case !== 'response') return
    const { refusal, clauses } = event.response
    if (refusal) pairing.refuse(refusal)
    else pairing.open(clauses, tie.backlog)
  }
}
