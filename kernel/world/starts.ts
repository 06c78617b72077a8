import type { Clock } from '../../platform/clock.js'
import type { SceneStatus } from '../events.js'

/** In real time, the next scene is started once the one before it has taken this long. */
const PATIENCE_MS = 1000

/** A start that may go on after its turn has ended. It is wrapped, so that awaiting the turn does not await it. */
export interface Start {
  readonly started: Promise<SceneStatus>
}

/** The scenes that are starting. They start in turn, so that their order is fixed, but a slow one holds up no other. */
export class Starts {
  private readonly slow = new Map<string, Promise<unknown>>()

  /** `onLateEnd` is called when a start ends that has outlasted its turn. */
  constructor(
    private readonly clock: Clock,
    private readonly onLateEnd: () => void,
  ) {}

  get names(): string[] {
    return [...this.slow.keys()]
  }

  /** Resolves when the scene has started or failed to, or when it has had its turn. */
  async follow(name: string, started: Promise<SceneStatus>): Promise<Start> {
    const ended = Promise.allSettled([started])
    const isSlow = await new Promise<boolean>((resolve) => {
      const cancel = 'advance' in this.clock ? undefined : this.clock.after(PATIENCE_MS, () => resolve(true))
      void ended.then(() => resolve(false)).then(cancel)
    })
    if (isSlow) {
      const forget = (): void => {
        this.slow.delete(name)
        this.onLateEnd()
      }
      this.slow.set(name, ended.then(forget))
    }
    return { started }
  }

  /** Resolves when the scene of this name, or every scene, is no longer starting. */
  async ended(name?: string): Promise<void> {
    await (name === undefined ? Promise.all(this.slow.values()) : this.slow.get(name.normalize()))
  }
}
