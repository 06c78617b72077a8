import type { CallLink, CallState, IceServer, Signal } from '../../../scenes/contract/talk.js'
import type { Limits } from '../../limits.js'
import type { Member } from './member.js'
import { Refused } from './requests.js'

/** A pair that is connected counts as this much nearer, so that a step back and forth does not cut the connection. */
const LOYALTY = 0.8
/** Of those near a sender, this many times `callPeers` are considered. */
const CANDIDATES = 4

interface Link {
  readonly id: number
  readonly ends: readonly [Member, Member]
}

interface Candidate {
  readonly ends: readonly [Member, Member]
  readonly rank: number
}

const keyOf = ([one, other]: Link['ends']): string => [one.player, other.player].sort().join()
const metresBetween = ({ visitor: { position: a } }: Member, { visitor: { position: b } }: Member): number =>
  Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z)

/** Decides which players of one scene's call connect to each other, and passes signals between those alone. */
export class Mesh {
  private links = new Map<string, Link>()
  private lastId = 0

  /** `allowedOf` gives what a member may be heard and seen with. */
  constructor(
    private readonly limits: Limits,
    private readonly iceServers: readonly IceServer[],
    private readonly allowedOf: (member: Member) => CallState,
  ) {}

  /** Connects the nearest pairs first, for as long as both have room, and tells each member of a change. */
  update(members: Iterable<Member>): void {
    const theirs = new Map([...members].map((member) => [member, [] as CallLink[]]))
    const links = new Map<string, Link>()
    for (const { ends } of this.candidates([...theirs.keys()].filter(({ call }) => call))) {
      const key = keyOf(ends)
      if (links.has(key) || ends.some((end) => (theirs.get(end)?.length ?? 0) >= this.limits.callPeers)) continue
      const link = this.linkOf(ends) ?? { id: ++this.lastId, ends }
      links.set(key, link)
      const [one, other] = ends
      theirs.get(one)?.push({ id: link.id, player: other.player, ...this.allowedOf(other) })
      theirs.get(other)?.push({ id: link.id, player: one.player, ...this.allowedOf(one) })
    }
    this.links = links

    for (const [member, own] of theirs) {
      const json = JSON.stringify(own.sort((a, b) => a.id - b.id))
      // A TURN server's password goes only to those who need it.
      if (json !== member.told.links)
        member.tell({ type: 'links', links: own, iceServers: own.length > 0 ? this.iceServers : [] })
      member.told.links = json
    }
  }

  /** Ends a member's connections, so that the next `update` makes new ones. */
  drop(member: Member): void {
    for (const [key, { ends }] of this.links) if (ends.includes(member)) this.links.delete(key)
  }

  pass(from: Member, id: number, signal: Signal): void {
    const link = [...this.links.values()].find((it) => it.id === id && it.ends.includes(from))
    if (!link) throw new Refused('the player has no such connection')
    link.ends.find((end) => end !== from)?.tell({ type: 'signal', link: id, signal })
  }

  private linkOf(ends: Link['ends']): Link | undefined {
    const link = this.links.get(keyOf(ends))
    return link && ends.every((end) => link.ends.includes(end)) ? link : undefined
  }

  /** In a small call the silent are connected too, so that they are heard as soon as they speak. */
  private candidates(inCall: Member[]): Candidate[] {
    const { callPeers, callRangeMetres: range } = this.limits
    const byRank = (a: Candidate, b: Candidate): number => a.rank - b.rank
    const sends = (member: Member): boolean => Object.values(this.allowedOf(member)).includes(true)
    const connected = new Map(inCall.map((member) => [member, new Set<Member>()]))
    for (const {
      ends: [one, other],
    } of this.links.values()) {
      connected.get(one)?.add(other)
      connected.get(other)?.add(one)
    }
    function around(one: Member): Candidate[] {
      const near: Candidate[] = []
      for (const other of inCall) {
        const rank = metresBetween(one, other) * (connected.get(one)?.has(other) ? LOYALTY : 1)
        if (other !== one && rank <= range) near.push({ ends: [one, other], rank })
      }
      return near.sort(byRank).slice(0, CANDIDATES * callPeers)
    }
    return (inCall.length <= callPeers + 1 ? inCall : inCall.filter(sends)).flatMap(around).sort(byRank)
  }
}
