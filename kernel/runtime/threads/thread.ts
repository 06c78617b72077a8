import { Worker } from 'node:worker_threads'
import { type Limits, limitMessage } from '../../limits.js'
import { batching, type WorkerReply, type WorkerRequest } from './protocol.js'

export interface Thread {
  send(request: WorkerRequest): void
  /** A busy thread keeps the process alive. */
  setBusy(isBusy: boolean): void
  close(): Promise<void>
}

export interface ThreadListener {
  onReply(reply: WorkerReply): void
  /** What the kernel's thread does next is for this scene. */
  onWork(id: number): void
  /** The thread is gone. `culprit` is the scene that was running, or 0. */
  onLost(culprit: number, reason: string): void
}

/** The kernel's own thread, where nothing runs in parallel but nothing has to be copied. */
export function ownThread({ onReply, onWork }: ThreadListener): Thread {
  const replySoon = (reply: WorkerReply): void => queueMicrotask(() => onReply(reply))
  const server = import('./scene-server.js').then(({ serveScenes }) => serveScenes(replySoon, { onWork }))
  return { send: (request) => void server.then((handle) => handle(request)), setBusy() {}, close: async () => {} }
}

/** Only a trusted scene can bring a worker down, by filling its heap. */
export function workerThread({ onReply, onWork, onLost }: ThreadListener, limits: Limits): Thread {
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

  /** An RPC is served over several promise jobs, so each gets a turn to itself, which can be charged to its scene. */
  function receive(reply: WorkerReply): void {
    if (reply.type === 'output') onReply(reply)
    else
      setImmediate(() => {
        onWork(reply.id)
        onReply(reply)
      })
  }

  worker.on('message', (replies: WorkerReply[]) => replies.forEach(receive))
  worker.on('error', (error: NodeJS.ErrnoException) => {
    if (error?.code === 'ERR_WORKER_OUT_OF_MEMORY')
      lose(`its thread ran out of memory: ${limitMessage(limits, 'threadHeapMb')}`)
    else lose(`it brought down its thread: ${error?.message}`)
  })
  worker.on('exit', () => lose('it ended its thread'))
  return {
    send: batching<WorkerRequest>((requests) => worker.postMessage(requests)),
    setBusy: (isBusy) => (isBusy || isClosed ? worker.ref() : worker.unref()),
    close,
  }
}
