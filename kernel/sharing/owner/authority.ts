import type { Event, Granted, Pairing } from '../pairing.js'

interface Hold {
  readonly pairing: Pairing
  shareIds: number[]
}

function shareIdsOf(through: readonly Granted[]): number[] {
  return through.flatMap(({ share }) => share.id ?? [])
}

/** Which requester is the only foreign writer of which entity, in one owner. */
export class Authority {
  private readonly holds = new Map<number, Hold>()
  /** For each entity whose holder has changed, the shares that have yet to hear of it. */
  private readonly news = new Map<number, Set<number>>()

  get size(): number {
    return this.holds.size
  }

  get hasNews(): boolean {
    return this.news.size > 0
  }

  of(entity: number): Pairing | undefined {
    return this.holds.get(entity)?.pairing
  }

  take(entity: number, pairing: Pairing, through: readonly Granted[]): void {
    if (this.of(entity) === pairing) return
    this.release(entity)
    const hold = { pairing, shareIds: shareIdsOf(through) }
    this.holds.set(entity, hold)
    this.announce(entity, hold, true)
  }

  release(entity: number): void {
    const hold = this.holds.get(entity)
    if (!hold) return
    this.holds.delete(entity)
    this.announce(entity, hold, false)
  }

  releaseAllOf(holder: Pairing): void {
    for (const [entity, { pairing }] of this.holds) if (pairing === holder) this.release(entity)
  }

  /** Follows grants and entities as they change: a hold lasts while some share lets its holder write the entity. */
  review(writableThrough: (pairing: Pairing, entity: number) => readonly Granted[]): void {
    for (const [entity, hold] of this.holds) {
      const through = writableThrough(hold.pairing, entity)
      const shareIds = shareIdsOf(through)
      if (through.length === 0) {
        this.release(entity)
      } else if (shareIds.join() !== hold.shareIds.join()) {
        this.noteForShares(entity, [...hold.shareIds, ...shareIds])
        hold.shareIds = shareIds
      }
    }
  }

  /** Adds the changes since the last call, for the owner. */
  collect(events: Event[]): void {
    for (const [entity, told] of this.news) {
      const hold = this.holds.get(entity)
      const former = [...told].filter((id) => !hold?.shareIds.includes(id))
      if (former.length > 0) events.push({ $case: 'holder', holder: { entity, shareIds: former } })
      if (hold)
        events.push({
          $case: 'holder',
          holder: { entity, scene: hold.pairing.requester.name, shareIds: hold.shareIds },
        })
    }
    this.news.clear()
  }

  private noteForShares(entity: number, shareIds: number[]): void {
    if (shareIds.length > 0) this.news.set(entity, new Set([...(this.news.get(entity) ?? []), ...shareIds]))
  }

  private announce(entity: number, { pairing, shareIds }: Hold, held: boolean): void {
    this.noteForShares(entity, shareIds)
    pairing.enqueue({ $case: 'ownership', ownership: { pairingId: pairing.id, entity, held, ticket: 0 } })
  }
}
