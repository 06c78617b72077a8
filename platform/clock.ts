import type { Performance as NodePerformance } from 'node:perf_hooks'

/** Time, passed in so that the whole system also runs on a virtual clock. */
export interface Clock {
  /** Milliseconds since 1970. It never goes back, and may have a fraction. */
  now(): number
  /** Calls `callback` once, `ms` from now. Returns a function that cancels the call. */
  after(ms: number, callback: () => void): () => void
  /** @internal How long this thread has waited with nothing to do or to read. Without this, it counts as mostly idle. */
  idleMs?(): number
}

const { timeOrigin } = performance

export const systemClock: Clock = {
  now: () => timeOrigin + performance.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, ms)
    return () => clearTimeout(timer)
  },
  idleMs: () => (performance as unknown as NodePerformance).nodeTiming.idleTime,
}

/** Calls `callback` every `ms` without drift. Calls that are missed are not made up. Returns a function that stops it. */
export function every(clock: Clock, ms: number, callback: () => void): () => void {
  let due = clock.now() + ms
  let cancel = clock.after(ms, fire)

  function fire(): void {
    const now = clock.now()
    due = due + ms > now ? due + ms : now + ms
    cancel = clock.after(due - now, fire)
    callback()
  }

  return () => cancel()
}

/** A clock that moves only when it is told to. */
export interface VirtualClock extends Clock {
  /** Moves time on, and runs each timer that falls due at its own instant, in order. */
  advance(ms: number): void
}

const VIRTUAL_START = Date.UTC(2026, 0, 1)

export function createVirtualClock(start: number = VIRTUAL_START): VirtualClock {
  let now = start
  /** Sorted by due time, then by order of creation. */
  const timers: { due: number; callback: () => void }[] = []

  return {
    now: () => now,
    after(ms, callback) {
      const timer = { due: now + Math.max(0, ms), callback }
      timers.splice(timers.findLastIndex(({ due }) => due <= timer.due) + 1, 0, timer)
      return () => {
        const index = timers.indexOf(timer)
        if (index >= 0) timers.splice(index, 1)
      }
    },
    advance(ms) {
      const end = now + ms
      for (let timer = timers[0]; timer && timer.due <= end; timer = timers[0]) {
        timers.shift()
        now = timer.due
        timer.callback()
      }
      now = end
    },
  }
}
