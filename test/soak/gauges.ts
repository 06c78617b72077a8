import { existsSync, readdirSync } from 'node:fs'
import { Session } from 'node:inspector/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Kernel } from 'scenelink'
import { residentMb, scenesOf } from '../processes.js'

const MB = 2 ** 20

/** What is sampled, and by how much each may rise from the middle third of a run to the last. */
export const ALLOWED_RISE = {
  // V8 is still compiling after 20 minutes, which takes about half of this.
  'heap MB': 1,
  'worker heaps MB': 1,
  'buffers MB': 1,
  'resident MB': 24,
  // The scenes' processes cannot be asked to collect their garbage, so this varies more.
  'scene processes MB': 32,
  handles: 3,
  files: 3,
  threads: 1,
  pairings: 0,
  queued: 2,
}

export type Sample = Record<keyof typeof ALLOWED_RISE, number>

/** Only Linux has these, and they read as 0 elsewhere. */
const entriesIn = (folder: string): number => (existsSync(folder) ? readdirSync(folder).length : 0)

/** Node 20 has no call for a worker's memory, so this asks through the inspector, inside the process and without a port. */
export async function openGauges(kernel: Kernel) {
  const session = new Session()
  const workers = new Set<string>()
  const answers = new Map<number, (result: unknown) => void>()
  let lastId = 0
  session.connect()
  session.on('NodeWorker.attachedToWorker', ({ params: { sessionId, workerInfo } }) => {
    if (workerInfo.url.endsWith('/threads/worker.js')) workers.add(sessionId)
  })
  session.on('NodeWorker.detachedFromWorker', ({ params }) => workers.delete(params.sessionId))
  session.on('NodeWorker.receivedMessageFromWorker', ({ params }) => {
    const { id, result } = JSON.parse(params.message)
    answers.get(id)?.(result)
    answers.delete(id)
  })
  await session.post('NodeWorker.enable', { waitForDebuggerOnStart: false })

  function ask(sessionId: string, method: string, params?: object): Promise<unknown> {
    const id = ++lastId
    const answer = new Promise((resolve) => answers.set(id, resolve))
    void session.post('NodeWorker.sendMessageToWorker', { sessionId, message: JSON.stringify({ id, method, params }) })
    return answer
  }

  async function memoryOf(worker: string): Promise<NodeJS.MemoryUsage> {
    await ask(worker, 'HeapProfiler.collectGarbage')
    const answer = await ask(worker, 'Runtime.evaluate', { expression: 'process.memoryUsage()', returnByValue: true })
    return (answer as { result: { value: NodeJS.MemoryUsage } }).result.value
  }

  async function sample(): Promise<Sample> {
    if (workers.size === 0) throw new Error('No worker thread was found to measure.')
    const threads = await Promise.all([...workers].map(memoryOf))
    await session.post('HeapProfiler.collectGarbage')
    const own = process.memoryUsage()
    // Freed buffers go back to the system on another thread.
    await sleep(100)
    const total = (usages: NodeJS.MemoryUsage[], key: keyof NodeJS.MemoryUsage): number =>
      usages.reduce((sum, usage) => sum + usage[key], 0) / MB
    const { pairings, subscriptions, queued } = kernel.usage
    return {
      'heap MB': total([own], 'heapUsed'),
      'worker heaps MB': total(threads, 'heapUsed'),
      'buffers MB': total([own, ...threads], 'external'),
      'resident MB': process.memoryUsage.rss() / MB,
      'scene processes MB': scenesOf(process.pid).reduce((sum, pid) => sum + residentMb(pid), 0),
      handles: process.getActiveResourcesInfo().length,
      files: entriesIn('/proc/self/fd'),
      threads: entriesIn('/proc/self/task'),
      pairings: Math.max(pairings, subscriptions),
      queued,
    }
  }

  return { sample, close: () => session.disconnect() }
}

/**
 * The lowest sample of each third, since what is on its way comes and goes while a leak raises the floor. The first third
 * is for warming up: code is compiled, and caches and logs fill.
 */
export function trendsOf(samples: Sample[]): { gauge: string; thirds: number[]; isLevel: boolean }[] {
  const cut = (third: number): number => Math.round((third * samples.length) / 3)
  return Object.entries(ALLOWED_RISE).map(([gauge, allowed]) => {
    const values = samples.map((sample) => sample[gauge as keyof Sample])
    const thirds = [0, 1, 2].map((third) => Math.min(...values.slice(cut(third), cut(third + 1))))
    return { gauge, thirds, isLevel: thirds[2] - thirds[1] <= allowed }
  })
}
