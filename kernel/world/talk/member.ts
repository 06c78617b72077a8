import { TokenBucket } from '../../../pulse/protocol/token-bucket.js'
import { type CallState, TALK, type TalkNotice } from '../../../scenes/contract/talk.js'
import { type Limits, limitMessage } from '../../limits.js'
import type { Visitor } from '../visitors/visitors.js'
import { Refused } from './requests.js'

/** A player may send this many seconds' worth of requests or signals at once. */
const BURST_SECONDS = 5

type Rates = Record<'talkPerSecond' | 'signalsPerSecond' | 'uploadsPerMinute', TokenBucket>

/** By login, so that leaving and joining again refills nothing. */
const rates = new WeakMap<Visitor, Rates>()

/** Throws if a player has used up one of their rates. */
export function takeRate(visitor: Visitor, name: keyof Rates, limits: Limits, now: number): void {
  const { talkPerSecond, signalsPerSecond, uploadsPerMinute } = limits
  const own = rates.get(visitor) ?? {
    talkPerSecond: new TokenBucket(talkPerSecond, BURST_SECONDS * talkPerSecond),
    signalsPerSecond: new TokenBucket(signalsPerSecond, BURST_SECONDS * signalsPerSecond),
    uploadsPerMinute: new TokenBucket(uploadsPerMinute / 60, uploadsPerMinute),
  }
  rates.set(visitor, own)
  if (!own[name].take(now)) throw new Refused(`it comes too soon after the others: ${limitMessage(limits, name)}`)
}

/** One login that has joined a scene's talk. */
export class Member {
  /** Absent while the player is not in the call. */
  call: CallState | undefined
  /** A notice had no room, so the player is welcomed anew once there is some. */
  isBehind = false
  /** The latest `offer` and `links` that were sent, as JSON. */
  told = { offer: '', links: '' }
  private sent = 0

  constructor(
    private readonly scene: string,
    readonly visitor: Visitor,
  ) {}

  get player(): string {
    return this.visitor.address
  }

  tell(notice: TalkNotice): void {
    if (notice.type === 'welcome') this.sent = 0
    else if (this.isBehind) return
    const json = JSON.stringify({ ...notice, number: this.sent++ })
    this.isBehind = !this.visitor.perform({ scene: this.scene, name: TALK, json })
  }
}
