import { NO_BYTES } from '../../../crdt/bytes.js'
import type { TieRequest, TieUpdate } from '../../../proto/generated/scenelink/cluster.js'
import type { Refusal } from '../../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../../proto/generated/scenelink/scene_info.js'
import type { ToScene } from '../../../scenes/contract/link.js'
import type { Broker } from '../../sharing/broker.js'
import { type Item, ticketOf } from '../../sharing/messages.js'
import type { Owner, Pairing } from '../../sharing/pairing.js'
import { Quota } from '../../sharing/quota.js'
import { Backlog } from '../backlog.js'
import type { BatchLookup } from '../batches.js'

/** The network state of a local pairing whose owner is on another kernel. cluster.proto calls its id a `tie`. */
interface RemotePairing {
  readonly id: number
  readonly pairing: Pairing
  readonly owner: RemoteOwner
  readonly backlog: Backlog
  /** The tickets of messages and ownership requests that await a receipt, even after the pairing has closed. */
  readonly tickets: Set<number>
  isOpen: boolean
  atTimeout?: Refusal
}

/** A scene on another kernel, until it stops or reloads, as an owner for the requesters on this kernel. */
export class RemoteOwner implements Owner {
  readonly componentNames = new Map<number, string>()
  private readonly bound = new Map<Pairing, RemotePairing>()

  constructor(
    private readonly pairings: RemotePairings,
    readonly info: SceneInfo,
    readonly epoch: number,
  ) {}

  attach(pairing: Pairing): void {
    pairing.owner = this
    this.bound.set(pairing, this.pairings.open(pairing, this))
  }

  detach(pairing: Pairing): void {
    const remote = this.bound.get(pairing)
    this.bound.delete(pairing)
    if (remote) this.pairings.end(remote)
  }

  take(pairing: Pairing, item: Item): void {
    this.pairings.send(this.bound.get(pairing) as RemotePairing, item)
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
  private readonly byId = new Map<number, RemotePairing>()
  private lastId = 0
  private readonly opening = new Set<RemotePairing>()
  private readonly items: TieRequest[] = []
  private readonly quota: Quota<RemotePairing>

  constructor(private readonly broker: Broker) {
    this.quota = new Quota(broker)
  }

  open(pairing: Pairing, owner: RemoteOwner): RemotePairing {
    const backlog = new Backlog(this.broker.limits)
    const remote = { id: ++this.lastId, pairing, owner, backlog, tickets: new Set<number>(), isOpen: true }
    this.byId.set(remote.id, remote)
    this.opening.add(remote)
    return remote
  }

  end(remote: RemotePairing): void {
    remote.isOpen = false
    this.quota.overflowed.delete(remote)
    if (!this.opening.delete(remote)) this.enqueue(remote, { $case: 'close', close: { pairingId: remote.pairing.id } })
    if (remote.tickets.size === 0) this.byId.delete(remote.id)
  }

  send(remote: RemotePairing, item: Item): void {
    const { pairing, owner, tickets } = remote
    if (!this.quota.admit(`${pairing.requester.name}\n${owner.info.name}`, remote, item)) return
    this.enqueue(remote, item)
    const ticket = ticketOf(item)
    if (ticket === 0 || tickets.has(ticket)) return
    tickets.add(ticket)
    pairing.itemsInFlight++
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
      if (requester.kind === 'player')
        requests.push({ tie: id, request: { $case: 'playerOpening', playerOpening: opening } })
      else requests.push({ tie: id, request: { $case: 'opening', opening } })
    }
    // Dropped proposals are replaced by an empty one. When the owner settles that, the mirror undoes their writes.
    for (const [remote, sequence] of this.quota.overflowed)
      this.enqueue(remote, { $case: 'proposal', proposal: { pairingId: remote.pairing.id, sequence, data: NO_BYTES } })
    this.opening.clear()
    this.quota.overflowed.clear()
    this.quota.used.clear()
    return requests.concat(this.items.splice(0))
  }

  receive({ tie: id, batch, settled, events, componentNames, atTimeout }: TieUpdate, batchOf: BatchLookup): void {
    const remote = this.byId.get(id)
    if (!remote) return
    remote.atTimeout = atTimeout ?? remote.atTimeout
    if (events.length > 0) {
      for (const [componentId, name] of Object.entries(componentNames))
        remote.owner.componentNames.set(Number(componentId), name)
      for (const { event } of events) if (event) this.relay(remote, event)
    }
    const { delivery } = remote.pairing
    if (!batch || !remote.isOpen || !delivery) return
    remote.backlog.add(batchOf(batch))
    delivery.settled = settled
  }

  /** Reports every unanswered message and ownership request as failed, since the other kernel is gone. */
  close(): void {
    for (const remote of this.byId.values()) {
      for (const ticket of remote.tickets)
        this.relay(remote, { $case: 'receipt', receipt: { pairingId: remote.pairing.id, ticket, ok: false } })
    }
  }

  private enqueue({ id }: RemotePairing, event: Item): void {
    this.items.push({ tie: id, request: { $case: 'item', item: { event } } })
  }

  /** Passes an owner's event to the requester. Not `stale`: the directory causes that, even when a kernel dies. */
  private relay(remote: RemotePairing, event: ToScene): void {
    const { pairing, tickets } = remote
    if (event.$case === 'receipt' && tickets.delete(event.receipt.ticket)) {
      pairing.itemsInFlight--
      pairing.enqueue(event)
      if (!remote.isOpen && tickets.size === 0) this.byId.delete(remote.id)
    }
    if (!remote.isOpen) return
    if (event.$case === 'ownership' || event.$case === 'message' || event.$case === 'refusedWrite')
      pairing.enqueue(event)
    if (event.$case !== 'response') return
    const { refusal, clauses } = event.response
    if (refusal) pairing.refuse(refusal)
    else pairing.open(clauses, remote.backlog)
  }
}
