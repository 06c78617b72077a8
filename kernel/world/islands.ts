import type { ObserverCallbacks, Subject } from '../../pulse/client/subjects.js'

interface Wallet {
  /** The one subject that the observer knows it by. */
  readonly shown: Subject
  /** Its subject on each island that has it, in the order of joining. The last one is followed. */
  readonly sightings: Subject[]
}

/**
 * The players of several Pulse servers for one observer. A wallet that is on two, as it is while it changes islands,
 * is one player, who is where it joined last.
 */
export class Islands implements Required<ObserverCallbacks> {
  private readonly wallets = new Map<string, Wallet>()

  constructor(private readonly observer: Required<ObserverCallbacks>) {}

  onJoin = (subject: Subject): void => {
    const known = this.wallets.get(subject.address)
    if (known) {
      known.sightings.push(subject)
      this.cross(known, subject)
      return
    }
    // Named one by one, since writing to a spread copy is many times slower, and each move does that.
    const { id, address, realm, profileVersion, emote, state } = subject
    const shown = { id, address, realm, profileVersion, emote, state }
    this.wallets.set(subject.address, { shown, sightings: [subject] })
    this.observer.onJoin(shown)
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
      this.observer.onLeave(wallet.shown)
    } else if (at === wallet.sightings.length) {
      this.cross(wallet, other)
      if (other.emote) this.observer.onEmoteStart(wallet.shown)
    }
  }

  private pass(subject: Subject, callback: (shown: Subject) => void): void {
    const wallet = this.wallets.get(subject.address)
    if (wallet?.sightings.at(-1) === subject) callback(copy(subject, wallet.shown))
  }

  /** A change of island is a jump, and ends the emote that ran on the former. */
  private cross({ shown }: Wallet, to: Subject): void {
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
