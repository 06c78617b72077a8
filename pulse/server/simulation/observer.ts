import { MAX_INT32 } from '../../protocol/validity.js'
import type { Connection } from '../../transport/connection.js'
import type { Counters } from '../counters.js'
import type { Settings } from '../settings.js'
import { TIER_FIELDS, type Tier } from './deltas.js'
import * as messages from './messages.js'
import { NONE, type Subject } from './subject.js'
import { UNCONFIRMED, View, Views } from './views.js'

export type Outlet = Pick<Connection, 'send' | 'flush' | 'backlog'>

const SELF_MIRROR_WALLET = 'self_mirror'

/** A player or a listener, as one who is told of subjects. It decides what each of its views needs next. */
export class Observer {
  readonly views: Views
  private readonly settleTicks: number

  constructor(
    readonly id: number,
    readonly outlet: Outlet,
    private readonly settings: Settings,
    private readonly counters: Counters,
  ) {
    this.views = new Views(settings.maxPeers)
    this.settleTicks = Math.ceil(settings.settleMs / settings.tickMs)
  }

  /** Notes that the subject is in sight, and returns the row of its view. */
  see(subjectId: number, tick: number): number {
    const known = this.views.rowOf(subjectId)
    const row = known === NONE ? this.views.add(subjectId, tick) : known
    this.views.set(row, View.SeenAt, tick)
    return row
  }

  isDue(row: number, subject: Subject, tier: Tier, tick: number): boolean {
    const { views } = this
    if (views.get(row, View.Revision) !== subject.revision) return true
    if (views.get(row, View.Sequence) !== subject.ring.latest) {
      // Tier n is due every 2^n ticks. Taking turns by subject spreads the load, yet observers still share baselines.
      return ((tick + subject.id) & ((1 << tier) - 1)) === 0
    }
    const owed = views.get(row, View.Owed)
    if (owed & TIER_FIELDS[tier]) return true
    // No later delta will show the client that it missed the last one.
    return owed !== 0 && this.settleTicks > 0 && tick - views.get(row, View.ServedAt) >= this.settleTicks
  }

  /** Sends what a view that is due needs. */
  serve(row: number, subject: Subject, tier: Tier, tick: number): void {
    const { views } = this
    views.set(row, View.ServedAt, tick)
    if (views.get(row, View.Revision) !== subject.revision) {
      this.sendEvents(row, subject, tier)
      return
    }
    this.sendState(row, subject, tier)
  }

  askResync(subjectId: number, knownSequence: number): void {
    const row = this.views.rowOf(subjectId)
    if (row === NONE) return
    this.views.set(row, View.Resync, Math.min(knownSequence, MAX_INT32))
    this.views.set(row, View.Revision, NONE)
  }

  forget(subjectId: number): void {
    const row = this.views.rowOf(subjectId)
    if (row === NONE) return
    if (this.views.get(row, View.Sequence) !== NONE) this.send(messages.left(subjectId), true)
    this.views.remove(row)
  }

  /** Forgets the subjects that were last in sight before this tick. */
  sweep(before: number): void {
    const { views } = this
    for (let row = views.count - 1; row >= 0; row--) {
      if (views.get(row, View.SeenAt) < before) this.forget(views.get(row, View.Subject))
    }
  }

  private sendState(row: number, subject: Subject, tier: Tier): void {
    const baseline = this.views.get(row, View.Sequence)
    const cameNearer = this.views.get(row, View.Owed) & TIER_FIELDS[tier]
    if (cameNearer || baseline === subject.ring.latest) this.sendFull(row, subject)
    else this.sendDelta(row, subject, baseline, tier, false)
  }

  private sendEvents(row: number, subject: Subject, tier: Tier): void {
    const { views } = this
    const { ring } = subject
    const known = views.get(row, View.Resync)
    views.set(row, View.Resync, NONE)
    views.set(row, View.Revision, subject.revision)

    const snapped =
      views.get(row, View.Sequence) === NONE ? this.sendJoin(row, subject) : this.sendChanges(row, subject)
    // A delta now could overtake the state that it builds on.
    if (this.sendEmote(row, subject) || snapped) return

    if (known === NONE) {
      if (views.get(row, View.Sequence) !== ring.latest) this.sendState(row, subject, tier)
    } else if (this.settings.resyncWithDelta && known < ring.latest && ring.has(known)) {
      this.sendDelta(row, subject, known, tier, true)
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

  /** Returns whether there was a teleport. */
  private sendChanges(row: number, subject: Subject): boolean {
    if (this.views.get(row, View.Profile) !== subject.profileVersion) {
      this.views.set(row, View.Profile, subject.profileVersion)
      this.send(messages.profileAnnounced(subject), true)
    }
    if (subject.teleportSequence <= this.views.get(row, View.Sequence)) return false
    const sequence = this.snapshotFor(row, subject, subject.teleportSequence)
    this.sendSnapshot(row, sequence, messages.teleported(subject, sequence))
    return true
  }

  /** Returns whether an emote started. */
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

  /** An event carries its own snapshot, unless the observer is past that or the ring has dropped it. */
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
    this.send(message, true)
  }

  private sendDelta(row: number, subject: Subject, baseline: number, tier: Tier, reliable: boolean): void {
    const delta = subject.deltas.from(baseline, tier)
    this.views.set(row, View.Sequence, delta.sequence)
    this.views.set(row, View.Owed, this.views.get(row, View.Owed) | delta.omitted | UNCONFIRMED)
    this.counters.deltasSent++
    this.send(delta.bytes, reliable)
  }

  private send(message: Uint8Array, reliable: boolean): void {
    this.outlet.send(message, reliable)
  }
}
