import type { Clock } from '../../platform/clock.js'
import type { ClientMessage } from '../../proto/generated/decentraland/pulse/pulse_client.js'
import { Reason } from '../protocol/reasons.js'
import type { Connection } from '../transport/connection.js'
import { type ExtensionOptions, Extensions } from './entitlements/extensions.js'
import { Ledger } from './entitlements/ledger.js'
import { PreAuthAdmission } from './hardening/pre-auth-admission.js'
import { createRateLimits, type RateLimits } from './hardening/rate-limits.js'
import { CountedConnection } from './monitoring/counted-connection.js'
import { Counters, type Traffic } from './monitoring/counters.js'
import type { Settings } from './settings.js'
import { type Member, type Role, World } from './simulation/world.js'
import { Slots } from './slots.js'

export type Request = NonNullable<ClientMessage['message']>

export interface Peer {
  readonly id: number
  readonly connection: Connection
  readonly address?: string
  readonly traffic: Traffic
  readonly limits: RateLimits
  readonly admittedAt: number
  /** Since when the peer has had more than `sendBufferBytes` unread, if it has now. */
  stalledSince?: number
  /** The messages that the peer has sent while its handshake is being verified. */
  held?: Request[]
  /** Set while the peer's ticket is being checked, and aborted if the peer disconnects. */
  checking?: AbortController
  /** `wallet` and `member` are set once the peer has logged in. */
  wallet?: string
  member?: Member
  /** On a relay: the gateway that vouched for `wallet`. */
  gateway?: string
  /** A profile version that the peer has announced, held until the rate limit allows it. */
  nextProfile?: number
}

/** The connections of one server, and the simulated world that they enter by logging in. */
export class Peers {
  readonly all = new Set<Peer>()
  readonly counters = new Counters()
  readonly world: World
  readonly ledger: Ledger
  readonly extensions: Extensions
  banned: ReadonlySet<string>
  /** A wallet's own connection, if it has one, and one relay for each gateway, in the order of their logins. */
  private readonly byWallet = new Map<string, Peer[]>()
  private readonly admission: PreAuthAdmission
  private readonly slots: Slots
  private readonly startedAt: number

  constructor(
    readonly settings: Settings,
    readonly clock: Clock,
    options: ExtensionOptions,
  ) {
    this.banned = new Set(settings.banned)
    this.ledger = new Ledger(settings, this.counters)
    this.extensions = new Extensions(this, options)
    this.world = new World(settings, this.counters)
    this.admission = new PreAuthAdmission(settings, this.counters)
    this.slots = new Slots(settings.maxPeers, settings.slotGraceMs)
    this.startedAt = clock.now()
  }

  /** Server time: whole milliseconds since the start. */
  now(): number {
    return Math.floor(this.clock.now() - this.startedAt)
  }

  admit(connection: Connection, address: string | undefined, traffic: Traffic): Peer | Reason {
    const { settings, counters } = this
    const refusal = this.admission.admit(address)
    if (refusal !== undefined) return refusal
    const id = this.slots.take(this.now())
    if (id === undefined) {
      this.admission.release(address)
      counters.serverFullRefused++
      return Reason.ServerFull
    }
    const peer: Peer = {
      id,
      connection: new CountedConnection(connection, traffic, counters.sentByField),
      address,
      traffic,
      limits: createRateLimits(settings),
      admittedAt: this.now(),
    }
    this.all.add(peer)
    counters.activePeers++
    return peer
  }

  /** Adds a peer to the world, and disconnects any other peer that has the same wallet and the same gateway, or none. */
  logIn(peer: Peer, wallet: string, role: Role): Member {
    const former = this.peersOf(wallet).find(({ gateway }) => gateway === role.gateway)
    if (former) this.drop(former, Reason.DuplicateLogin)
    this.admission.release(peer.address)
    peer.wallet = wallet
    peer.gateway = role.gateway
    peer.member = this.world.add(peer.id, wallet, peer.connection, role)
    this.setPeers(wallet, [...this.peersOf(wallet), peer])
    return peer.member
  }

  listenerOf(wallet: string): Peer | undefined {
    return this.peersOf(wallet).find(({ member }) => member?.area)
  }

  drop(peer: Peer, reason: Reason): void {
    if (!this.all.delete(peer)) return
    peer.checking?.abort()
    if (peer.wallet) this.logOut(peer, peer.wallet)
    if (peer.member) this.world.remove(peer.member)
    else this.admission.release(peer.address)
    this.slots.release(peer.id, peer.member?.subject !== undefined, this.now())
    this.counters.activePeers--
    peer.connection.close(reason)
  }

  dropOverdue(): void {
    const now = this.now()
    const { authTimeoutMs, stallTimeoutMs, sendBufferBytes } = this.settings
    this.ledger.evictOverdue(now)
    for (const peer of this.all) {
      peer.stalledSince = peer.connection.backlog() > sendBufferBytes ? (peer.stalledSince ?? now) : undefined
      if (!peer.member && now - peer.admittedAt >= authTimeoutMs) {
        this.counters.authTimedOut++
        this.drop(peer, Reason.AuthTimeout)
      } else if (peer.stalledSince !== undefined && now - peer.stalledSince >= stallTimeoutMs) {
        this.counters.stalledPeersDropped++
        this.drop(peer, Reason.None)
      }
    }
  }

  private logOut(peer: Peer, wallet: string): void {
    const others = this.peersOf(wallet).filter((other) => other !== peer)
    this.setPeers(wallet, others)
    if (!peer.member?.subject) this.ledger.removeReader(peer.connection)
    else if (!others.some(({ member }) => member?.subject)) this.ledger.depart(wallet, this.now())
  }

  private peersOf(wallet: string): Peer[] {
    return this.byWallet.get(wallet) ?? []
  }

  /** A wallet is seen once: through its own client or, without one, through its latest relay. */
  private setPeers(wallet: string, peers: Peer[]): void {
    if (peers.length > 0) this.byWallet.set(wallet, peers)
    else this.byWallet.delete(wallet)
    const subjects = peers.flatMap(({ member }) => member?.subject ?? [])
    const shown = subjects.find(({ gateway }) => !gateway) ?? subjects.at(-1)
    for (const subject of subjects) this.world.setHidden(subject, subject !== shown)
  }
}
