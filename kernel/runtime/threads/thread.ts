import { Worker } from 'node:worker_threads'
import { type Limits, past } from '../../limits.js'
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

/** A worker. Only a trusted scene can bring it down, by filling its heap. */
export function workerThread({ onReport, onLost }: ThreadListener, limits: Limits): Thread {
  const running = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT))
  const worker = new Worker(new URL('worker.js', import.meta.url), {
    workerData: running,
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: limits.threadHeapMb },
  })
  let isClosed = false

  async function close(): Promise<void> {
    isClosed = true
    await worker.terminate()
  }

  function lose(reason: string): void {
    if (isClosed) return
    void close()
    onLost(Atomics.load(running, 0), reason)
  }

  worker.on('message', (reports: Report[]) => reports.forEach(onReport))
  worker.on('error', (error: NodeJS.ErrnoException) => {
    if (error?.code === 'ERR_WORKER_OUT_OF_MEMORY')
      lose(`its thread ran out of memory: ${past(limits, 'threadHeapMb')}`)
    else lose(`it brought down its thread: ${error?.message}`)
  })
  worker.on('exit', () => lose('it ended its thread'))
  return {
    send: batching<Order>((orders) => worker.postMessage(orders)),
    setBusy: (isBusy) => (isBusy || isClosed ? worker.ref() : worker.unref()),
    close,
  }
}
