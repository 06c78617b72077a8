import { LRUCache } from 'lru-cache'
import type { Clock } from '../../platform/clock.js'
import { withDeadline } from '../../platform/http/requests.js'
import { checkedProfile, type Profile, type ProfileProvider } from './profile.js'

export interface ProfileLimits {
  profileFetches: number
  profileMs: number
  cachedProfiles: number
}

interface ProfilesContext {
  clock: Clock
  limits: ProfileLimits
  onProfile(address: string, profile: Profile): void
  onFailure(address: string, error: unknown): void
}

interface PendingFetch {
  readonly version: number
  tries: number
}

/** A wallet's next fetch waits this long after its first, second and third try. The fourth is the last. */
const PAUSES_MS = [1000, 4000, 16_000] as const

/**
 * Fetches the profiles that players announce. Everything is kept by wallet, so a late answer can reach no other player,
 * and a wallet has one fetch at a time, so answers cannot overtake each other.
 */
export class Profiles {
  /** `answers` is the announced version that needs no further fetch. */
  private readonly cache: LRUCache<string, { profile: Profile; answers: number | undefined }>
  private readonly pendingFetches = new Map<string, PendingFetch>()
  private readonly queue = new Set<string>()
  /** The wallets that are being fetched or are pausing, each with what ends that. */
  private readonly busy = new Map<string, () => void>()
  private fetching = 0
  private isClosed = false

  constructor(
    private readonly provider: ProfileProvider,
    private readonly context: ProfilesContext,
  ) {
    this.cache = new LRUCache({ maxSize: context.limits.cachedProfiles, sizeCalculation: () => 1 })
  }

  cached(address: string): Profile | undefined {
    return this.cache.get(address)?.profile
  }

  /** Version 0 is what a player has who announced none. */
  want(address: string, version: number): void {
    if (version <= 0 || this.cache.get(address)?.answers === version) {
      this.forget(address)
      return
    }
    this.pendingFetches.set(address, { version, tries: 0 })
    this.offer(address)
  }

  forget(address: string): void {
    this.pendingFetches.delete(address)
    this.queue.delete(address)
  }

  close(): void {
    this.isClosed = true
    for (const cancel of this.busy.values()) cancel()
  }

  private offer(address: string): void {
    if (this.pendingFetches.has(address) && !this.busy.has(address)) this.queue.add(address)
    for (const next of this.queue) {
      if (this.isClosed || this.fetching >= this.context.limits.profileFetches) return
      this.queue.delete(next)
      void this.attempt(next, this.pendingFetches.get(next) as PendingFetch)
    }
  }

  private async attempt(address: string, pending: PendingFetch): Promise<void> {
    const { clock, limits, onFailure } = this.context
    const { version } = pending
    const closing = new AbortController()
    this.busy.set(address, () => closing.abort())
    this.fetching++
    try {
      const answer = await withDeadline(limits, 'profileMs', closing.signal, (signal) =>
        this.provider({ address, version, signal }),
      )
      if (answer !== undefined && answer !== null) this.take(address, version, checkedProfile(answer))
    } catch (error) {
      if (!this.isClosed) onFailure(address, error)
    }
    this.fetching--
    if (this.isClosed) return

    const pause = PAUSES_MS[pending.tries++]
    const current = this.pendingFetches.get(address)
    const isAnswered = current?.version === this.cache.peek(address)?.answers
    if (isAnswered || (current === pending && pause === undefined)) this.forget(address)
    const resume = (): void => {
      this.busy.delete(address)
      this.offer(address)
    }
    this.busy.set(
      address,
      clock.after(this.pendingFetches.get(address) === pending && pause ? pause : PAUSES_MS[0], resume),
    )
    this.offer(address)
  }

  /** A provider may lag behind the announcement. What it has is then worn only if that is a step forward. */
  private take(address: string, asked: number, profile: Profile): void {
    const { version = asked } = profile
    const lags = version < asked
    if (lags && version <= (this.cached(address)?.version ?? -1)) return
    this.cache.set(address, { profile, answers: lags ? undefined : asked })
    this.context.onProfile(address, profile)
  }
}
