/** Remembers each accepted handshake or ticket for as long as it could pass again. */
export class ReplayCache {
  /** In order of arrival, which is also the order of expiry. */
  private readonly expiries = new Map<string, number>()

  constructor(
    private readonly keepMs: number,
    private readonly capacity: number,
  ) {}

  /** A full cache refuses, since forgetting an entry would let it in again. */
  claim(key: string, now: number): 'fresh' | 'replayed' | 'full' {
    for (const [old, expiry] of this.expiries) {
      if (expiry >= now) break
      this.expiries.delete(old)
    }
    if (this.expiries.has(key)) return 'replayed'
    if (this.expiries.size >= this.capacity) return 'full'
    this.expiries.set(key, now + this.keepMs)
    return 'fresh'
  }
}
