import { type Archive, exportAll } from '../kernel/storage/archive.js'
import type { Storage } from '../kernel/storage/storage.js'

export interface TestStorage {
  /** All that is saved, by scene. Given as `data`, it starts another world where this one is. */
  export(): Promise<Archive>
  /** Each call from now on is answered after this much of the world's time. */
  slow(ms: number): void
  /** Each call and save from now on fails with this message. With `null` storage works again. */
  fail(message?: string | null): void
}

export function testStorageOf(storage: Storage): TestStorage {
  return {
    export: () => storage.idle().then(() => exportAll(storage)),
    slow(ms) {
      if (!(typeof ms === 'number' && ms >= 0)) throw new RangeError(`slow() takes milliseconds, not ${ms}.`)
      storage.faults.delayMs = ms
    },
    fail(message = 'Storage fails, because the test has told it to.') {
      storage.faults.failure = message ?? undefined
    },
  }
}
