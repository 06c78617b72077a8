import { APPEND } from '../../../crdt/framing.js'
import type { Store } from '../../../crdt/store/store.js'
import type {
  ChannelMessage,
  ForeignWrite,
  Proposal,
  RefusedWrite,
} from '../../../proto/generated/scenelink/scene_communication.js'
import { LAST_CORE_COMPONENT, type ToScene } from '../../../scenes/contract/link.js'
import type { Gate, Write, Writer } from '../../writes.js'
import type { Broker } from '../broker.js'
import { type Item, isValidMessage } from '../messages.js'
import type { Pairing } from '../pairing.js'
import { Quota } from '../quota.js'
import { Authority } from './authority.js'
import { type Grant, shareIdsOf } from './grant.js'
import { WriterPace } from './writer-pace.js'

/** The part of `proposalBytes` from which a requester whose items have to wait is asked to keep its writes back. */
const CONGESTED = 1 / 8

interface Entry {
  readonly grant: Grant
  readonly item: Item
}

/**
 * The writes, messages and requests for ownership that are waiting for one owner, in order. Each is checked as the
 * owner's tick begins, against the grants and holders of that moment, and its sender is answered when the tick commits.
 */
export class InboundQueue {
  readonly authority = new Authority()
  readonly pace: WriterPace
  private queue: Entry[] = []
  private readonly quota: Quota<Grant>
  /** What to do when the owner's tick is committed, or when it never will be. */
  private readonly outcomes: ((isCommitted: boolean) => void)[] = []

  constructor(
    private readonly store: Store,
    private readonly gate: Gate,
    private readonly broker: Pick<Broker, 'limits' | 'time' | 'onRefusedWrite'>,
    private readonly reportRefusal: (refused: RefusedWrite) => void,
  ) {
    this.quota = new Quota(broker)
    this.pace = new WriterPace(broker.time)
  }

  get size(): number {
    return this.queue.length + this.outcomes.length + this.quota.overflowed.size
  }

  get hasWork(): boolean {
    return this.size > 0 || this.authority.hasChanges
  }

  isCongested(requester: string): boolean {
    const { limits, time } = this.broker
    if (!time.isEnforced || (this.quota.used.get(requester) ?? 0) < limits.proposalBytes * CONGESTED) return false
    return this.outcomes.length > 0 || this.pace.mustWait(requester)
  }

  add(grant: Grant, item: Item): void {
    const { pairing } = grant
    // A close needs no place in the queue unless items are ahead of it, and so closes cannot pile up.
    if (item.$case === 'close' && pairing.itemsInFlight === 0) {
      this.authority.releaseAllOf(grant)
    } else if (this.quota.admit(pairing.requester.name, grant, item)) {
      this.queue.push({ grant, item })
      pairing.itemsInFlight++
    }
  }

  /** Checks the queued items, and adds those that pass to the events of the owner's next tick. */
  begin(events: ToScene[]): void {
    this.authority.collect(events)
    // An owner whose `onUpdate` is blocked has not finished with the last items, so the rest wait in the queue.
    if (this.outcomes.length > 0) return
    for (const { grant, item } of this.takeDue()) {
      const isAccepted = this.broker.time.measure(grant.pairing.requester.name, () => this.take(grant, item, events))
      // Changes of holder stay in order with the writes, so that a guard can rely on `holderOf`.
      this.authority.collect(events)
      this.outcomes.push((isCommitted) => {
        grant.pairing.itemsInFlight--
        grant.pairing.sendReceipt(item, isAccepted && isCommitted)
      })
    }
    for (const [grant, sequence] of this.quota.overflowed) {
      if (this.quota.used.has(grant.pairing.requester.name)) continue
      this.settle(grant.pairing, sequence)
      this.quota.overflowed.delete(grant)
    }
  }

  /** While `onUpdate` is blocked the owner's engine has the writes but has not pushed them, so nobody is answered yet. */
  commit(isBlocked: boolean): void {
    if (!isBlocked) for (const finish of this.outcomes.splice(0)) finish(true)
    this.authority.review()
  }

