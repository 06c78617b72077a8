import type { Unsubscribe } from './types.js'

export type OnError = (error: unknown) => void

const NONE: readonly never[] = []

/** A list of user callbacks. A callback that throws is reported to `onError`, and the others still run. */
export class Listeners<Args extends unknown[]> {
  /** Copied on every change, so that a callback may add or remove callbacks during `emit`. */
  private entries: readonly { callback: (...args: Args) => void; active: boolean }[] = NONE

  constructor(private readonly onError: OnError) {}

  get size(): number {
    return this.entries.length
  }

  /** Adds a callback, and at once calls it (and no other) with each of the earlier events in `past`. */
  add(callback: (...args: Args) => void, past: Iterable<Args> = []): Unsubscribe {
    if (typeof callback !== 'function') throw new TypeError(`A callback must be a function, not ${typeof callback}.`)
    const entry = { callback, active: true }
    this.entries = [...this.entries, entry]
    for (const args of past) this.call(callback, args)
    return () => {
      entry.active = false
      this.entries = this.entries.filter((other) => other !== entry)
    }
  }

  emit(...args: Args): void {
    for (const { callback, active } of this.entries) if (active) this.call(callback, args)
  }

  private call(callback: (...args: Args) => void, args: Args): void {
    try {
      const result: unknown = callback(...args)
      if (result instanceof Promise) result.catch(this.onError)
    } catch (error) {
      this.onError(error)
    }
  }
}
