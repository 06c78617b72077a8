import { type Place, positionOf } from '../../protocol/parcels.js'
import type { Counters } from '../counters.js'
import type { Settings } from '../settings.js'
import { Agenda } from './agenda.js'
import type { Tier } from './deltas.js'
import type { ListenerArea } from './listener-area.js'
import { Observer, type Outlet } from './observer.js'
import { Positions, Sight, SpatialHash } from './spatial-hash.js'
import { Subject } from './subject.js'
import { View } from './views.js'

/** A player has a subject, a listener an area. */
export interface Member {
  readonly observer: Observer
  readonly subject?: Subject
  area?: ListenerArea
}

/** A player's views are swept on one tick in so many. */
const SWEEP_TICKS = 20

/** Who is where, and who is told of whom. It does no I/O and reads no clock. */
export class World {
  private readonly members = new Set<Member>()
  private readonly subjects: (Subject | undefined)[]
  private readonly realms = new Map<string, SpatialHash>()
  private readonly positions = new Positions()
  private readonly sight = new Sight()
  private readonly agenda = new Agenda()
  private tickCount = 0

  constructor(
    private readonly settings: Settings,
    private readonly counters: Counters,
  ) {
    this.subjects = new Array(settings.maxPeers).fill(undefined)
  }

  /** With an area it is a listener, without one a player. */
  add(id: number, wallet: string, outlet: Outlet, area?: ListenerArea): Member {
    const observer = new Observer(id, outlet, this.settings, this.counters)
    const subject = area ? undefined : new Subject(id, wallet, this.counters)
    const member = { observer, subject, area }
    this.subjects[id] = subject
    this.members.add(member)
    return member
  }

  remove(member: Member): void {
    this.members.delete(member)
    if (member.subject) this.leaveRealm(member.subject)
    this.subjects[member.observer.id] = undefined
  }

  /** Tells nobody of anything more. When all leave at once, a farewell for each pair would be millions of messages. */
  clear(): void {
    this.members.clear()
  }

  /** Takes note of where a subject's newest snapshot puts it. */
  locate(subject: Subject, place: Place, realm: string | undefined = subject.realm): void {
    if (realm === undefined) return
    if (realm !== subject.realm) this.leaveRealm(subject)
    subject.realm = realm

    const { x, z } = positionOf(place)
    this.positions.x[subject.id] = x
    this.positions.z[subject.id] = z
    this.positions.parcel[subject.id] = place.parcelIndex
    const hash = this.realms.get(realm) ?? new SpatialHash(this.positions, this.settings.farMetres)
    this.realms.set(realm, hash)
    hash.update(subject.id)
  }

  tick(now: number): void {
    this.tickCount++
    for (const { subject } of this.members) subject?.completeEmoteIfDue(now)
    for (const member of this.members) {
      const { outlet } = member.observer
      // Views keep their baselines meanwhile, so a reader that resumes gets the present, not the past.
      if (outlet.backlog() <= this.settings.sendBufferBytes) this.update(member)
      outlet.flush()
    }
  }

  private leaveRealm({ id, realm }: Subject): void {
    if (realm === undefined) return
    const hash = this.realms.get(realm) as SpatialHash
    hash.remove(id)
    if (hash.isEmpty) this.realms.delete(realm)
    for (const { observer } of this.members) {
      if (observer.id === id) observer.sweep(Number.POSITIVE_INFINITY)
      else observer.forget(id)
    }
  }

  private update(member: Member): void {
    const { agenda, settings, tickCount: tick } = this
    const { observer, subject: self } = member
    this.look(member)
    this.plan(observer)
    if (self?.realm !== undefined && settings.selfMirror)
      this.offer(observer, self.id, settings.selfMirrorTier as Tier, 0)
    if (self) this.keepToBudget(observer)

    for (let index = 0; index < agenda.count; index++) {
      const id = agenda.subjectAt(index)
      observer.serve(observer.views.rowOf(id), this.subjects[id] as Subject, agenda.tierAt(index), tick)
    }

    // A player at the edge of sight would flicker without the delay. A listener's edge is exact.
    if (!self) observer.sweep(tick)
    else if ((tick + observer.id) % SWEEP_TICKS === 0) observer.sweep(tick - settings.staleViewMs / settings.tickMs)
  }

  private look({ subject, area }: Member): void {
    this.sight.count = 0
    if (subject?.realm !== undefined) this.realms.get(subject.realm)?.findAround(subject.id, this.sight)
    if (!area) return
    for (const [realm, marked] of area.realms) this.realms.get(realm)?.findInParcels(marked, this.sight)
  }

  private plan(observer: Observer): void {
    const { count, ids, squaredDistances } = this.sight
    const near = this.settings.nearMetres ** 2
    const mid = this.settings.midMetres ** 2
    this.agenda.count = 0
    for (let index = 0; index < count; index++) {
      const squaredDistance = squaredDistances[index] as number
      const tier = squaredDistance <= near ? 0 : squaredDistance <= mid ? 1 : 2
      this.offer(observer, ids[index] as number, tier, squaredDistance)
    }
  }

  private offer(observer: Observer, id: number, tier: Tier, squaredDistance: number): void {
    const row = observer.see(id, this.tickCount)
    if (observer.isDue(row, this.subjects[id] as Subject, tier, this.tickCount))
      this.agenda.add(id, tier, squaredDistance)
  }

  private keepToBudget({ views }: Observer): void {
    const budget = this.settings.observerBudget
    if (budget === 0 || this.agenda.count <= budget) return
    this.counters.updatesDeferred += this.agenda.count - budget
    this.agenda.shed(budget, (id) => this.tickCount - views.get(views.rowOf(id), View.ServedAt))
  }
}