  abandon(): void {
    for (const finish of this.outcomes.splice(0)) finish(false)
    for (const { grant, item } of this.queue.splice(0)) {
      grant.pairing.itemsInFlight--
      grant.pairing.sendReceipt(item, false)
    }
  }

  /**
   * The owner handles items within its own `tickMs`, so one tick gets no more than `proposalBytes` of them. A
   * requester's items are never split, and the requesters who have waited longest come first.
   */
  private takeDue(): Entry[] {
    let room = this.broker.limits.proposalBytes
    for (const [name, bytes] of this.quota.used) {
      if (this.pace.mustWait(name)) continue
      if (bytes > room && room < this.broker.limits.proposalBytes) break
      room -= bytes
      this.pace.give(name, bytes)
      this.quota.used.delete(name)
    }
    if (this.quota.used.size === 0) return this.queue.splice(0)
    const waits = ({ grant }: Entry): boolean => this.quota.used.has(grant.pairing.requester.name)
    const due = this.queue.filter((entry) => !waits(entry))
    this.queue = this.queue.filter(waits)
    return due
  }

  /** Returns whether the item is accepted. */
  private take(grant: Grant, item: Item, events: ToScene[]): boolean {
    if (item.$case === 'ownership') return this.authority.set(item.ownership.entity, grant, item.ownership.held)
    if (item.$case === 'message') return this.takeMessage(grant, item.message, events)
    if (item.$case === 'proposal') this.takeProposal(grant, item.proposal, events)
    else this.authority.releaseAllOf(grant)
    return true
  }

  private takeProposal(grant: Grant, { data, sequence }: Proposal, events: ToScene[]): void {
    const { pairing } = grant
    const scene = pairing.requester.name
    const writes: ForeignWrite[] = []
    let isTold = false
    const writer: Writer = {
      principal: pairing.requester,
      rightsError: (write) => this.rightsError(grant, write),
      onRefused: ({ check, reason, write: { entity = 0, componentId = 0 } = {} }) => {
        this.reportRefusal({ scene, entity, componentId, reason })
        // Warn the writer once for each proposal, but not of a lost grant or entity, which its mirror already shows.
        if (isTold || check === 'rights' || check === 'format') return
        isTold = true
        const refusedWrite = { scene: pairing.ownerName, entity, componentId, reason }
        pairing.enqueue({ $case: 'refusedWrite', refusedWrite })
      },
      route: (write, commit) => {
        const { entity, componentId, value } = write
        const shareIds = shareIdsOf(grant.writable(entity, componentId))
        if (shareIds.length > 0 || componentId > LAST_CORE_COMPONENT)
          writes.push({ entity, componentId, value, shareIds })
        // An owner that shares by scene.json may lack the library, so the kernel commits the write after the tick.
        else this.outcomes.push((isCommitted) => isCommitted && this.store.isAlive(entity) && commit(write))
      },
    }
    this.gate.admit(writer, data)
    if (writes.length > 0) events.push({ $case: 'writes', writes: { scene, writes } })
    this.settle(pairing, sequence)
  }

  private rightsError(grant: Grant, { type, entity, componentId }: Write): string | undefined {
    if (type === APPEND) return 'only components can be written'
    if (grant.writable(entity, componentId).length === 0) return 'it is outside the grant, or the entity is gone'
    const { requester, via } = (this.authority.holderOf(entity) ?? grant).pairing
    const isHolder = requester.name === grant.pairing.requester.name && via === grant.pairing.via
    return isHolder ? undefined : `"${requester.name}" holds the entity`
  }

  /** Once this tick commits, the mirror's next batch tells it that its proposals up to `sequence` are dealt with. */
  private settle({ delivery }: Pairing, sequence: number): void {
    this.outcomes.push((isCommitted) => {
      if (isCommitted && delivery) delivery.settled = Math.max(delivery.settled, sequence)
    })
  }

  private takeMessage(grant: Grant, { channel, json }: ChannelMessage, events: ToScene[]): boolean {
    const shareIds = isValidMessage(json, this.broker.limits) ? grant.sharesWith(channel) : []
    const scene = grant.pairing.requester.name
    for (const shareId of shareIds)
      events.push({ $case: 'shareMessage', shareMessage: { shareId, channel, json, scene } })
    return shareIds.length > 0
  }
}
