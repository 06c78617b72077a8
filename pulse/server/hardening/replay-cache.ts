/** Remembers each accepted handshake or ticket until it has expired, so that it cannot be used twice. */
export class ReplayCache {
  /** Expiry times by key. The map's insertion order is also the order of expiry. */
  private readonly expiries = new Map<string, number>()

  constructor(
    private readonly keepMs: number,
    private readonly capacity: number,
  ) {}

  /** Records a key. A full cache refuses new keys, since evicting an old key would allow its replay. */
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
