import { EmoteStopReason } from '../../../proto/generated/decentraland/pulse/pulse_server.js'
import type { PlayerState } from '../../../proto/generated/decentraland/pulse/pulse_shared.js'
import type { Place } from '../../protocol/parcels.js'
import { afterTeleport } from '../../protocol/state.js'
import { type Board, Motion } from './board.js'
import { SnapshotRing, withoutStrayPoint } from './snapshot-ring.js'

export interface Emote {
  id: string
  mask?: number
  /** In server time. An emote without a duration loops. */
  startedAt: number
  durationMs?: number
}

export const NONE = -1

/**
 * A player as others see it. Only the latest event of each kind is kept, with the sequence of its snapshot. An observer
 * that is behind thus gets at most one event of each kind, even after the ring has dropped the snapshot.
 */
export class Subject {
  readonly ring = new SnapshotRing()
  /** A cache of encoded reliable messages about the subject's current state, shared by all its observers. */
  readonly encoded = new Map<string, Uint8Array>()

  /** Without a realm a player is unseen and sees nothing. */
  realm?: string
  /** A hidden subject keeps its state and realm, and is in no realm's spatial hash. */
  isHidden = false
  profileVersion = 0
  teleportSequence = NONE
  emote?: Emote
  /** The sequence at which the running emote started or, if none is running, at which the last emote stopped. */
  emoteSequence = NONE
  /** When the latest snapshot was taken, if it is that of a move and so went out as a delta. */
  private movedAt: number | undefined
  stopReason = EmoteStopReason.COMPLETED

  constructor(
    readonly id: number,
    readonly wallet: string,
    private readonly board: Board,
    /** The gateway that vouched for the wallet, if this is a relay's subject. */
    readonly gateway?: string,
  ) {
    board.noteEvent(id)
  }

  move(input: PlayerState, now: number): void {
    const state = withoutStrayPoint(input)
    // Clients take the first input after a teleport as the teleport's end, so it is published even if unchanged.
    if (this.teleportSequence !== this.ring.latest && this.ring.isLatest(state)) return
    this.publish(now, state)
    this.movedAt = now
    this.board.motion[this.id] = Motion.Moving
  }

  /** Repeats the latest snapshot once the subject rests, since explorers drop a full state that is no newer than a delta. */
  settleIfDue(now: number, settleMs: number): void {
    if (this.movedAt === undefined || now - this.movedAt < settleMs) return
    if (settleMs > 0) this.publish(now)
    this.movedAt = undefined
    this.board.motion[this.id] = settleMs > 0 ? Motion.Settled : Motion.None
  }

  teleport(place: Place, now: number): void {
    const before = this.ring.latest === NONE ? undefined : this.ring.state(this.ring.latest)
    this.teleportSequence = this.publish(now, afterTeleport(before, place))
    this.board.noteEvent(this.id)
  }

  startEmote(emote: Emote, state: PlayerState, now: number): void {
    this.emote = emote
    this.emoteSequence = this.publish(now, withoutStrayPoint(state))
    this.board.noteEvent(this.id)
  }

  stopEmote(reason: EmoteStopReason, now: number): void {
    if (!this.emote) return
    this.emote = undefined
    this.stopReason = reason
    this.emoteSequence = this.publish(now)
    this.board.noteEvent(this.id)
  }

  completeEmoteIfDue(now: number): void {
    const { emote } = this
    if (emote?.durationMs === undefined || now - emote.startedAt < emote.durationMs) return
    this.stopEmote(EmoteStopReason.COMPLETED, now)
  }

  announceProfile(version: number): void {
    this.profileVersion = version
    this.encoded.clear()
    this.board.noteEvent(this.id)
  }

  private publish(now: number, state?: PlayerState): number {
    if (this.encoded.size > 0) this.encoded.clear()
    this.movedAt = undefined
    this.board.motion[this.id] = Motion.None
    this.ring.push(now, state)
    this.board.noteSnapshot(this.id, this.ring.latest)
    return this.ring.latest
  }
}
