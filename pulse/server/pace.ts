import type { Clock } from '../../platform/clock.js'

/** How often a resting loop checks whether the thread has been idle. */
const LOOK_MS = 1

/**
 * How long to leave the event loop free after work that began at `startedAt`. Node reads only 32 datagrams a turn, so
 * back-to-back work starves the sockets: acknowledgements go unread, resends pile up, and a late server collapses.
 */
export function restAfter(clock: Clock, startedAt: number): number {
  return (clock.now() - startedAt) / 2
}

/**
 * Calls `work` every `ms` without drift, but leaves a rest (`restAfter`) after each call. A rest ends early once the
 * thread has been idle, and so has read its sockets. Returns a function that stops the calls.
 */
export function everyWithRests(clock: Clock, ms: number, work: () => void): () => void {
  let due = clock.now() + ms
  let cancel = clock.after(ms, run)
  let stopped = false

  function run(): void {
    const startedAt = clock.now()
    work()
    if (stopped) return
    const now = clock.now()
    const restEndsAt = now + restAfter(clock, startedAt)
    const idleMs = clock.idleMs?.()
    // A delay of up to one period is made up; a longer delay shifts the schedule.
    due = Math.max(due + ms, now - ms)
    cancel = clock.after(Math.max(0, due - now), function runIfRested(): void {
      const left = restEndsAt - clock.now()
      if (left > 0 && clock.idleMs?.() === idleMs) cancel = clock.after(Math.min(left, LOOK_MS), runIfRested)
      else run()
    })
  }

  return () => {
    stopped = true
    cancel()
  }
}

/** Returns a function that tells whether the thread has been idle, and so has read all input, since its last call. */
export function watchIdleness(clock: Clock): () => boolean {
  let idleMs: number | undefined
  return () => {
    const before = idleMs
    idleMs = clock.idleMs?.()
    return idleMs === undefined || idleMs !== before
  }
}
