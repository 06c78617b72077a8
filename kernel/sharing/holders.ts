import type { Event, Granted, Pairing } from './pairing.js'

interface Hold {
  readonly pairing: Pairing
  readonly shareIds: number[]
}

/** Which requester is the only foreign writer of which entity, in one owner. */
export class Holders {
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
    const hold = { pairing, shareIds: through.flatMap(({ share }) => share.id ?? []) }
    this.holds.set(entity, hold)
    this.announce(entity, hold, true)
  }

  release(entity: number): void {
    const hold = this.holds.get(entity)
    if (!hold) return
    this.holds.delete(entity)
    this.announce(entity, hold, false)
  }

  releaseWhere(isOver: (entity: number, pairing: Pairing) => boolean): void {
    for (const [entity, { pairing }] of this.holds) if (isOver(entity, pairing)) this.release(entity)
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

  private announce(entity: number, { pairing, shareIds }: Hold, held: boolean): void {
    if (shareIds.length > 0) this.news.set(entity, new Set([...(this.news.get(entity) ?? []), ...shareIds]))
    pairing.tell({ $case: 'ownership', ownership: { pairingId: pairing.id, entity, held, ticket: 0 } })
  }
}
