/** Remembers each accepted handshake for as long as its timestamp could pass again. */
export class ReplayCache {
  /** In order of arrival, which is also the order of expiry. */
  private readonly expiries = new Map<string, number>()

  constructor(
    private readonly windowMs: number,
    private readonly capacity: number,
  ) {}

  /** A full cache refuses, since forgetting an entry would let that handshake in again. */
  claim(wallet: string, timestamp: number, now: number): 'fresh' | 'replayed' | 'full' {
    for (const [key, expiry] of this.expiries) {
      if (expiry >= now) break
      this.expiries.delete(key)
    }
    const key = `${wallet} ${timestamp}`
    if (this.expiries.has(key)) return 'replayed'
    if (this.expiries.size >= this.capacity) return 'full'
    // The timestamp may be a whole window ahead, and then passes for one more.
    this.expiries.set(key, now + 2 * this.windowMs)
    return 'fresh'
  }
}
