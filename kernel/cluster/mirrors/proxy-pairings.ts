import { type TieOpening, type TieRequest, TieUpdate } from '../../../proto/generated/scenelink/cluster.js'
import type { Feed, ToScene } from '../../../scenes/contract/link.js'
import type { Broker } from '../../sharing/broker.js'
import type { LocalOwner } from '../../sharing/owner/local-owner.js'
import { Pairing } from '../../sharing/pairing.js'
import { parseRequest } from '../../sharing/request.js'
import { principalOf } from '../../writes.js'
import type { OutgoingBatches } from '../batches.js'

interface ProxyPairing {
  readonly pairing: Pairing
  /** The requester's kernel has closed the pairing, and will send nothing more for it. */
  isClosed: boolean
  /** The error that the requester's kernel was last told to report if this request times out. */
  atTimeout: string
}

/**
 * Represents another kernel's requesters to the owners on this kernel. Each gets an ordinary `Pairing`, so grants,
 * filters and checks work as for a local scene, and only granted data is sent. cluster.proto calls the id a `tie`.
 */
export class ProxyPairings {
  private readonly byId = new Map<number, ProxyPairing>()
  private readonly refused: TieUpdate[] = []

  constructor(
    private readonly broker: Broker,
    private readonly ownerOf: (name: string, epoch: number) => LocalOwner | undefined,
  ) {}

  receive({ tie: id, request }: TieRequest): void {
    if (request?.$case === 'opening' || request?.$case === 'playerOpening') {
      this.open(id, request.$case === 'opening' ? request.opening : request.playerOpening)
      return
    }
    const proxy = this.byId.get(id)
    const item = request?.item.event
    if (!proxy || !item) return
    if (item.$case === 'proposal' || item.$case === 'ownership' || item.$case === 'message') {
      proxy.pairing.forward(item)
    } else if (item.$case === 'close') {
      proxy.isClosed = true
      proxy.pairing.close()
    }
  }

  /** Pulls all pairings at one moment, so those with the same filter stay at one cursor and share their batches. */
  collect(batches: OutgoingBatches): TieUpdate[] {
    const updates = this.refused.splice(0)
    for (const [id, proxy] of this.byId) {
      const { pairing } = proxy
      const update = pairing.hasNews || !pairing.wasLive ? this.updateOf(id, proxy, batches) : undefined
      if (update) updates.push(update)
      if (proxy.isClosed && pairing.isDone) this.byId.delete(id)
    }
    return updates
  }

  /** Closes every pairing. The entities that one holds are released after the owner has handled its queued writes. */
  close(): void {
    for (const { pairing } of this.byId.values()) pairing.close()
    this.byId.clear()
  }

  private open(id: number, { owner, life: epoch, requester, pairingId, request: message }: TieOpening): void {
    if (!message || this.byId.has(id)) throw new Error(`pairing ${id} cannot be opened`)
    const request = parseRequest(message, this.broker.limits.components)
    // This kernel's limits may be tighter than the requester's. Throwing would end the connection for every scene.
    if (typeof request === 'string') {
      const refusal = { code: 'invalid-request', message: `The kernel of "${owner}" refused the request: ${request}.` }
      const event = { $case: 'response', response: { refusal } } as const
      this.refused.push(TieUpdate.fromPartial({ tie: id, events: [{ event }] }))
      return
    }
    // Rate, threshold and timeout depend on the requester's ticks, so the requester's kernel applies them.
    const unpaced = { ...request, scene: owner, intervalMs: 0, thresholds: undefined }
    const pairing = new Pairing(pairingId, principalOf(requester), this.broker, unpaced, this)
    this.byId.set(id, { pairing, isClosed: false, atTimeout: '' })
    // If the owner has stopped or reloaded since, the other kernel will soon learn that and close the pairing.
    this.ownerOf(owner, epoch)?.attach(pairing)
  }

  private updateOf(id: number, proxy: ProxyPairing, batches: OutgoingBatches): TieUpdate | undefined {
    const { pairing } = proxy
    const events: ToScene[] = []
    const feeds: Feed[] = []
    pairing.collect(0, events, feeds)
    const [feed] = feeds

    const refusal = pairing.wasLive || pairing.isEnded ? undefined : pairing.owner?.refusalAtTimeout(pairing)
    const atTimeout = refusal?.message === proxy.atTimeout ? undefined : refusal
    if (atTimeout) proxy.atTimeout = atTimeout.message
    if (!feed && !atTimeout && events.length === 0) return undefined

    const componentNames: TieUpdate['componentNames'] = {}
    for (const componentId of events[0]?.$case === 'response' ? events[0].response.componentIds : []) {
      if (pairing.owner) componentNames[componentId] = pairing.owner.nameOf(componentId)
    }
    return {
      tie: id,
      batch: feed && batches.add(pairing.ownerName, feed),
      settled: feed?.settled ?? 0,
      events: events.map((event) => ({ event })),
      componentNames,
      atTimeout,
    }
  }
}
