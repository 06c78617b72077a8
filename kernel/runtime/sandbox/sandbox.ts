import type { Post } from '../bridge.js'

/** A scene has used up its time, memory or stack, and cannot go on. */
export class Exhausted extends Error {
  constructor(readonly resource: 'time' | 'memory' | 'stack') {
    super(`out of ${resource}`)
  }
}

/** Sums of readings in steps this coarse are still right, and one reading tells a scene little about its neighbours. */
const CLOCK_STEP_MS = 0.005

export const coarseNow = (): number => Math.floor(performance.now() / CLOCK_STEP_MS) * CLOCK_STEP_MS

/**
 * A JavaScript realm that can reach its host through two functions, the globals `HOST_POST` and `HOST_NOW`.
 * Each method also runs the promise jobs that follow. It throws `Exhausted` for memory or stack; time is the caller's to watch.
 */
export interface Sandbox {
  /** An error in the source is thrown with its line in `stack`. */
  evaluate(source: string, filename: string): void
  /** Calls the global `GUEST_POST`. */
  post(message: Parameters<Post>): void
}

export interface SandboxOptions {
  memoryBytes: number
  /** Gets the size of a post, or of its first parts, before they are copied. Throws to refuse the post. */
  admit(bytes: number): void
  /** The buffers are copies that the host may keep. An error thrown here surfaces in the guest. */
  onPost: Post
}

export type CreateSandbox = (options: SandboxOptions) => Promise<Sandbox>
