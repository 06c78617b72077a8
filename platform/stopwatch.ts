/** A shorter time is taken as it is, since reading the CPU time costs more than it would correct. */
const SHORT_MS = 1
/** A reading of the CPU time serves as the start of every measurement that begins within this long. */
const FRESH_MS = 4

let reading = { at: Number.NEGATIVE_INFINITY, cpuMs: 0 }

function cpuMs(): number {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

/**
 * Starts timing work on this thread, and returns a function that gives the milliseconds so far. They are never more
 * than the CPU time of the whole process, so the time for which it was suspended or waited for a core does not count.
 */
export function stopwatch(): () => number {
  const at = performance.now()
  if (at - reading.at > FRESH_MS) reading = { at, cpuMs: cpuMs() }
  const before = reading.cpuMs
  return () => {
    const ms = performance.now() - at
    return ms < SHORT_MS ? ms : Math.min(ms, cpuMs() - before)
  }
}
