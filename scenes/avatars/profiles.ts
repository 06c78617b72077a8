import { LRUCache } from 'lru-cache'
import type { Clock } from '../../platform/clock.js'
import { withDeadline } from '../../platform/http/requests.js'
import { PROFILE, type Profile, type ProfileProvider, parseProfile } from './profile.js'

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
  /** Profiles by wallet. `answers` is the announced version that the cached profile satisfies, if any. */
  private readonly cache: LRUCache<string, { profile: Profile; answers: number | undefined }>
  private readonly pendingFetches = new Map<string, PendingFetch>()
  private readonly queue = new Set<string>()
  /** The wallets being fetched or waiting between tries, each with a function that cancels the fetch or wait. */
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

  /** Fetches this version of a wallet's profile unless it is cached. Version 0 means that none was announced. */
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
      if (answer !== undefined && answer !== null) this.take(address, version, parseProfile(PROFILE, answer))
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

  /** Stores a fetched profile. A profile older than the version `asked` is used only if it is newer than the cached. */
  private take(address: string, asked: number, profile: Profile): void {
    const { version = asked } = profile
    const lags = version < asked
    if (lags && version <= (this.cached(address)?.version ?? -1)) return
    this.cache.set(address, { profile, answers: lags ? undefined : asked })
    this.context.onProfile(address, profile)
  }
}
