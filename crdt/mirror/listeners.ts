import type { Unsubscribe } from './types.js'

export type OnError = (error: unknown) => void

const NONE: readonly never[] = []

/** A user's callbacks. One that throws is reported, and keeps nothing from the others. */
export class Listeners<Args extends unknown[]> {
  /** Replaced, never changed, so that a callback may add or remove callbacks. */
  private entries: readonly { callback: (...args: Args) => void; active: boolean }[] = NONE

  constructor(private readonly onError: OnError) {}

  get size(): number {
    return this.entries.length
  }

  /** `past` is replayed to this callback alone. */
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
