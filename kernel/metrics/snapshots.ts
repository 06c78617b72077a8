import { MAX_TIMING_KEYS } from '../../scenes/contract/timings.js'

export interface Timing {
  readonly family: 'system' | 'component'
  /** `engine` or `mirror` for a system, and `send` or `receive` for a component. */
  readonly kind: string
  readonly name: string
  readonly ms: number
  readonly calls: number
}

export type Snapshot = ReadonlyMap<string, Timing>

const KEY = /^(?:system\.(engine|mirror)|component\.(send|receive))\.(.+)$/s
/** Longer keys are truncated, and keys that then become equal are summed. */
const KEY_LENGTH = 120

const isAmount = (value: unknown): value is number =>
  typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER

/** Validates the timing totals that a scene sent. Returns the reason as a string if they break the contract. */
export function parseSnapshot(totals: unknown): Snapshot | string {
  if (!Array.isArray(totals)) return "its library's snapshot is not a list"
  if (totals.length > MAX_TIMING_KEYS) return `its library's snapshot has more than ${MAX_TIMING_KEYS} keys`
  const snapshot = new Map<string, Timing>()
  for (const [at, total] of totals.entries()) {
    const [whole, ms, calls] = Array.isArray(total) ? total : []
    if (typeof whole !== 'string' || !isAmount(ms) || !isAmount(calls))
      return `item ${at} of its library's snapshot is not [key, milliseconds, calls]`
    // The truncated key is cloned, because V8 keeps a whole string alive for as long as a slice of it lives.
    const key = whole.length > KEY_LENGTH ? structuredClone(`${whole.slice(0, KEY_LENGTH)}…`) : whole
    const [, system, component = '', name] = KEY.exec(key) ?? []
    if (!name || ms < 0 || calls < 0) continue
    const same = snapshot.get(key) ?? { ms: 0, calls: 0 }
    const family = system ? 'system' : 'component'
    snapshot.set(key, { family, kind: system ?? component, name, ms: same.ms + ms, calls: same.calls + calls })
  }
  return snapshot
}

/** The timings added between two snapshots. A key whose time or calls fell was reset, so all its total is new. */
export function difference(before: Snapshot, after: Snapshot): Timing[] {
  const added: Timing[] = []
  for (const [key, now] of after) {
    const then = before.get(key)
    const isNew = !then || now.ms < then.ms || now.calls < then.calls
    const timing = isNew ? now : { ...now, ms: now.ms - then.ms, calls: now.calls - then.calls }
    if (timing.ms > 0 || timing.calls > 0) added.push(timing)
  }
  return added
}
