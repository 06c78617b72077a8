// The entry point of a worker thread.
import { parentPort, workerData } from 'node:worker_threads'
import { batching, type WorkerReply, type WorkerRequest } from './protocol.js'
import { serveScenes } from './scene-server.js'

/** Shared with the kernel, which reads from it who was running if this thread is lost. */
const running = workerData as Int32Array

const take = serveScenes(
  batching<WorkerReply>((replies) => parentPort?.postMessage(replies)),
  (id) => Atomics.store(running, 0, id),
)

parentPort?.on('message', (requests: WorkerRequest[]) => {
  for (const request of requests) take(request)
})
