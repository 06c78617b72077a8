import { ClientMessage } from '../../proto/generated/decentraland/pulse/pulse_client.js'
import { EmoteStopReason } from '../../proto/generated/decentraland/pulse/pulse_server.js'
import type { PlayerState } from '../../proto/generated/decentraland/pulse/pulse_shared.js'
import { MAX_MESSAGE_BYTES } from '../protocol/limits.js'
import { tryDecode } from '../protocol/parsing.js'
import { Reason } from '../protocol/reasons.js'
import { emoteError, realmError, stateError } from '../protocol/validity.js'
import { areaError } from './hardening/field-validation.js'
import { Logins } from './logins.js'
import type { Peer, Peers, Request } from './peers.js'
import { ListenerArea } from './simulation/listener-area.js'
import type { Subject } from './simulation/subject.js'

/** A client may send messages before its handshake is answered. Up to this many are queued until the login ends. */
const MAX_HELD = 16
/** A server that was paused or never idle for this long has a backlog, so inputs sent at a legal rate bunch up. */
const STALL_MS = 250
const FORGIVE_MS = 1000

/** Decodes, rate-limits and validates each message from a peer, and then applies it to the world. */
export class Inbox {
  readonly logins: Logins
  /** The time of the last tick before which the server had been idle, and so had read all waiting messages. */
  private caughtUpAt = 0
  private forgiveUntil = 0

  constructor(private readonly peers: Peers) {
    this.logins = new Logins(peers, (peer) => {
      const { held = [] } = peer
      peer.held = undefined
      for (const request of held) this.route(peer, request)
    })
  }

  receive(peer: Peer, bytes: Uint8Array): void {
    const { counters } = this.peers
    peer.traffic.messagesReceived++
    peer.traffic.bytesReceived += bytes.length
    const decoded = bytes.length > MAX_MESSAGE_BYTES ? undefined : tryDecode(ClientMessage, bytes)
    if (decoded) {
      if (!decoded.message) return
      counters.receivedByType[decoded.message.$case]++
      this.route(peer, decoded.message)
      return
    }
    counters.corruptedPacket++
    if (!peer.limits.corrupt.take(this.peers.now())) this.peers.drop(peer, Reason.Corrupt)
  }

  tick(now: number, hasCaughtUp: boolean): void {
    this.noteStall(now)
    if (hasCaughtUp) this.caughtUpAt = now
    for (const peer of this.peers.all) {
      if (peer.nextProfile === undefined || !peer.limits.profiles.take(now)) continue
      peer.member?.subject?.announceProfile(peer.nextProfile)
      peer.nextProfile = undefined
    }
  }

  private noteStall(now: number): void {
    if (now - this.caughtUpAt > this.peers.settings.tickMs + STALL_MS) this.forgiveUntil = now + FORGIVE_MS
  }

  private route(peer: Peer, request: Request): void {
    const { counters, settings, all } = this.peers
    const { member, held, limits } = peer
    if (!all.has(peer)) return
    const now = this.peers.now()

    if (request.$case === 'handshake' || request.$case === 'sceneListenerHandshake') {
      if (!limits.handshakes.take(now)) {
        counters.handshakeAttemptsExceeded++
        this.peers.drop(peer, Reason.AuthFailed)
      } else if (member) {
        this.logins.repeat(peer, request.$case === 'handshake' ? request.handshake : request.sceneListenerHandshake)
      } else if (!held) {
        peer.held = []
        this.logins.enqueue(peer, request.$case === 'handshake' ? request.handshake : request.sceneListenerHandshake)
      }
    } else if (!member) {
      if (held && held.length < MAX_HELD) held.push(request)
      else peer.traffic.unauthMessagesSkipped++
    } else if (request.$case === 'resync') {
      if (limits.resyncs.take(now)) member.observer.askResync(request.resync.subjectId, request.resync.knownSeq)
      else counters.resyncThrottled++
    } else if (member.subject) {
      this.play(peer, member.subject, request, now)
    } else if (request.$case === 'sceneListenerUpdate') {
      const { aoi } = request.sceneListenerUpdate
      if (this.passes(peer, areaError(aoi, settings), Reason.InvalidHandshake)) member.area = new ListenerArea(aoi)
    }
  }

  private play(peer: Peer, subject: Subject, request: Request, now: number): void {
    const { world } = this.peers
    switch (request.$case) {
      case 'input': {
        const state = request.input.state as PlayerState
        if (!this.allowsInput(peer, now) || !this.passes(peer, stateError(state), Reason.InvalidInput)) return
        subject.move(state, now)
        world.locate(subject, state)
        break
      }
      case 'teleport': {
        const { realm, ...place } = request.teleport
        const fault = stateError(place) ?? realmError(realm)
        if (!this.allowsEvent(peer, now) || !this.passes(peer, fault, Reason.InvalidTeleport)) return
        subject.teleport(place, now)
        world.locate(subject, place, realm)
        break
      }
      case 'emoteStart': {
        const { emoteId: id, durationMs, mask } = request.emoteStart
        const state = request.emoteStart.playerState as PlayerState
        const fault = stateError(state) ?? emoteError(id, durationMs)
        if (!this.allowsEvent(peer, now) || !this.passes(peer, fault, Reason.InvalidEmote)) return
        if (this.peers.extensions.allowsEmote(subject.wallet, id)) {
          subject.startEmote({ id, durationMs, mask, startedAt: now }, state, now)
        } else {
          // The player's client has already replaced its running emote, so it will never send a stop for that emote.
          subject.move(state, now)
          subject.stopEmote(EmoteStopReason.CANCELLED, now)
        }
        world.locate(subject, state)
        break
      }
      case 'emoteStop':
        if (this.allowsEvent(peer, now)) subject.stopEmote(EmoteStopReason.CANCELLED, now)
        break
      case 'profileAnnouncement':
        peer.nextProfile = request.profileAnnouncement.version
        break
    }
  }

  private allowsInput(peer: Peer, now: number): boolean {
    // A gateway paces its players' movement itself, and a stall of its own must not cost them their connections.
    if (peer.gateway) return true
    this.noteStall(now)
    // Inputs that a server stall delayed skip the usual bucket, which a player at the full rate could never refill.
    const isForgiven = peer.limits.lateInputs.take(now) && now < this.forgiveUntil
    if (isForgiven || peer.limits.inputs.take(now)) return true
    this.peers.counters.inputRateThrottled++
    this.peers.drop(peer, Reason.InputRate)
    return false
  }

  private allowsEvent(peer: Peer, now: number): boolean {
    if (peer.limits.events.take(now)) return true
    this.peers.counters.discreteEventThrottled++
    return false
  }

  private passes(peer: Peer, fault: string | undefined, reason: Reason): boolean {
    if (fault === undefined) return true
    this.peers.counters.fieldValidationFailed++
    this.peers.drop(peer, reason)
    return false
  }
}
