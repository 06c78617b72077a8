import type { Refusal } from '../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import type { ErrorCode } from '../../scenes/library/errors.js'
import { ACCESS_MODES } from '../../scenes/library/requester/types.js'
import type { PairingEvent, RefusedWriteEvent } from '../events.js'
import type { Limits } from '../limits.js'
import { enclose } from './clause.js'
import type { Owner } from './owner.js'
import type { Pairing } from './pairing.js'
import type { Party } from './party.js'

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
  private readonly owners = new Map<string, Owner>()

  constructor(
    readonly limits: Limits,
    private readonly onPairing: (event: PairingEvent) => void,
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
    const { owner } = party
    if (!owner) return
    this.owners.set(party.name, owner)
    for (const other of this.parties) {
      other.noteScene(owner.info)
      for (const pairing of other.unattached()) if (this.ownerOf(pairing.wish.scene) === owner) owner.attach(pairing)
    }
  }

  leave(party: Party): void {
    if (!this.parties.delete(party)) return
    party.leave()
    const { owner } = party
    if (!owner) return
    this.owners.delete(party.name)
    for (const other of this.parties) other.noteScene({ ...owner.info, loaded: false })
  }

  ownerOf(scene: string | number): Owner | undefined {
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

  timeOut(pairing: Pairing): void {
    const { owner, wish, requester } = pairing
    if (!owner) {
      const names = [...this.owners.keys()].sort()
      const shown = names.slice(0, NAMES_SHOWN).join(', ') + (names.length > NAMES_SHOWN ? ', …' : '')
      pairing.refuse('unknown-scene', `No scene ${JSON.stringify(wish.scene)} is loaded. There are: ${shown}.`)
    } else if (owner.isAsked(pairing)) {
      pairing.refuse('timeout', `"${owner.info.name}" did not answer within ${wish.timeoutMs} ms.`)
    } else {
      pairing.refuse('denied', owner.shares.explain(owner.info.name, requester.name, wish.bounds, wish.schemas))
    }
  }

  report(pairing: Pairing, status: PairingEvent['status'], refusal?: Refusal): void {
    const { requester, owner, wish, granted, id } = pairing
    const event: PairingEvent = { requester: requester.name, id, owner: owner?.info.name ?? String(wish.scene), status }
    if (refusal) event.error = { code: refusal.code as ErrorCode, message: refusal.message }
    if (status === 'live' && owner) {
      const { entityFrom, entityTo, componentIds, mode } = enclose(granted.map(({ clause }) => clause))
      const components = componentIds.map((componentId) => owner.shares.nameOf(componentId))
      event.grant = { from: entityFrom, to: entityTo, componentIds, components, mode: ACCESS_MODES[mode as 0 | 1] }
    }
    this.onPairing(event)
  }
}
