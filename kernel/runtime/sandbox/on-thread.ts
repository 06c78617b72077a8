import { stopwatch } from '../../../platform/stopwatch.js'
import type { Post } from '../bridge.js'
import { runWithin } from './deadline.js'
import { Broken, Exhausted, type Sandbox, type SandboxOptions } from './sandbox.js'

/** Why a scene stopped that was cut off by the wall clock, and had hardly run. The kernel starts such a scene again. */
export const SUSPENDED = 'the kernel was suspended in the middle of its tick'
/** A scene that was cut off has hardly run if it ran for less than this part of its time. */
const HARDLY = 0.05

/** A realm that runs on the caller's thread. Each method may throw `Exhausted`. */
export interface Realm {
  evaluate(source: string, filename: string, isLate: () => boolean): void
  post(message: Parameters<Post>, isLate: () => boolean): void
  /** By how much the wall clock may pass a deadline. Over 1 for a realm that asks `isLate` while it runs. */
  readonly patience: number
}

/** Gives a realm its deadlines. Node can cut code off only by the wall clock, so that is the last resort. */
export function onThread(realm: Realm, { onRun }: SandboxOptions): Sandbox {
  let isClosed = false

  async function run(ms: number, action: (isLate: () => boolean) => void): Promise<number> {
    let elapsed = (): number => 0
    let ranMs: number | undefined
    try {
      await runWithin(ms * realm.patience, () => {
        if (isClosed) throw new Broken('it was unloaded')
        elapsed = stopwatch()
        onRun(true)
        action(() => elapsed() > ms)
        onRun(false)
        ranMs = elapsed()
      })
      return ranMs ?? 0
    } catch (error) {
      onRun(false)
      const isCutOff = error instanceof Exhausted && error.resource === 'time'
      throw isCutOff && elapsed() < ms * HARDLY ? new Broken(SUSPENDED) : error
    }
  }

  return {
    evaluate: (source, filename, ms) => run(ms, (isLate) => realm.evaluate(source, filename, isLate)),
    post: (message, ms) => run(ms, (isLate) => realm.post(message, isLate)),
    close() {
      isClosed = true
    },
  }
}
