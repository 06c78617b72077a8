import { MAX_PEERS } from '../../../protocol/limits.js'
import type { Settings } from '../../settings.js'
import type { Tier } from '../deltas.js'
import type { Observer, Shared } from '../observer.js'
import { SendList } from './send-list.js'
import { Sight } from './sight.js'
import type { SpatialHash } from './spatial-hash.js'

/** What the players' updates may take in one tick. */
export interface Allowance {
  /** Returns how many subjects each player may be updated on, or 0 for all. */
  begin(): number
  hasTime(): boolean
  end(servedAll: boolean): void
}

/** The part of a budget that goes round all in sight, so that nobody starves. */
const ROUND_SHARE = 0.25
/** Players share a search if they stand within this part of the radius that holds their nearest, and these metres. */
const HUDDLE_SHARE = 1 / 3
const MAX_HUDDLE_METRES = 4
/** A player's views are swept on one tick in so many. */
const SWEEP_TICKS = 20

/** How far a search reaches: far enough for one who stands at the edge of a huddle. */
export const searchMetres = ({ farMetres }: Settings): number => farMetres + MAX_HUDDLE_METRES

/** Tier n has its turn every 2^n ticks. */
const isTurn = (tier: Tier, turn: number): boolean => (turn & ((1 << tier) - 1)) === 0

/**
 * Decides which views each observer looks at in a tick.
 *
 * In a crowd of n, looking at every pair would cost n² where only n budgets are sent. So one search, sorted by
 * distance, serves a whole huddle of players, and each of them reads it only until its budget is spent.
 */
export class Interest {
  private readonly sight: Sight
  private readonly sendList = new SendList()
  private budget = 0
  /** The present lap, and by id the last in which each player was updated. */
  private lap = 0
  private readonly laps = new Int32Array(MAX_PEERS)
  private isLapDone = true

  constructor(
    private readonly shared: Shared,
    private readonly observers: readonly (Observer | undefined)[],
  ) {
    this.sight = new Sight(shared.board, searchMetres(shared.settings))
  }

  updateListener(observer: Observer, areas: Map<string, Uint8Array>, realms: Map<string, SpatialHash>): void {
    const { board, subjects } = this.shared
    if (observer.begin(false)) {
      for (const [realm, marked] of areas) {
        for (const id of realms.get(realm)?.ids ?? [])
          if (marked[board.parcel[id] as number]) this.sendList.add(id, 0, true)
      }
      observer.serve(this.sendList)
      observer.sweep((id) => areas.get(subjects[id]?.realm as string)?.[board.parcel[id] as number] === 1)
    }
    observer.sink.flush()
  }

  /** Players take turns in laps. A tick ends the lap that the last one left, and runs the next as far as it can. */
  updatePlayers(realms: Map<string, SpatialHash>, allowance: Allowance): void {
    this.budget = allowance.begin() || MAX_PEERS
    if (!this.isLapDone) this.isLapDone = this.runLap(realms, allowance)
    if (this.isLapDone) {
      this.lap++
      this.isLapDone = this.runLap(realms, allowance)
    }
    allowance.end(this.isLapDone)
  }

  private get nearestShare(): number {
    return this.budget - Math.ceil(this.budget * ROUND_SHARE)
  }

  /** Cell by cell, since those of one cell have the same candidates. Returns false if time ran out. */
  private runLap(realms: Map<string, SpatialHash>, allowance: Allowance): boolean {
    for (const realm of realms.values()) {
      for (const [key, cell] of realm.cells) {
        let candidates: Uint16Array | undefined
        for (const id of cell) {
          if (!this.isWaiting(id)) continue
          if (!allowance.hasTime()) return false
          candidates ??= realm.around(key)
          this.updateFrom(id, candidates, allowance)
        }
      }
    }
    return true
  }

  private isWaiting(id: number): boolean {
    return this.laps[id] !== this.lap && !this.observerOf(id).isUpdated
  }

