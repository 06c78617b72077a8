import type { Refusal } from '../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import type { ErrorCode } from '../../scenes/contract/errors.js'
import { ACCESS_MODES } from '../../scenes/library/requester/types.js'
import type { PairingEvent, RefusedWriteEvent } from '../events.js'
import type { Limits } from '../limits.js'
import { enclose } from './clause.js'
import type { Pairing } from './pairing.js'
import type { Party } from './party.js'
import type { Provider } from './provider.js'

/** How many scenes an "unknown scene" message lists. */
const NAMES_SHOWN = 12

/** How much of its bookkeeping a kernel is using. With no mirror open, all of it is 0. */
export interface Usage {
  /** Requests and mirrors, as their requesters hold them. */
  pairings: number
  /** The same, as their owners hold them. */
  subscriptions: number
  /** Entities that a requester has taken ownership of. */
  heldEntities: number
  /** Questions, writes and messages that an owner has yet to deal with. */
  queued: number
}

/** Where requesters find owners. */
export class Exchange {
  readonly parties = new Set<Party>()
  private readonly owners = new Map<string, Provider>()

  constructor(
    readonly limits: Limits,
    readonly onPairing: (event: PairingEvent) => void,
    readonly onRefusedWrite: (event: RefusedWriteEvent) => void,
  ) {}

  get usage(): Usage {
    const usage = { pairings: 0, subscriptions: 0, heldEntities: 0, queued: 0 }
    for (const { pairings, owner } of this.parties) {
      usage.pairings += pairings.size
      usage.subscriptions += owner?.pairings.size ?? 0
      usage.heldEntities += owner?.intake.holders.size ?? 0
      usage.queued += owner?.queued ?? 0
    }
    return usage
  }

  join(party: Party): void {
    this.parties.add(party)
    if (party.owner) this.offer(party.owner)
  }

  leave(party: Party): void {
    if (!this.parties.delete(party)) return
    party.leave()
    if (party.owner) this.withdraw(party.owner)
  }

  /** Makes it the one owner of its name, in place of any other. */
  offer(owner: Provider): void {
    const former = this.owners.get(owner.info.name)
    if (former === owner) return
    if (former) this.withdraw(former)
    this.owners.set(owner.info.name, owner)
    for (const party of this.parties) {
      party.noteScene(owner.info)
      for (const pairing of party.unattached()) if (this.ownerOf(pairing.wish.scene) === owner) owner.attach(pairing)
    }
  }

  withdraw(owner: Provider): void {
    if (this.owners.get(owner.info.name) !== owner) return
    this.owners.delete(owner.info.name)
    owner.leave()
    for (const party of this.parties) party.noteScene({ ...owner.info, loaded: false })
  }

  ownerOf(scene: string | number): Provider | undefined {
    return typeof scene === 'string'
      ? this.owners.get(scene)
      : [...this.owners.values()].find(({ info }) => info.id === scene)
  }

  loadedScenes(): SceneInfo[] {
    return [...this.owners.values()].map(({ info }) => info).sort((a, b) => a.id - b.id)
  }

  /** Whether a channel message is fit to be parsed by whoever gets it. */
  isMessage(json: string): boolean {
    if (Buffer.byteLength(json) > this.limits.messageBytes) return false
    try {
      JSON.parse(json)
      return true
    } catch {
      return false
    }
  }

  /** The refusal of a request that has found no owner. */
  unknown(scene: string | number): Refusal {
    const names = [...this.owners.keys()].sort()
    const shown = names.slice(0, NAMES_SHOWN).join(', ') + (names.length > NAMES_SHOWN ? ', …' : '')
    return { code: 'unknown-scene', message: `No scene ${JSON.stringify(scene)} is loaded. There are: ${shown}.` }
  }

  report(pairing: Pairing, status: PairingEvent['status'], refusal?: Refusal): void {
    const { requester, owner, wish, clauses, id } = pairing
    const event: PairingEvent = { requester: requester.name, id, owner: owner?.info.name ?? String(wish.scene), status }
    if (refusal) event.error = { code: refusal.code as ErrorCode, message: refusal.message }
    if (status === 'live' && owner) {
      const { entityFrom, entityTo, componentIds, mode } = enclose(clauses)
      const components = componentIds.map((componentId) => owner.nameOf(componentId))
      event.grant = { from: entityFrom, to: entityTo, componentIds, components, mode: ACCESS_MODES[mode as 0 | 1] }
    }
    this.onPairing(event)
  }
}
