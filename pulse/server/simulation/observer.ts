import { MAX_INT32 } from '../../protocol/validity.js'
import { type Connection, sendBatch } from '../../transport/connection.js'
import type { Counters } from '../monitoring/counters.js'
import type { Settings } from '../settings.js'
import { type Board, Motion } from './board.js'
import { type Deltas, TIER_FIELDS, type Tier } from './deltas.js'
import { IdSet } from './interest/id-set.js'
import type { SendList } from './interest/send-list.js'
import * as messages from './messages.js'
import { NONE, type Subject } from './subject.js'
import { UNCONFIRMED, View, Views } from './views.js'

export type Sink = Pick<Connection, 'send' | 'sendBatch' | 'flush' | 'backlog'>

export interface Shared {
  readonly settings: Settings
  readonly counters: Counters
  readonly board: Board
  readonly deltas: Deltas
  /** Indexed by subject id. */
  readonly subjects: readonly (Subject | undefined)[]
}

const SELF_MIRROR_WALLET = 'self_mirror'

/** A player or a listener as a receiver of updates. Decides which message it needs next about each subject. */
export class Observer {
  /** A relay's observer is sent no other players: its gateway has them from its listener. */
  isBlind = false
  /** How many subjects the observer has been updated on in this tick. */
  served = 0
  /** Counts the ticks in which the observer was updated. A tick skipped under load thus costs no tier its turn. */
  turn = 0
  /** A subject with an event after this tick is sent at once, even if its tier is not due. */
  knowsEventsUntil = NONE
  /** In a crowd: the subject id at which the round-robin last stopped, and the subjects known to need no update. */
  roundAt = 0
  readonly settled = new IdSet()

  private updatedAt = NONE
  private crowdedAt = NONE
  private hasAskedResync = false
  private readonly views: Views
  private readonly settleTicks: number

  constructor(
    readonly id: number,
    readonly sink: Sink,
    private readonly shared: Shared,
  ) {
    const { maxPeers, settleMs, tickMs } = shared.settings
    this.views = new Views(maxPeers)
    this.settleTicks = settleMs === 0 ? MAX_INT32 : Math.ceil(settleMs / tickMs)
  }

  get isUpdated(): boolean {
    return this.updatedAt === this.shared.board.tick
  }

  /** Starts this tick's update. Returns false if the connection is backed up; it gets the latest state later. */
  begin(isCrowded: boolean): boolean {
    const { board, settings } = this.shared
    // After a resync request or the observer's own event, such as a teleport, any subject may need a message.
    const looksAtAll = this.hasAskedResync || board.hasEventAfter(this.id, this.updatedAt)
    this.knowsEventsUntil = looksAtAll ? NONE : this.updatedAt
    this.hasAskedResync = false
    this.turn = this.updatedAt === NONE ? board.tick : this.turn + 1
    this.updatedAt = board.tick
    this.served = 0
    if (isCrowded) {
      board.deleteChangedAfter(this.crowdedAt, this.settled)
      this.crowdedAt = board.tick
    }
    return this.sink.backlog() <= settings.sendBufferBytes
  }

  /** Sends the updates that the subjects on the send list need, and empties the list. */
  serve(sendList: SendList): void {
    if (sendList.count === 0) return
    const { views } = this
    const batch = this.shared.deltas.startBatch()
    views.prefetch(sendList)
    for (let index = 0; index < sendList.count; index++) {
      const id = sendList.subjectAt(index)
      const known = views.rowOf(id)
      const row = known === NONE ? views.add(id) : known
      if (!this.syncView(row, id, sendList.tierAt(index), sendList.isTurnAt(index))) continue
      views.set(row, View.ServedAt, this.updatedAt)
      this.served++
    }
    sendList.count = 0
    if (batch.count > 0) sendBatch(this.sink, batch)
  }

  askResync(subjectId: number, knownSequence: number): void {
    const row = this.views.rowOf(subjectId)
    if (row === NONE) return
    this.views.set(row, View.Resync, Math.min(knownSequence, MAX_INT32))
    this.views.set(row, View.ServedAt, NONE)
    this.settled.delete(subjectId)
    this.hasAskedResync = true
  }

  forget(subjectId: number, leftMessage?: Uint8Array): void {
    const row = this.views.rowOf(subjectId)
    if (row === NONE) return
    this.send(leftMessage ?? messages.left(subjectId))
    this.views.remove(row)
    this.settled.delete(subjectId)
  }

  /** Sends `PlayerLeft` for each subject that has been out of sight for `graceTicks`, and drops its view. */
  sweep(isInSight: (subjectId: number) => boolean, graceTicks = 0): void {
    const { views, updatedAt: tick } = this
    for (let row = views.count - 1; row >= 0; row--) {
      const subjectId = views.get(row, View.Subject)
      if (isInSight(subjectId)) {
        views.set(row, View.LostAt, NONE)
        continue
      }
      // A subject served since it was lost came back between two sweeps, so its grace period starts again.
      if (views.get(row, View.LostAt) <= views.get(row, View.ServedAt)) views.set(row, View.LostAt, tick)
      if (tick - views.get(row, View.LostAt) >= graceTicks) this.forget(subjectId)
    }
  }

