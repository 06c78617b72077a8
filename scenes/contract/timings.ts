// The interface through which a kernel reads a scene's timings. A bundle carries the library that it was built with,
// which may be years older than the kernel, so any change to this file's contract needs a new version.

export const TIMINGS_VERSION = 1

export const MAX_TIMING_KEYS = 16_384

/**
 * The total time and calls of one key since the recording began. A key is `system.engine.NAME`, `system.mirror.NAME`,
 * `component.send.NAME` or `component.receive.NAME`. A reader ignores any other key.
 */
export type Total = [key: string, ms: number, calls: number]

export interface Lease {
  release(): void
}

export interface TimingsContract {
  readonly version: typeof TIMINGS_VERSION
  /** Records until every lease is released, then drops the totals. `now` gives the real time in milliseconds. */
  requestRecording(now: () => number): Lease
  /** The totals so far. Taking a snapshot resets nothing, so that readers do not disturb each other. */
  snapshot(): Total[]
}
