import type { ToScene } from '../../../scenes/contract/link.js'
import { type Grant, shareIdsOf } from './grant.js'

interface Hold {
  readonly grant: Grant
  /** The shares through which the holder may write the entity. */
  shareIds: number[]
}

/** Which requester has taken ownership of which entity of one owner, and so is its only foreign writer. */
export class Authority {
  private readonly holds = new Map<number, Hold>()
  /** For each entity whose holder has changed, the shares that have yet to be told. */
  private readonly unannounced = new Map<number, Set<number>>()

  get size(): number {
    return this.holds.size
  }

  get hasChanges(): boolean {
    return this.unannounced.size > 0
  }

  holderOf(entity: number): Grant | undefined {
    return this.holds.get(entity)?.grant
  }

  /** Takes or releases an entity for a requester. Returns whether that requester now holds it. */
  set(entity: number, grant: Grant, wantsIt: boolean): boolean {
    const through = wantsIt ? grant.writable(entity) : []
    const isHolder = this.holderOf(entity) === grant
    if (through.length === 0) {
      if (isHolder) this.release(entity)
      return false
    }
    if (isHolder) return true
    this.release(entity)
    const hold = { grant, shareIds: shareIdsOf(through) }
    this.holds.set(entity, hold)
    this.announce(entity, hold, true)
    return true
  }

  release(entity: number): void {
    const hold = this.holds.get(entity)
    if (!hold) return
    this.holds.delete(entity)
    this.announce(entity, hold, false)
  }

  releaseAllOf(holder: Grant): void {
    for (const [entity, { grant }] of this.holds) if (grant === holder) this.release(entity)
  }

  /** Follows grants and entities as they change: a hold lasts while some share lets its holder write the entity. */
  review(): void {
    for (const [entity, hold] of this.holds) {
      const through = hold.grant.writable(entity)
      const shareIds = shareIdsOf(through)
      if (through.length === 0) {
        this.release(entity)
      } else if (shareIds.join() !== hold.shareIds.join()) {
        this.noteForShares(entity, [...hold.shareIds, ...shareIds])
        hold.shareIds = shareIds
      }
    }
  }

  /** Adds the changes of holder since the last call to the owner's events. */
  collect(events: ToScene[]): void {
    for (const [entity, concerned] of this.unannounced) {
      const { grant, shareIds = [] } = this.holds.get(entity) ?? {}
      const former = [...concerned].filter((id) => !shareIds.includes(id))
      if (former.length > 0) events.push({ $case: 'holder', holder: { entity, shareIds: former } })
      if (grant) events.push({ $case: 'holder', holder: { entity, scene: grant.pairing.requester.name, shareIds } })
    }
    this.unannounced.clear()
  }

  private noteForShares(entity: number, shareIds: number[]): void {
    if (shareIds.length === 0) return
    this.unannounced.set(entity, new Set([...(this.unannounced.get(entity) ?? []), ...shareIds]))
  }

  private announce(entity: number, { grant: { pairing }, shareIds }: Hold, held: boolean): void {
    this.noteForShares(entity, shareIds)
    pairing.enqueue({ $case: 'ownership', ownership: { pairingId: pairing.id, entity, held, ticket: 0 } })
  }
}