  /** Sends what the observer lacks about one subject, if that is due. Returns whether the subject counts as served. */
  private syncView(row: number, id: number, tier: Tier, isTurn: boolean): boolean {
    const { views } = this
    const { board } = this.shared
    const servedAt = views.get(row, View.ServedAt)
    if (board.hasEventAfter(id, servedAt)) {
      this.sendEvents(row, this.subjectOf(id), tier)
      return true
    }
    const waited = board.tick - servedAt
    if (this.isBehind(row, id)) {
      const isDue = isTurn || waited >= 1 << tier
      if (isDue) this.sendChange(row, id, tier)
      return isDue
    }
    const owed = views.get(row, View.Owed)
    if (owed === 0 && this.crowdedAt === board.tick) this.settled.add(id)
    // A subject that has just moved will move again or settle, and either brings a newer sequence.
    if (board.motion[id] === Motion.Moving) return false
    // A resting subject sends no more deltas, so a full state makes up for omitted fields and for a lost last delta.
    const isDue = (owed & TIER_FIELDS[tier]) !== 0 || (owed !== 0 && waited >= this.settleTicks)
    if (isDue) this.sendFull(row, this.subjectOf(id))
    return isDue
  }

  /** A settled subject's repeat is no news to an observer that has the state before it for certain. */
  private isBehind(row: number, id: number): boolean {
    const { board } = this.shared
    const behind = (board.sequence[id] as number) - this.views.get(row, View.Sequence)
    return (
      behind !== 0 && !(behind === 1 && board.motion[id] === Motion.Settled && this.views.get(row, View.Owed) === 0)
    )
  }

  private sendChange(row: number, id: number, tier: Tier): void {
    const cameNearer = this.views.get(row, View.Owed) & TIER_FIELDS[tier]
    if (cameNearer || this.shared.board.motion[id] === Motion.Settled) this.sendFull(row, this.subjectOf(id))
    else this.sendDelta(row, id, this.views.get(row, View.Sequence), tier, false)
  }

  private sendEvents(row: number, subject: Subject, tier: Tier): void {
    const { views } = this
    const { ring } = subject
    const known = views.get(row, View.Resync)
    views.set(row, View.Resync, NONE)

    const snapped =
      views.get(row, View.Sequence) === NONE ? this.sendJoin(row, subject) : this.sendProfileAndTeleport(row, subject)
    // After a reliable snapshot no delta is sent in this tick: it could overtake the state that it builds on.
    if (this.sendEmote(row, subject) || snapped) return

    if (known === NONE) {
      if (this.isBehind(row, subject.id)) this.sendChange(row, subject.id, tier)
    } else if (this.shared.settings.resyncWithDelta && known < ring.latest && ring.has(known)) {
      this.sendDelta(row, subject.id, known, tier, true)
    } else {
      this.sendFull(row, subject)
    }
  }

  private sendJoin(row: number, subject: Subject): true {
    const userId = subject.id === this.id ? SELF_MIRROR_WALLET : subject.wallet
    this.views.set(row, View.Profile, subject.profileVersion)
    this.sendSnapshot(row, subject.ring.latest, messages.joined(subject, userId))
    return true
  }

  /** Sends a changed profile version and a new teleport. Returns whether a teleport was sent. */
  private sendProfileAndTeleport(row: number, subject: Subject): boolean {
    if (this.views.get(row, View.Profile) !== subject.profileVersion) {
      this.views.set(row, View.Profile, subject.profileVersion)
      this.send(messages.profileAnnounced(subject))
    }
    if (subject.teleportSequence <= this.views.get(row, View.Sequence)) return false
    const sequence = this.snapshotFor(row, subject, subject.teleportSequence)
    this.sendSnapshot(row, sequence, messages.teleported(subject, sequence))
    return true
  }

  /** Sends an emote's start or stop, if the observer has not had it. Returns whether a start was sent. */
  private sendEmote(row: number, subject: Subject): boolean {
    const { emote, emoteSequence } = subject
    const running = emote ? emoteSequence : NONE
    if (this.views.get(row, View.Emote) === running) return false
    this.views.set(row, View.Emote, running)
    const sequence = this.snapshotFor(row, subject, emoteSequence)
    const message = emote ? messages.emoteStarted(subject, emote, sequence) : messages.emoteStopped(subject, sequence)
    this.sendSnapshot(row, sequence, message)
    return emote !== undefined
  }

  /** The snapshot to send with an event: its own, or the observer's if newer. If that is evicted, the latest. */
  private snapshotFor(row: number, { ring }: Subject, eventSequence: number): number {
    const sequence = Math.max(eventSequence, this.views.get(row, View.Sequence))
    return ring.has(sequence) ? sequence : ring.latest
  }

  private sendFull(row: number, subject: Subject): void {
    this.sendSnapshot(row, subject.ring.latest, messages.fullState(subject))
  }

  private sendSnapshot(row: number, sequence: number, message: Uint8Array): void {
    this.views.set(row, View.Sequence, sequence)
    this.views.set(row, View.Owed, 0)
    this.send(message)
  }

  private sendDelta(row: number, id: number, baseline: number, tier: Tier, reliable: boolean): void {
    const { views } = this
    const { board, deltas, counters } = this.shared
    const delta = deltas.find(id, baseline, tier)
    views.set(row, View.Sequence, board.sequence[id] as number)
    views.set(row, View.Owed, views.get(row, View.Owed) | deltas.omittedBy(delta) | UNCONFIRMED)
    counters.deltasSent++
    if (reliable) this.send(deltas.copyOf(delta))
    else deltas.addToBatch(delta)
  }

  private send(message: Uint8Array): void {
    this.sink.send(message, true)
  }

  private subjectOf(id: number): Subject {
    return this.shared.subjects[id] as Subject
  }
}
