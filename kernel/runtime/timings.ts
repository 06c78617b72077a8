// What the kernel and a guest exchange about timings. It is bundled into the guest, so it imports nothing of the host.

/** What the kernel asks of a scene after a tick. `read` also takes a lease, if there is none. */
export type TimingsRequest = 'read' | 'release'

/** An answer comes from the sandbox, so the kernel checks each part. Both are absent if the scene offers no timings. */
export interface TimingsAnswer {
  totals?: unknown
  mismatch?: unknown
}

/** The longest keys of a full snapshot take half of this. */
export const MAX_ANSWER_BYTES = 6 * 1024 * 1024
export const TOO_LARGE: TimingsAnswer = { mismatch: "its library's snapshot is too large, or is no plain data" }
