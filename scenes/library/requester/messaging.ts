import { Listeners } from '../../../crdt/mirror/listeners.js'
import type { ForeignEntity } from '../../../crdt/mirror/types.js'
import { ScenelinkError } from '../../contract/errors.js'
import type { ToScene } from '../../contract/link.js'
import { textOfChannel } from '../../contract/texts.js'
import { Channels } from '../channels.js'
import type { KernelConnection } from '../kernel-connection.js'
import type { Mirror } from './types.js'

/** One mirror's channel messages and ownership of entities: all that it exchanges with the owner other than state. */
export class MirrorMessaging {
  readonly channels: Channels
  readonly ownershipListeners: Listeners<[ForeignEntity, boolean]>
  private readonly held = new Set<number>()
  /** The latest unanswered `takeOwnership` for each entity, and whether the entity has left the mirror since. */
  private readonly taking = new Map<number, { hasLeft: boolean }>()
  /** By ticket number, the resolvers of the messages and ownership requests that await the kernel's receipt. */
  private readonly tickets = new Map<number, (ok: boolean) => void>()
  private lastTicket = 0

  constructor(
    private readonly connection: KernelConnection,
    private readonly pairingId: number,
    private readonly mirror: Pick<Mirror, 'scene' | 'status'>,
  ) {
    this.channels = new Channels(connection.link)
    this.ownershipListeners = new Listeners(connection.link.reportError)
  }

  get isWaiting(): boolean {
    return this.tickets.size > 0
  }

  send(channel: string, value: unknown): Promise<boolean> {
    const json = this.channels.serialize(channel, value)
    return this.ask((ticket) => {
      this.connection.send({ $case: 'message', message: { pairingId: this.pairingId, channel, json, ticket } })
    })
  }

  take(entity: number): Promise<boolean> {
    const request = { hasLeft: false }
    const receipt = this.ask((ticket) => this.sendOwnership(entity, true, ticket))
    this.taking.set(entity, request)
    return receipt.then((isGiven) => {
      if (this.taking.get(entity) === request) this.taking.delete(entity)
      return isGiven && !request.hasLeft
    })
  }

  /** Releases an entity that is leaving the mirror, so that `onOwnership` reports the loss before `onLeave` runs. */
  releaseLeaving(entity: number): void {
    const request = this.taking.get(entity)
    if (request) request.hasLeft = true
    if ((request || this.held.has(entity)) && this.mirror.status === 'live') this.release(entity)
    this.setHeld(entity, false)
  }

  release(entity: number): void {
    this.sendOwnership(entity, false, 0)
  }

  receive(event: ToScene): void {
    if (event.$case === 'receipt') {
      this.tickets.get(event.receipt.ticket)?.(event.receipt.ok)
      this.tickets.delete(event.receipt.ticket)
    }
    if (this.mirror.status === 'closed') return
    if (event.$case === 'ownership' && !this.taking.get(event.ownership.entity)?.hasLeft)
      this.setHeld(event.ownership.entity, event.ownership.held)
    if (event.$case !== 'message') return
    const { channel, json } = event.message
    // A text that is opened later is sent whole.
    if (textOfChannel(channel) === undefined || this.channels.isHeard(channel))
      this.channels.deliver(channel, json, this.mirror.scene)
  }

  /** Resolves every unanswered message and ownership request to false, for when the kernel has closed. */
  abandon(): void {
    for (const resolve of this.tickets.values()) resolve(false)
    this.tickets.clear()
  }

  dropOwnership(): void {
    for (const entity of this.held) this.setHeld(entity, false)
  }

  private setHeld(entity: number, held: boolean): void {
    if (this.held.has(entity) === held) return
    if (held) this.held.add(entity)
    else this.held.delete(entity)
    this.ownershipListeners.emit(entity as ForeignEntity, held)
  }

  private sendOwnership(entity: number, held: boolean, ticket: number): void {
    this.connection.send({ $case: 'ownership', ownership: { pairingId: this.pairingId, entity, held, ticket } })
  }

  private ask(send: (ticket: number) => void): Promise<boolean> {
    const { scene, status } = this.mirror
    if (status !== 'live') return Promise.resolve(false)
    const limit = this.connection.link.limits.pendingMessages
    if (this.tickets.size >= limit) {
      const fix = 'Await some before sending more (limit "pendingMessages").'
      throw new ScenelinkError('limit', `${limit} messages are already on their way to "${scene}". ${fix}`)
    }
    const ticket = ++this.lastTicket
    send(ticket)
    return new Promise((resolve) => this.tickets.set(ticket, resolve))
  }
}
