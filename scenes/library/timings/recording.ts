import { MAX_TIMING_KEYS, TIMINGS_VERSION, type TimingsContract, type Total } from '../../contract/timings.js'

type Kind = 'system.engine' | 'system.mirror' | 'component.send' | 'component.receive'
type System = (dt: number) => void

/** A system as an engine lists it. Totals are cached by entry, as a function may be re-added under another name. */
export interface AddedSystem {
  fn: System
  name?: string
}

/** Four keys are reserved: one `other` key for each `Kind`, which collects the names past the limit. */
const NAMED_KEYS = MAX_TIMING_KEYS - 4
const NAME_LENGTH = 128
const EXCERPT_LENGTH = 60

/** A scene's timing totals, kept for as long as the kernel holds a lease on the recording. */
export class Recording {
  readonly totals = new Map<string, Total>()
  private readonly ofSystem = new WeakMap<AddedSystem, Total>()

  constructor(readonly now: () => number) {}

  totalOf(kind: Kind, name: string): Total {
    const wanted = `${kind}.${name.slice(0, NAME_LENGTH)}`
    const key = this.totals.size < NAMED_KEYS || this.totals.has(wanted) ? wanted : `${kind}.other`
    const total = this.totals.get(key) ?? [key, 0, 0]
    this.totals.set(key, total)
    return total
  }

  /** Most systems have no name, so the start of their source code serves as the name. */
  totalOfSystem(kind: Kind, system: AddedSystem): Total {
    let total = this.ofSystem.get(system)
    if (!total) {
      total = this.totalOf(kind, String(system.name || excerptOf(system.fn)))
      this.ofSystem.set(system, total)
    }
    return total
  }

  add(total: Total, startedAt: number, calls = 1): void {
    total[1] += this.now() - startedAt
    total[2] += calls
  }
}

function excerptOf(system: System): string {
  const code = String(system).replace(/\s+/g, ' ')
  return code.length > EXCERPT_LENGTH ? `${code.slice(0, EXCERPT_LENGTH)}…` : code
}

let current: Recording | undefined

/** `attach` installs the probes for a recording, and returns a function that removes them. */
export function offerTimings(attach: (recording: Recording) => () => void): TimingsContract {
  const leases = new Set<object>()
  let detach: (() => void) | undefined

  return {
    version: TIMINGS_VERSION,
    requestRecording(now) {
      if (!current) {
        const recording = new Recording(now)
        detach = attach(recording)
        current = recording
      }
      const lease = {
        release(): void {
          if (!leases.delete(lease) || leases.size > 0) return
          detach?.()
          current = undefined
        },
      }
      leases.add(lease)
      return lease
    },
    snapshot: () => Array.from(current?.totals.values() ?? [], (total): Total => [...total]),
  }
}

/** Wraps a mirror's system to be timed during a recording. A non-function passes through, for the caller to reject. */
export function timedMirrorSystem(system: System): System {
  if (typeof system !== 'function') return system
  const added = { fn: system, name: system.name }
  return (dt) => {
    const recording = current
    if (!recording) return system(dt)
    const total = recording.totalOfSystem('system.mirror', added)
    const startedAt = recording.now()
    try {
      return system(dt)
    } finally {
      recording.add(total, startedAt)
    }
  }
}
