import { Worker } from 'node:worker_threads'
import type { Limits } from '../../limits.js'
import { batching, type Order, type Report } from './protocol.js'

/** Somewhere to run scenes. */
export interface Thread {
  send(order: Order): void
  /** Whether the process has to stay up for it. */
  setBusy(isBusy: boolean): void
  close(): Promise<void>
}

export interface ThreadListener {
  onReport(report: Report): void
  /** The thread is gone. `culprit` is the scene that was running, or 0. */
  onLost(culprit: number, reason: string): void
}

/** The kernel's own thread, where nothing runs in parallel but nothing has to be copied. */
export function ownThread({ onReport }: ThreadListener): Thread {
  const server = import('./scene-server.js').then(({ serveScenes }) => {
    return serveScenes((report) => queueMicrotask(() => onReport(report)))
  })
  return { send: (order) => void server.then((take) => take(order)), setBusy() {}, close: async () => {} }
}

const WATCH_MS = 1000

/** A worker. A sandbox meets its deadline between steps of script, so this also watches for one stuck in a native call. */
export function workerThread({ onReport, onLost }: ThreadListener, limits: Limits): Thread {
  const activity = new Int32Array(new SharedArrayBuffer(8))
  const worker = new Worker(new URL('worker.js', import.meta.url), { workerData: activity, execArgv: [] })
  const patienceMs = Math.max(limits.startMs, limits.tickMs) + 2 * WATCH_MS
  let lastCount = 0
  let stuckMs = 0
  let isClosed = false

  const watchdog = setInterval(() => {
    const count = Atomics.load(activity, 1)
    stuckMs = count === lastCount && Atomics.load(activity, 0) !== 0 ? stuckMs + WATCH_MS : 0
    lastCount = count
    if (stuckMs > patienceMs) lose(`it ran for ${stuckMs} ms inside one built-in function`)
  }, WATCH_MS).unref()

  async function close(): Promise<void> {
    isClosed = true
    clearInterval(watchdog)
    await worker.terminate()
  }

  function lose(reason: string): void {
    if (isClosed) return
    const culprit = Atomics.load(activity, 0)
    void close()
    onLost(culprit, reason)
  }

  worker.on('message', (reports: Report[]) => reports.forEach(onReport))
  worker.on('error', (error) => lose(`it brought down its thread: ${error.message}`))
  worker.on('exit', () => lose('it ended its thread'))
  return {
    send: batching<Order>((orders) => worker.postMessage(orders)),
    setBusy: (isBusy) => (isBusy || isClosed ? worker.ref() : worker.unref()),
    close,
  }
}
