import type { Post } from '../bridge.js'

/** What an operator can choose for scenes that are not trusted. */
export const SANDBOXES = ['process', 'wasm'] as const
export type SandboxName = (typeof SANDBOXES)[number]

/** A scene has used up its time, memory or stack, and cannot go on. */
export class Exhausted extends Error {
  constructor(readonly resource: 'time' | 'memory' | 'stack') {
    super(`out of ${resource}`)
  }
}

/** A sandbox cannot go on. The message completes "The scene was stopped, because". */
export class Broken extends Error {}

/** Sums of readings in steps this coarse are still right, and one reading tells a scene little about its neighbours. */
const CLOCK_STEP_MS = 0.005

export const coarseNow = (): number => Math.floor(performance.now() / CLOCK_STEP_MS) * CLOCK_STEP_MS

/**
 * The message that follows a post unless the guest makes a call first. A sandbox for which each post is a round trip
 * may deliver it in the same one.
 */
export interface Sequel {
  readonly text: string
  onDelivered(): void
}

/**
 * A JavaScript realm that can reach its host through two functions, the globals `HOST_POST` and `HOST_NOW`. A call also
 * runs the promise jobs that follow, for `ms` at most, and resolves to how long it ran. It rejects with `Exhausted`,
 * with `Broken`, or with what the code threw.
 */
export interface Sandbox {
  /** An error in the source has its line in `stack`. */
  evaluate(source: string, filename: string, ms: number): Promise<number>
  /** Calls the global `GUEST_POST`. */
  post(message: Parameters<Post>, ms: number, sequel?: Sequel): Promise<number>
  close(): void
}

export interface SandboxOptions {
  memoryBytes: number
  /** For how long a process may neither run nor answer. */
  silenceMs: number
  /** Gets the size of a post, or of its first parts, before they are copied. Throws to refuse the post. */
  admit(bytes: number): void
  /** The buffers are copies that the host may keep. An error thrown here for a request surfaces in the guest. */
  onPost: Post
  /** Told whenever the scene's own code starts or stops running on this thread. */
  onRun(isRunning: boolean): void
  /** Told when this thread starts on a message to or from the scene's process. */
  onWork(): void
}

export type CreateSandbox = (options: SandboxOptions) => Promise<Sandbox>
