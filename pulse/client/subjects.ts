import type { Clock } from '../../platform/clock.js'
import {
  EmoteStopReason,
  type PlayerJoined,
  type PlayerStateDeltaTier0,
  type ServerMessage,
} from '../../proto/generated/decentraland/pulse/pulse_server.js'
import type { PlayerState } from '../../proto/generated/decentraland/pulse/pulse_shared.js'
import { type AvatarState, codesOf, decodeState, STATE_FIELDS, type StateField } from '../protocol/state.js'

/** Another player. The same object is updated for as long as that player stays in sight. */
export interface Subject {
  /** The server's number for the player's connection. It changes when the wallet logs in again. */
  id: number
  /** The wallet, in lower case. */
  address: string
  realm: string
  profileVersion: number
  /** The emote that is running. */
  emote?: { id: string; mask?: number }
  /** Replaced at each change, never changed in place. */
  state: AvatarState
}

export interface ObserverCallbacks {
  onJoin?(subject: Subject): void
  /** Called on any change of `state` after the join, including a change that came with a teleport or an emote. */
  onMove?(subject: Subject): void
  /** Called after the `onMove` of a teleport, a step that should not be interpolated. */
  onTeleport?(subject: Subject): void
  /** Also called for an emote that replaces another, and for an emote that was already running at the join. */
  onEmoteStart?(subject: Subject): void
  onEmoteStop?(subject: Subject, reason: 'completed' | 'cancelled'): void
  onProfile?(subject: Subject): void
  onLeave?(subject: Subject): void
}

export type AskResync = (subjectId: number, knownSeq: number) => void

interface Baseline {
  subject: Subject
  sequence: number
  codes: PlayerState
  /** The server time of the last state that was applied. */
  serverTick: number
  /** No further resync is requested before this time, since the answer to the last request may be on its way. */
  quietUntil: number
}

const RESYNC_TIMEOUT_MS = 1000
/** A cap on tracked players, above what any server holds. Joins past the cap are ignored. */
const MAX_SUBJECTS = 16_384

/** Turns a server's messages into subjects, and keeps the baseline that each one's deltas apply to. */
export class SubjectTracker {
  readonly subjects = new Map<string, Subject>()
  private readonly baselines = new Map<number, Baseline>()

  constructor(
    private readonly clock: Clock,
    private readonly callbacks: ObserverCallbacks,
  ) {}

  receive({ message }: ServerMessage, askResync: AskResync): void {
    switch (message?.$case) {
      case 'playerJoined':
        this.join(message.playerJoined)
        break
      case 'playerLeft':
        this.leave(message.playerLeft.subjectId)
        break
      case 'playerStateDelta':
        this.applyDelta(message.playerStateDelta, askResync)
        break
      case 'playerStateFull':
        this.applyFull(message.playerStateFull, message.playerStateFull.state)
        break
      case 'teleported': {
        const subject = this.applyFull(message.teleported, message.teleported.state)
        if (!subject) break
        subject.realm = message.teleported.realm || subject.realm
        this.callbacks.onTeleport?.(subject)
        break
      }
      case 'emoteStarted': {
        const { emoteId: id, mask, playerState } = message.emoteStarted
        const subject = this.applyFull(message.emoteStarted, playerState)
        if (!subject) break
        subject.emote = mask === undefined ? { id } : { id, mask }
        this.callbacks.onEmoteStart?.(subject)
        break
      }
      case 'emoteStopped': {
        const { reason, playerState } = message.emoteStopped
        const subject = this.applyFull(message.emoteStopped, playerState)
        if (subject) this.stopEmote(subject, reason === EmoteStopReason.COMPLETED ? 'completed' : 'cancelled')
        break
      }
      case 'playerProfileVersionAnnounced': {
        const { subjectId, version } = message.playerProfileVersionAnnounced
        const subject = this.baselines.get(subjectId)?.subject
        if (subject) this.setProfile(subject, version)
        break
      }
    }
  }

  clear(): void {
    for (const id of this.baselines.keys()) this.leave(id)
  }

  private join({ userId, realm, profileVersion, state: full }: PlayerJoined): void {
    if (!full?.state || this.baselines.size >= MAX_SUBJECTS) return
    const { subjectId: id, sequence, serverTick, state: codes } = full
    const address = userId.toLowerCase()
    if (this.baselines.get(id)?.subject.address !== address) this.leave(id)

    const known = this.subjects.get(address)
    const state = decodeState(codes)
    const subject = known ?? { id, address, realm, profileVersion, state }
    const previous = known && this.baselines.get(known.id)
    if (previous) {
      // A server may announce a wallet's dead connection after its live one. The later server time marks the live one.
      if (known.id !== id && ((serverTick - previous.serverTick) | 0) < 0) return
      this.baselines.delete(known.id)
    }
    this.baselines.set(id, { subject, sequence, codes, serverTick, quietUntil: 0 })

    if (!known) {
      this.subjects.set(address, subject)
      this.callbacks.onJoin?.(subject)
      return
    }
    Object.assign(subject, { id, realm, state })
    this.stopEmote(subject, 'cancelled')
    this.callbacks.onMove?.(subject)
    this.callbacks.onTeleport?.(subject)
    this.setProfile(subject, profileVersion)
  }

  private leave(id: number): void {
    const subject = this.baselines.get(id)?.subject
    if (!subject) return
    this.baselines.delete(id)
    this.subjects.delete(subject.address)
    this.callbacks.onLeave?.(subject)
  }

  private applyDelta(delta: PlayerStateDeltaTier0, askResync: AskResync): void {
    const baseline = this.baselines.get(delta.subjectId)
    if (!baseline || delta.newSeq <= baseline.sequence) return
    if (delta.baselineSeq === baseline.sequence) {
      this.advance(baseline, delta.newSeq, delta.serverTick, delta)
    } else if (this.clock.now() >= baseline.quietUntil) {
      baseline.quietUntil = this.clock.now() + RESYNC_TIMEOUT_MS
      askResync(delta.subjectId, baseline.sequence)
    }
  }

  private applyFull(
    { subjectId, sequence, serverTick }: { subjectId: number; sequence: number; serverTick: number },
    codes: PlayerState | undefined,
  ): Subject | undefined {
    const baseline = this.baselines.get(subjectId)
    // Deltas can overtake a reliable message. The message's event then still applies, but its state is outdated.
    if (baseline && codes && sequence >= baseline.sequence) this.advance(baseline, sequence, serverTick, codes)
    return this.baselines.get(subjectId)?.subject
  }

  private advance(baseline: Baseline, sequence: number, serverTick: number, fields: Partial<PlayerState>): void {
    const { codes, subject } = baseline
    baseline.sequence = sequence
    baseline.serverTick = serverTick
    baseline.quietUntil = 0

    const before = codesOf(codes)
    const after = codesOf(fields)
    let changed = false
    for (let column = 0; column < after.length; column++) {
      const code = after[column]
      if (code === undefined || code === before[column]) continue
      codes[STATE_FIELDS[column] as StateField] = code
      changed = true
    }
    if (!changed) return
    subject.state = decodeState(codes)
    this.callbacks.onMove?.(subject)
  }

  private stopEmote(subject: Subject, reason: 'completed' | 'cancelled'): void {
    if (!subject.emote) return
    subject.emote = undefined
    this.callbacks.onEmoteStop?.(subject, reason)
  }

  private setProfile(subject: Subject, version: number): void {
    if (subject.profileVersion === version) return
    subject.profileVersion = version
    this.callbacks.onProfile?.(subject)
  }
}
