import type { Refusal } from '../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import type { ErrorCode } from '../../scenes/contract/errors.js'
import { ACCESS_MODES } from '../../scenes/library/requester/types.js'
import type { PairingEvent, RefusedWriteEvent } from '../events.js'
import type { Limits } from '../limits.js'
import type { KernelTime } from '../runtime/budget.js'
import { boundsOf } from './clause.js'
import type { Owner, Pairing } from './pairing.js'

const NAMES_SHOWN = 12

/** How much of its bookkeeping a kernel is using. With no mirror open, all of it is 0. */
export interface Usage {
  /** Open requests and mirrors, counted at their requesters. */
  pairings: number
  /** Open requests and mirrors, counted at their owners. */
  subscriptions: number
  /** Entities that a requester has taken ownership of. */
  heldEntities: number
  /** Requests, writes and messages that an owner has yet to deal with. */
  queued: number
}

/** What the broker needs of a scene, or of the host, which has no `owner`. */
interface Connection {
  readonly pairings: ReadonlyMap<number, Pairing>
  readonly owner: (Owner & { readonly usage: Omit<Usage, 'pairings'> }) | undefined
  readonly hasWork: boolean
  noteScene(info: SceneInfo): void
  unattached(): Pairing[]
  leave(): void
}

/** The registry of owners by scene name. It attaches each request to its owner, whichever of the two comes first. */
export class Broker {
  readonly connections = new Set<Connection>()
  private readonly owners = new Map<string, Owner>()

  constructor(
    readonly limits: Limits,
    readonly time: KernelTime,
    readonly onPairing: (event: PairingEvent) => void,
    readonly onRefusedWrite: (event: RefusedWriteEvent) => void,
  ) {}

  get usage(): Usage {
    const usage = { pairings: 0, subscriptions: 0, heldEntities: 0, queued: 0 }
    for (const { pairings, owner } of this.connections) {
      usage.pairings += pairings.size
      usage.subscriptions += owner?.usage.subscriptions ?? 0
      usage.heldEntities += owner?.usage.heldEntities ?? 0
      usage.queued += owner?.usage.queued ?? 0
    }
    return usage
  }

  /** Every mirror, and every request that awaits its answer. */
  get openPairings(): Pairing[] {
    return [...this.connections].flatMap(({ pairings }) => [...pairings.values()]).filter(({ isEnded }) => !isEnded)
  }

  join(connection: Connection): void {
    this.connections.add(connection)
    if (connection.owner) this.offer(connection.owner)
  }

  leave(connection: Connection): void {
    if (!this.connections.delete(connection)) return
    connection.leave()
    if (connection.owner) this.withdraw(connection.owner)
  }

  /** Registers an owner in place of any other of its name, and attaches the requests that wait for that name. */
  offer(owner: Owner): void {
    const former = this.owners.get(owner.info.name)
    if (former === owner) return
    if (former) this.withdraw(former)
    this.owners.set(owner.info.name, owner)
    for (const connection of this.connections) {
      connection.noteScene(owner.info)
      for (const pairing of connection.unattached())
        if (this.ownerOf(pairing.request.scene) === owner) owner.attach(pairing)
    }
  }

  withdraw(owner: Owner): void {
    if (this.owners.get(owner.info.name) !== owner) return
    this.owners.delete(owner.info.name)
    owner.leave()
    for (const connection of this.connections) connection.noteScene({ ...owner.info, loaded: false })
  }

  ownerOf(scene: string | number): Owner | undefined {
    return typeof scene === 'string'
      ? this.owners.get(scene)
      : [...this.owners.values()].find(({ info }) => info.id === scene)
  }

  loadedScenes(): SceneInfo[] {
    return [...this.owners.values()].map(({ info }) => info).sort((a, b) => a.id - b.id)
  }

  unknown(scene: string | number): Refusal {
    const names = [...this.owners.keys()].sort()
    const shown = names.slice(0, NAMES_SHOWN).join(', ') + (names.length > NAMES_SHOWN ? ', …' : '')
    return { code: 'unknown-scene', message: `No scene ${JSON.stringify(scene)} is loaded. There are: ${shown}.` }
  }

  report(pairing: Pairing, status: PairingEvent['status'], refusal?: Refusal): void {
    const { requester, owner, ownerName, clauses, id } = pairing
    const event: PairingEvent = { requester: requester.name, id, owner: ownerName, status }
    if (refusal) event.error = { code: refusal.code as ErrorCode, message: refusal.message }
    if (status === 'live' && owner) {
      const { entityFrom, entityTo, componentIds, mode } = boundsOf(clauses)
      const components = componentIds.map((componentId) => owner.nameOf(componentId))
      event.grant = { from: entityFrom, to: entityTo, componentIds, components, mode: ACCESS_MODES[mode as 0 | 1] }
    }
    this.onPairing(event)
  }
}
