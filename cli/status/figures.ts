// Figures as the status shows them: three digits at most.

const PREFIXES = ['', 'k', 'M', 'G', 'T']

function scaled(value: number): [digits: string, prefix: string] {
  let rest = value
  let at = 0
  for (; rest >= 999.5 && at < PREFIXES.length - 1; at++) rest /= 1000
  return [rest.toFixed(at > 0 && rest < 9.95 ? 1 : 0), PREFIXES[at] as string]
}

export const amount = (value: number): string => scaled(value).join('')

export const bytesPerSecond = (value: number): string => `${scaled(value).join(' ')}B/s`

export function duration(ms: number | undefined): string {
  if (ms === undefined) return '-'
  if (ms >= 999.5) return `${(ms / 1000).toFixed(1)} s`
  return `${ms.toFixed(ms < 0.995 ? 2 : ms < 9.95 ? 1 : 0)} ms`
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`

export function uptime(): string {
  const seconds = Math.floor(process.uptime())
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60]
  return hours > 0 ? `up ${hours} h ${minutes} min` : minutes > 0 ? `up ${minutes} min` : `up ${seconds} s`
}

/** Nearest-rank percentiles, which are undefined without samples. */
export function percentiles(samples: readonly number[]): { p50Ms?: number; p99Ms?: number } {
  const sorted = Float64Array.from(samples).sort()
  const at = (share: number): number | undefined => sorted[Math.ceil(share * sorted.length) - 1]
  return { p50Ms: at(0.5), p99Ms: at(0.99) }
}
