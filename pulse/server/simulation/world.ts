import { type Place, positionOf } from '../../protocol/parcels.js'
import type { Counters } from '../monitoring/counters.js'
import type { Settings } from '../settings.js'
import { Board } from './board.js'
import { Deltas } from './deltas.js'
import { type Allowance, Interest, searchMetres } from './interest/interest.js'
import { SpatialHash } from './interest/spatial-hash.js'
import type { ListenerArea } from './listener-area.js'
import * as messages from './messages.js'
import { Observer, type Shared, type Sink } from './observer.js'
import { NONE, Subject } from './subject.js'

/** A logged-in peer: a player, who has a `subject`, or a scene listener, who has an `area`. */
export interface Member {
  readonly observer: Observer
  readonly subject?: Subject
  area?: ListenerArea
  /** A listener's wallet, if it is among the gateways. */
  readonly vouchesAs?: string
}

/** A listener has an `area`, a relay has a `gateway`, and any other player has neither. */
export interface Role {
  area?: ListenerArea
  gateway?: string
}

/** The simulation: where each player is, and which observers are updated on whom. It does no I/O and reads no clock. */
export class World {
  private readonly members = new Set<Member>()
  /** `subjects` and `observers` are indexed by peer id. */
  private readonly subjects: (Subject | undefined)[]
  private readonly observers: (Observer | undefined)[]
  private readonly realms = new Map<string, SpatialHash>()
  private readonly shared: Shared
  private readonly interest: Interest

  constructor(settings: Settings, counters: Counters) {
    const subjects = new Array(settings.maxPeers).fill(undefined)
    this.subjects = subjects
    this.observers = new Array(settings.maxPeers).fill(undefined)
    this.shared = { settings, counters, subjects, board: new Board(), deltas: new Deltas(subjects, counters) }
    this.interest = new Interest(this.shared, this.observers)
  }

  add(id: number, wallet: string, sink: Sink, { area, gateway }: Role = {}): Member {
    const observer = new Observer(id, sink, this.shared)
    const subject = area ? undefined : new Subject(id, wallet, this.shared.board, gateway)
    const vouchesAs = area && this.shared.settings.gateways.includes(wallet) ? wallet : undefined
    const member = { observer, subject, area, vouchesAs }
    observer.isBlind = gateway !== undefined
    this.subjects[id] = subject
    this.observers[id] = observer
    this.members.add(member)
    return member
  }

  remove(member: Member): void {
    this.members.delete(member)
    if (member.subject) this.leaveRealm(member.subject)
    this.subjects[member.observer.id] = undefined
    this.observers[member.observer.id] = undefined
  }

  /** Removes all members silently, for shutdown: a `PlayerLeft` for every pair would be millions of messages. */
  clear(): void {
    this.members.clear()
    this.realms.clear()
  }

  /** Records a subject's position and realm, for distance searches and listeners' areas. */
  locate(subject: Subject, place: Place, realm: string | undefined = subject.realm): void {
    if (realm === undefined) return
    if (realm !== subject.realm) this.leaveRealm(subject)
    subject.realm = realm
    if (subject.isHidden) return

    const { board } = this.shared
    const { x, z } = positionOf(place)
    board.x[subject.id] = x
    board.z[subject.id] = z
    board.parcel[subject.id] = place.parcelIndex
    this.hashOf(realm).update(subject.id)
  }

  setHidden(subject: Subject, isHidden: boolean): void {
    if (subject.isHidden === isHidden) return
    this.leaveRealm(subject)
    subject.isHidden = isHidden
    const { ring } = subject
    if (ring.latest !== NONE) this.locate(subject, ring.state(ring.latest))
  }

  /** Listeners are updated first and never deferred, since the scenes of a kernel depend on them. */
  tick(now: number, allowance: Allowance): void {
    const { interest, realms } = this
    for (const { subject } of this.members) {
      subject?.completeEmoteIfDue(now)
      subject?.settleIfDue(now, this.shared.settings.settleMs)
    }
    for (const { observer, area, vouchesAs } of this.members) {
      if (area) interest.updateListener(observer, area.realms, realms, vouchesAs)
    }
    interest.updatePlayers(realms, allowance)
    this.shared.deltas.clear()
    this.shared.board.endTick()
  }

  private hashOf(realm: string): SpatialHash {
    let hash = this.realms.get(realm)
    if (!hash) {
      hash = new SpatialHash(this.shared.board, searchMetres(this.shared.settings))
      this.realms.set(realm, hash)
    }
    return hash
  }

  private leaveRealm({ id, realm, isHidden }: Subject): void {
    if (realm === undefined || isHidden) return
    const hash = this.hashOf(realm)
    hash.remove(id)
    if (hash.isEmpty) this.realms.delete(realm)
    const leftMessage = messages.left(id)
    for (const { observer } of this.members) {
      if (observer.id === id) observer.sweep(() => false)
      else observer.forget(id, leftMessage)
    }
  }
}
