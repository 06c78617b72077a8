import { isDeepStrictEqual } from 'node:util'
import type { ObserverCallbacks, Subject } from '../../pulse/client/subjects.js'
import type { Entitlements } from '../world/entitlements.js'

interface Wallet {
  /** The single subject that the observer is given for this wallet, whichever server it is on. */
  readonly shown: Subject
  /** The wallet's subject on each server that has it, in joining order. Only the last one's updates are passed on. */
  readonly sightings: Subject[]
  /** The player's entitlement at the time when the observer was told of the join. */
  readonly entitlement: Uint8Array | undefined
}

/** Merges the players of several Pulse servers (islands). A wallet on two is one player, on the one it joined last. */
export class Islands implements Required<ObserverCallbacks> {
  private readonly wallets = new Map<string, Wallet>()
  private readonly direct = new WeakSet<Subject>()

  constructor(
    private readonly observer: Required<ObserverCallbacks>,
    private readonly entitlements: Entitlements,
  ) {}

  onJoin = (subject: Subject): void => {
    const known = this.wallets.get(subject.address)
    if (!known) {
      this.show(subject, [subject])
    } else if (this.direct.has(known.sightings.at(-1) as Subject)) {
      known.sightings.splice(-1, 0, subject)
      this.checkEntitlement(subject.address)
    } else {
      known.sightings.push(subject)
      this.cross(known, subject)
    }
  }

  /** For a player of the players' port. Their own word outranks Pulse's, which may be only another kernel's echo of it. */
  joinDirectly(subject: Subject): void {
    this.direct.add(subject)
    this.onJoin(subject)
  }

  /** A player whose entitlement has changed leaves and joins, since hooks and scenes read the entitlement on entry. */
  checkEntitlement(address: string): void {
    const wallet = this.wallets.get(address)
    if (!wallet || isDeepStrictEqual(this.entitlements.read(address), wallet.entitlement)) return
    this.observer.onLeave(wallet.shown)
    this.show(wallet.sightings.at(-1) as Subject, wallet.sightings)
  }

  onMove = (subject: Subject): void => this.pass(subject, this.observer.onMove)

  onTeleport = (subject: Subject): void => this.pass(subject, this.observer.onTeleport)

  onProfile = (subject: Subject): void => this.pass(subject, this.observer.onProfile)

  onEmoteStart = (subject: Subject): void => this.pass(subject, this.observer.onEmoteStart)

  onEmoteStop = (subject: Subject, reason: 'completed' | 'cancelled'): void =>
    this.pass(subject, (shown) => this.observer.onEmoteStop(shown, reason))

  onLeave = (subject: Subject): void => {
    const wallet = this.wallets.get(subject.address)
    const at = wallet?.sightings.indexOf(subject) ?? -1
    if (!wallet || at < 0) return
    wallet.sightings.splice(at, 1)
    const other = wallet.sightings.at(-1)
    if (!other) {
      this.wallets.delete(subject.address)
      this.entitlements.unfollow(subject.address)
      this.observer.onLeave(wallet.shown)
    } else if (at === wallet.sightings.length) {
      this.cross(wallet, other)
      if (other.emote) this.onEmoteStart(other)
    }
  }

  private pass(subject: Subject, callback: (shown: Subject) => void): void {
    const wallet = this.wallets.get(subject.address)
    if (wallet?.sightings.at(-1) === subject) callback(copy(subject, wallet.shown))
  }

  private show(subject: Subject, sightings: Subject[]): void {
    // Not a spread copy: V8 writes to those many times slower, and every move writes to `shown`.
    const { id, address, realm, profileVersion, emote, state } = subject
    const shown = { id, address, realm, profileVersion, emote, state }
    this.wallets.set(address, { shown, sightings, entitlement: this.entitlements.follow(subject) })
    this.observer.onJoin(shown)
  }

  /**
   * Switches a player to another server's subject, as a teleport that cancels any running emote. If the entitlement
   * differs there, the player leaves and joins instead, since hooks and scenes read the entitlement on entry.
   */
  private cross({ shown, sightings, entitlement }: Wallet, to: Subject): void {
    if (!isDeepStrictEqual(this.entitlements.follow(to), entitlement)) {
      this.observer.onLeave(shown)
      this.show(to, sightings)
      return
    }
    if (shown.emote) {
      shown.emote = undefined
      this.observer.onEmoteStop(shown, 'cancelled')
    }
    copy(to, shown)
    this.observer.onMove(shown)
    this.observer.onTeleport(shown)
    this.observer.onProfile(shown)
  }
}

function copy({ id, realm, profileVersion, emote, state }: Subject, shown: Subject): Subject {
  shown.id = id
  shown.realm = realm
  shown.profileVersion = profileVersion
  shown.emote = emote
  shown.state = state
  return shown
}
