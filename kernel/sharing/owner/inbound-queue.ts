import { DELETE_COMPONENT, MessageReader, PUT } from '../../../crdt/framing.js'
import type {
  ChannelMessage,
  ForeignWrite,
  Ownership,
  Proposal,
  RefusedWrite,
} from '../../../proto/generated/scenelink/scene_communication.js'
import type { FromScene } from '../../../scenes/contract/link.js'
import { LAST_CORE_COMPONENT } from '../../../scenes/contract/link.js'
import { limitMessage } from '../../limits.js'
import { valueError, WRITER_KERNEL } from '../../writes.js'
import { EVENT_BYTES, type Event, type Granted, type Pairing } from '../pairing.js'
import { Authority } from './authority.js'
import type { LocalOwner } from './local-owner.js'

/** What a requester can send an owner's way. */
export type Item = FromScene & { $case: 'proposal' | 'ownership' | 'message' | 'close' }

/**
 * All that requesters send one owner, in the order in which it came. It is checked as the owner's tick begins, against
 * the grants and holders of that moment, and its outcome is made known when that tick is committed.
 */
export class InboundQueue {
  readonly authority = new Authority()
  private queue: { pairing: Pairing; item: Item }[] = []
  private readonly queuedBytes = new Map<string, number>()
  /** For each pairing, the latest proposal that found the queue full. */
  private readonly overflowed = new Map<Pairing, number>()
  /** What to do when the tick is committed, or when it never will be. */
  private outcomes: ((isCommitted: boolean) => void)[] = []

  constructor(private readonly owner: LocalOwner) {}

  get size(): number {
    return this.queue.length + this.outcomes.length + this.overflowed.size
  }

  get hasWork(): boolean {
    return this.size > 0 || this.authority.hasNews
  }

  add(pairing: Pairing, item: Item): void {
    // With nothing queued and nothing held there is nothing to undo, and such closes must not pile up.
    if (item.$case === 'close' && pairing.itemsInFlight === 0) {
      this.authority.releaseAllOf(pairing)
      return
    }
    const { limits } = this.owner.broker
    const { name } = pairing.requester
    const bytes = (this.queuedBytes.get(name) ?? 0) + sizeOf(item)
    if (bytes <= limits.proposalBytes || item.$case === 'close') {
      this.queuedBytes.set(name, bytes)
      this.queue.push({ pairing, item })
      pairing.itemsInFlight++
    } else if (item.$case === 'proposal') {
      this.overflowed.set(pairing, item.proposal.sequence)
      this.reportRefusal({ scene: name, entity: 0, componentId: 0, reason: limitMessage(limits, 'proposalBytes') })
    } else {
      sendReceipt(pairing, item, false)
    }
  }

  begin(events: Event[]): void {
    this.authority.collect(events)
    // The owner is still blocked on the last lot. The rest waits in the queue, which has a limit.
    if (this.outcomes.length > 0) return
    for (const { pairing, item } of this.takeDue()) {
      let isAccepted = true
      if (item.$case === 'proposal') this.takeProposal(pairing, item.proposal, events)
      else if (item.$case === 'ownership') isAccepted = this.takeOwnership(pairing, item.ownership)
      else if (item.$case === 'message') isAccepted = this.takeMessage(pairing, item.message, events)
      else this.authority.releaseAllOf(pairing)
      // In step with the writes, so that a guard can rely on `holderOf`.
      this.authority.collect(events)
      this.outcomes.push((isCommitted) => {
        pairing.itemsInFlight--
        sendReceipt(pairing, item, isAccepted && isCommitted)
      })
    }
    for (const [pairing, sequence] of this.overflowed) {
      if (this.queuedBytes.has(pairing.requester.name)) continue
      this.settle(pairing, sequence)
      this.overflowed.delete(pairing)
    }
  }

  /** While `onUpdate` is blocked the engine has the writes, but has not pushed them. */
  commit(isBlocked: boolean): void {
    if (!isBlocked) for (const finish of this.outcomes.splice(0)) finish(true)
    this.authority.review((pairing, entity) => this.writableThrough(pairing, entity))
  }

  abandon(): void {
    for (const finish of this.outcomes.splice(0)) finish(false)
    for (const { pairing, item } of this.queue.splice(0)) {
      pairing.itemsInFlight--
      sendReceipt(pairing, item, false)
    }
  }

  reportRefusal({ scene, entity, componentId, reason }: RefusedWrite): void {
    const { broker, info, shares } = this.owner
    const component = componentId === 0 ? undefined : shares.nameOf(componentId)
    broker.onRefusedWrite({ requester: scene, owner: info.name, entity, component, reason })
  }

  /**
   * The owner pays for all this out of its own `tickMs`, so one tick gets no more than one requester may queue. Each
   * requester's lot stays whole, and those who have waited longest come first.
   */
  private takeDue(): InboundQueue['queue'] {
    let room = this.owner.broker.limits.proposalBytes
    for (const [name, bytes] of this.queuedBytes) {
      if (bytes > room && room < this.owner.broker.limits.proposalBytes) break
      room -= bytes
      this.queuedBytes.delete(name)
    }
    if (this.queuedBytes.size === 0) return this.queue.splice(0)
    const waits = ({ pairing }: { pairing: Pairing }): boolean => this.queuedBytes.has(pairing.requester.name)
    const due = this.queue.filter((entry) => !waits(entry))
    this.queue = this.queue.filter(waits)
    return due
  }

