import type { Post } from '../bridge.js'

/** A scene has used up something, and cannot go on. */
export class Exhausted extends Error {
  constructor(readonly resource: 'time' | 'memory' | 'stack') {
    super(`out of ${resource}`)
  }
}

/**
 * A JavaScript realm that can reach its host through one function, the global `HOST_POST`.
 * Each method also runs the promise jobs that follow, and throws `Exhausted` if all that takes over `ms`.
 */
export interface Sandbox {
  evaluate(source: string, filename: string, ms: number): void
  /** Calls the global `GUEST_POST`. */
  post(message: Parameters<Post>, ms: number): void
  dispose(): void
}

export type CreateSandbox = (options: { onPost: Post; memoryBytes: number }) => Promise<Sandbox>
