/** A rate limit that allows `burst` events at once and `perSecond` in the long run. The bucket starts full. */
export class TokenBucket {
  private tokens: number
  private filledAt = 0

  constructor(
    private readonly perSecond: number,
    private readonly burst: number,
  ) {
    this.tokens = burst
  }

  take(now: number): boolean {
    this.tokens = Math.min(this.burst, this.tokens + ((now - this.filledAt) * this.perSecond) / 1000)
    this.filledAt = now
    if (this.tokens < 1) return false
    this.tokens--
    return true
  }
}