  private takeProposal(pairing: Pairing, { data, sequence }: Proposal, events: Event[]): void {
    const scene = pairing.requester.name
    const writes: ForeignWrite[] = []
    const message = new MessageReader(data, (reason) =>
      this.reportRefusal({ scene, entity: 0, componentId: 0, reason }),
    )
    while (message.next()) {
      const { entity, componentId, type } = message
      const value = type === PUT ? message.value() : undefined
      const through = this.writableThrough(pairing, entity).filter(({ clause }) =>
        clause.writableIds.includes(componentId),
      )
      const reason = this.errorOf(pairing, message, through) ?? (value && valueError(componentId, value))
      if (reason) {
        this.reportRefusal({ scene, entity, componentId, reason })
        continue
      }
      const shareIds = through.flatMap(({ share }) => share.id ?? [])
      if (shareIds.length > 0 || componentId > LAST_CORE_COMPONENT)
        writes.push({ entity, componentId, value, shareIds })
      else this.outcomes.push((isCommitted) => isCommitted && this.stamp(entity, componentId, value))
    }
    if (writes.length > 0) events.push({ $case: 'writes', writes: { scene, writes } })
    this.settle(pairing, sequence)
  }

  private errorOf(pairing: Pairing, message: MessageReader, through: readonly Granted[]): string | undefined {
    const { limits } = this.owner.broker
    if (message.type !== PUT && message.type !== DELETE_COMPONENT) return 'only components can be written'
    if (through.length === 0) return 'it is outside the grant, or the entity is gone'
    if (message.valueLength > limits.valueBytes) return limitMessage(limits, 'valueBytes')
    const { requester, via } = this.authority.of(message.entity) ?? pairing
    const isHolder = requester.name === pairing.requester.name && via === pairing.via
    return isHolder ? undefined : `"${requester.name}" holds the entity`
  }

  /** A stock engine neither checks nor echoes, so the kernel commits for it, after its own changes of this tick. */
  private stamp(entity: number, componentId: number, value: Uint8Array | undefined): void {
    const { store } = this.owner
    if (store.isAlive(entity))
      store.overwrite(entity, componentId, value, { writer: WRITER_KERNEL, onMessageError() {} })
  }

  private settle({ delivery }: Pairing, sequence: number): void {
    this.outcomes.push((isCommitted) => {
      if (isCommitted && delivery) delivery.settled = Math.max(delivery.settled, sequence)
    })
  }

  private takeOwnership(pairing: Pairing, { entity, held }: Ownership): boolean {
    const through = this.writableThrough(pairing, entity)
    if (held && through.length > 0) this.authority.take(entity, pairing, through)
    else if (this.authority.of(entity) === pairing) this.authority.release(entity)
    return this.authority.of(entity) === pairing
  }

  private takeMessage(pairing: Pairing, { channel, json }: ChannelMessage, events: Event[]): boolean {
    const shareIds = pairing.granted.flatMap(({ share, clause }) =>
      clause.channels.includes(channel) ? (share.id ?? []) : [],
    )
    if (!this.owner.broker.isMessage(json)) return false
    const scene = pairing.requester.name
    for (const shareId of shareIds)
      events.push({ $case: 'shareMessage', shareMessage: { shareId, channel, json, scene } })
    return shareIds.length > 0
  }

  /** The parts of a grant that let it write something of a live entity now. */
  private writableThrough({ filter, granted }: Pairing, entity: number): Granted[] {
    const { store } = this.owner
    const selections = filter && store.isAlive(entity) ? filter.ofEntity(store, entity) : 0
    return granted.filter(({ clause }, index) => selections & (1 << index) && clause.writableIds.length > 0)
  }
}

function countWrites(data: Uint8Array): number {
  let count = 0
  for (const message = new MessageReader(data, () => count++); message.next(); ) count++
  return count
}

/** Each write counts as an event, since a small one takes the owner as long as a message does. */
export function sizeOf(item: Item): number {
  if (item.$case === 'proposal')
    return EVENT_BYTES * Math.max(1, countWrites(item.proposal.data)) + item.proposal.data.length
  return EVENT_BYTES + (item.$case === 'message' ? item.message.json.length + item.message.channel.length : 0)
}

/** 0 where no receipt is wanted. */
export function ticketOf(item: Item): number {
  return item.$case === 'message' ? item.message.ticket : item.$case === 'ownership' ? item.ownership.ticket : 0
}

export function sendReceipt(pairing: Pairing, item: Item, ok: boolean): void {
  const ticket = ticketOf(item)
  if (ticket !== 0) pairing.enqueue({ $case: 'receipt', receipt: { pairingId: pairing.id, ticket, ok } })
}
