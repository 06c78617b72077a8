import type { Clock } from '../../platform/clock.js'
import type { SceneStatus } from '../events.js'

export const RESTART_POLICIES = ['never', 'on-failure'] as const
export type RestartPolicy = (typeof RESTART_POLICIES)[number]

const FIRST_DELAY_MS = 1000
/** Also the time for which a scene has to run until its earlier failures are forgotten. */
const LONGEST_DELAY_MS = 60_000

interface Failing {
  /** The next delay. */
  delayMs: number
  /** Absent while the scene is stopped. */
  runsSince?: number
  cancel?(): void
}

interface RestartContext {
  readonly clock: Clock
  readonly policy: RestartPolicy
  warn(scene: string, text: string): void
  restart(scene: string): void
}

/** Knows which scenes have had to be stopped, and starts them again if the policy says so, each time later. */
export class Restarts {
  private readonly failing = new Map<string, Failing>()

  constructor(private readonly context: RestartContext) {}

  /** A scene that is between two runs for a reload or for sleep is not among them. */
  get stopped(): string[] {
    return [...this.failing].flatMap(([name, { runsSince }]) => (runsSince === undefined ? name : []))
  }

  onScene({ name, status }: SceneStatus): void {
    const { clock, policy, warn, restart } = this.context
    const former = this.failing.get(name)
    former?.cancel?.()
    if (status === 'unloaded') this.failing.delete(name)
    if (status === 'running' && former) former.runsSince ??= clock.now()
    if (status !== 'stopped') return

    const ranMs = clock.now() - (former?.runsSince ?? clock.now())
    const delayMs = former && ranMs < LONGEST_DELAY_MS ? former.delayMs : FIRST_DELAY_MS
    const cancel = policy === 'never' ? undefined : clock.after(delayMs, () => restart(name))
    this.failing.set(name, { delayMs: Math.min(2 * delayMs, LONGEST_DELAY_MS), cancel })
    if (cancel) warn(name, `The scene starts again in ${delayMs / 1000} s.`)
  }

  close(): void {
    for (const { cancel } of this.failing.values()) cancel?.()
  }
}
