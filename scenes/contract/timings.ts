// What a scene's library offers a kernel that wants its timings. A bundle carries the library of the day that it was
// built, so the two may be years apart: any change to what this file describes needs a new version.

export const TIMINGS_VERSION = 1

/** A snapshot holds at most this many keys. */
export const MAX_TIMING_KEYS = 16_384

/**
 * All that one key has taken since the recording began. A key is `system.engine.NAME`, `system.mirror.NAME`,
 * `component.send.NAME` or `component.receive.NAME`. A reader ignores any other.
 */
export type Total = [key: string, ms: number, calls: number]

export interface Lease {
  release(): void
}

export interface TimingsContract {
  readonly version: typeof TIMINGS_VERSION
  /** Records until every lease is released, and then forgets. `now` gives milliseconds, which a scene's clock may not. */
  requestRecording(now: () => number): Lease
  /** It resets nothing, so that readers do not disturb each other. */
  snapshot(): Total[]
}
