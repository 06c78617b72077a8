import type { Clock } from '../../platform/clock.js'

/** How often a resting thread looks whether it has been idle. */
const LOOK_MS = 1

/**
 * How long the event loop is left alone after work that took from `startedAt` until now. Node reads only 32 datagrams
 * in a turn, so work that follows work at once starves the sockets: acknowledgements go unread, resends pile up, and
 * a server that was merely late collapses.
 */
export function restAfter(clock: Clock, startedAt: number): number {
  return (clock.now() - startedAt) / 2
}

/**
 * Calls `work` every `ms` without drift, or as often as its rests allow. A rest is cut short for a thread that has
 * been idle in it, and so has read its sockets. Returns a function that stops it.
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
    // The beat is kept through a delay of up to one period.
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

/** Returns a function that says whether the thread has been idle since the last call, and so has read all there was. */
export function watchIdleness(clock: Clock): () => boolean {
  let idleMs: number | undefined
  return () => {
    const before = idleMs
    idleMs = clock.idleMs?.()
    return idleMs === undefined || idleMs !== before
  }
}