  /** Updates this player, and in a crowd those who stand close enough to share its sight. */
  private updateFrom(leader: number, candidates: Uint16Array, allowance: Allowance): void {
    const { sight } = this
    const { board } = this.shared
    sight.lookFrom(leader, candidates)
    const isCrowded = sight.count > this.budget
    if (isCrowded) sight.sort()
    this.updatePlayer(this.observerOf(leader), isCrowded)
    if (!isCrowded) return

    const nearestMetres = Math.sqrt(board.squaredDistance(leader, sight.at(this.nearestShare)))
    const huddle = Math.min(nearestMetres * HUDDLE_SHARE, MAX_HUDDLE_METRES) ** 2
    for (let index = 0; index < sight.count; index++) {
      const id = sight.at(index)
      if (board.squaredDistance(leader, id) > huddle) return
      if (this.isWaiting(id) && allowance.hasTime()) this.updatePlayer(this.observerOf(id), true)
    }
  }

  private updatePlayer(observer: Observer, isCrowded: boolean): void {
    const { settings, counters } = this.shared
    this.laps[observer.id] = this.lap
    counters.playerUpdates++
    if (observer.begin(isCrowded)) {
      if (isCrowded) this.serveCrowd(observer)
      else this.serveAll(observer)
      if (settings.selfMirror) this.serveMirror(observer)
      if ((observer.turn + observer.id) % SWEEP_TICKS === 0) this.sweep(observer)
    }
    observer.sink.flush()
  }

  private serveMirror(observer: Observer): void {
    const tier = this.shared.settings.selfMirrorTier as Tier
    this.sendList.add(observer.id, tier, isTurn(tier, observer.turn + observer.id))
    observer.serve(this.sendList)
  }

  /** Turns go by observer, so that one with nobody near gets a few full datagrams and not many nearly empty ones. */
  private serveAll(observer: Observer): void {
    const { sight } = this
    // Any phase would do. This is the one that the replay of the recorded transcripts expects.
    const turn = observer.turn + observer.id + 1
    for (let index = 0; index < sight.count; index++) this.consider(observer, sight.at(index), turn)
    observer.serve(this.sendList)
  }

  /** Turns go by subject, which spreads the far ones over the budgets of several ticks. */
  private serveCrowd(observer: Observer): void {
    const { sight, sendList, nearestShare } = this
    let index = 0
    // Some of an agenda may turn out to need nothing, and then there is room for another.
    while (index < sight.count && observer.served < nearestShare) {
      const room = nearestShare - observer.served
      while (index < sight.count && sendList.count < room) {
        const id = sight.at(index++)
        if (!observer.settled.has(id)) this.consider(observer, id, observer.turn + id)
      }
      observer.serve(sendList)
    }
    if (index < sight.count) this.goRound(observer)
  }

  /** Spends the rest of the budget in the order of ids, from where the observer's round last stopped. */
  private goRound(observer: Observer): void {
    const { sight, sendList, budget } = this
    let left = sight.count
    while (left > 0 && observer.served < budget) {
      for (const room = budget - observer.served; left > 0 && sendList.count < room; left--) {
        const id = sight.present.after(observer.roundAt)
        observer.roundAt = id
        const tier = observer.settled.has(id) ? undefined : this.tierOf(observer, id)
        if (tier !== undefined) sendList.add(id, tier, false)
      }
      observer.serve(sendList)
    }
    if (left > 0) this.shared.counters.updatesDeferred += sight.count - 1 - budget
  }

  /** A view is left unread unless its tier has its turn, or something has happened to either side. */
  private consider(observer: Observer, id: number, turn: number): void {
    const tier = this.tierOf(observer, id)
    if (tier === undefined) return
    if (isTurn(tier, turn)) this.sendList.add(id, tier, true)
    else if (this.shared.board.hasEventAfter(id, observer.knowsEventsUntil)) this.sendList.add(id, tier, false)
  }

  /** Nothing for the observer itself, and for one out of its range. */
  private tierOf(observer: Observer, id: number): Tier | undefined {
    const { nearMetres: near, midMetres: mid, farMetres: far } = this.shared.settings
    const squared = this.shared.board.squaredDistance(observer.id, id)
    if (squared > far * far || id === observer.id) return undefined
    return (Number(squared > near * near) + Number(squared > mid * mid)) as Tier
  }

  /** A player at the edge of sight would flicker without the delay. */
  private sweep(observer: Observer): void {
    const { staleViewMs, tickMs, farMetres } = this.shared.settings
    observer.sweep((id) => this.shared.board.squaredDistance(observer.id, id) <= farMetres ** 2, staleViewMs / tickMs)
  }

  private observerOf(id: number): Observer {
    return this.observers[id] as Observer
  }
}
