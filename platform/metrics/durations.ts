/** The upper bounds of a tick histogram. A kernel's frame takes 33 ms, and a tick of Pulse 50. */
export const BUCKETS_MS = [0.25, 0.5, 1, 2, 4, 8, 16, 33, 50, 100, 250, 1000, Number.POSITIVE_INFINITY]

export class Durations {
  /** For each bucket, the ticks that fit it and no smaller one. */
  readonly counts = BUCKETS_MS.map(() => 0)
  totalMs = 0

  add(ms: number): void {
    const bucket = BUCKETS_MS.findIndex((bound) => ms <= bound)
    this.counts[bucket] = (this.counts[bucket] ?? 0) + 1
    this.totalMs += ms
  }
}
