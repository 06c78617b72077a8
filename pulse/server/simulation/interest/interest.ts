import { MAX_PEERS } from '../../../protocol/limits.js'
import type { Settings } from '../../settings.js'
import type { Tier } from '../deltas.js'
import type { Observer, Shared } from '../observer.js'
import { SendList } from './send-list.js'
import { Sight } from './sight.js'
import type { SpatialHash } from './spatial-hash.js'

/** Limits the time and the number of subjects that one tick spends on updating players. */
export interface Allowance {
  /** Returns how many subjects each player may be updated on, or 0 for all. */
  begin(): number
  hasTime(): boolean
  end(servedAll: boolean): void
}

/** The fraction of a player's budget spent round-robin on all subjects in sight, so that distant ones update too. */
const ROUND_SHARE = 0.25
/** Players share one search within this fraction of the distance to their nearest subjects, up to a cap in metres. */
const HUDDLE_SHARE = 1 / 3
const MAX_HUDDLE_METRES = 4
/** A player's views are checked for subjects that are out of range once in this many ticks. */
const SWEEP_TICKS = 20

/** The radius of a search: the range of sight, plus the distance within which players may share the search. */
export const searchMetres = ({ farMetres }: Settings): number => farMetres + MAX_HUDDLE_METRES

/** Whether a distance tier is due for an update. Tier n is due every 2^n ticks. */
const isTurn = (tier: Tier, turn: number): boolean => (turn & ((1 << tier) - 1)) === 0

/**
 * Decides which subjects each observer is updated on in a tick. Checking every pair in a crowd of n would cost n²,
 * although each player is sent only a fixed budget of subjects. So a huddle (players who stand close together) shares
 * one search, sorted by distance, and each player reads it only until its budget is spent.
 */
export class Interest {
  private readonly sight: Sight
  private readonly sendList = new SendList()
  private budget = 0
  /** A lap is one pass over all players. `lap` is the current one, and `laps` holds each player's last, by id. */
  private lap = 0
  private readonly laps = new Int32Array(MAX_PEERS)
  private isLapDone = true

  constructor(
    private readonly shared: Shared,
    private readonly observers: readonly (Observer | undefined)[],
  ) {
    this.sight = new Sight(shared.board, searchMetres(shared.settings))
  }

  /** A listener that is a `gateway` is not sent its own relays, whose players it knows at first hand. */
  updateListener(
    observer: Observer,
    areas: Map<string, Uint8Array>,
    realms: Map<string, SpatialHash>,
    gateway?: string,
  ): void {
    const { board, subjects } = this.shared
    if (observer.begin(false)) {
      for (const [realm, marked] of areas) {
        for (const id of realms.get(realm)?.ids ?? []) {
          const isOwn = gateway !== undefined && subjects[id]?.gateway === gateway
          if (marked[board.parcel[id] as number] && !isOwn) this.sendList.add(id, 0, true)
        }
      }
      observer.serve(this.sendList)
      observer.sweep((id) => areas.get(subjects[id]?.realm as string)?.[board.parcel[id] as number] === 1)
    }
    observer.sink.flush()
  }

  /** Finishes the lap that the last tick left incomplete, and then runs the next lap for as long as time allows. */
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

  /** Updates players cell by cell, since a cell's players have the same candidates. Returns false if time ran out. */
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
    if (this.laps[id] === this.lap) return false
    const { isUpdated, isBlind } = this.observerOf(id)
    return !isUpdated && !isBlind
  }

  /** Updates `leader` and, in a crowd, the players who stand close enough to reuse its search. */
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

  /** Serves all in sight. An observer's distant subjects fall due in the same tick, for fuller datagrams. */
  private serveAll(observer: Observer): void {
    const { sight } = this
    // Any offset would work. The replay of the recorded transcripts in the tests expects this one.
    const turn = observer.turn + observer.id + 1
    for (let index = 0; index < sight.count; index++) this.consider(observer, sight.at(index), turn)
    observer.serve(this.sendList)
  }

  /** Serves the nearest first. Distant subjects fall due by id, which spreads them over several ticks' budgets. */
  private serveCrowd(observer: Observer): void {
    const { sight, sendList, nearestShare } = this
    let index = 0
    // Subjects on the send list may turn out to need no update, which leaves budget for another list.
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

  /** Spends the rest of the budget round-robin by subject id, from where the observer's last round stopped. */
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

  /** Puts a subject on the send list if its tier is due, or if an event or a resync request is waiting. */
  private consider(observer: Observer, id: number, turn: number): void {
    const tier = this.tierOf(observer, id)
    if (tier === undefined) return
    if (isTurn(tier, turn)) this.sendList.add(id, tier, true)
    else if (this.shared.board.hasEventAfter(id, observer.knowsEventsUntil)) this.sendList.add(id, tier, false)
  }

  /** A subject's distance tier for an observer. Undefined for the observer itself and for a subject out of range. */
  private tierOf(observer: Observer, id: number): Tier | undefined {
    const { nearMetres: near, midMetres: mid, farMetres: far } = this.shared.settings
    const squared = this.shared.board.squaredDistance(observer.id, id)
    if (squared > far * far || id === observer.id) return undefined
    return (Number(squared > near * near) + Number(squared > mid * mid)) as Tier
  }

  /** Drops subjects that stay out of range for `staleViewMs`. Without the delay, those at the edge would flicker. */
  private sweep(observer: Observer): void {
    const { staleViewMs, tickMs, farMetres } = this.shared.settings
    observer.sweep((id) => this.shared.board.squaredDistance(observer.id, id) <= farMetres ** 2, staleViewMs / tickMs)
  }

  private observerOf(id: number): Observer {
    return this.observers[id] as Observer
  }
}
