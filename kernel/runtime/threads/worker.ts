import { parentPort, workerData } from 'node:worker_threads'
import { batching, type WorkerReply, type WorkerRequest } from './protocol.js'
import { serveScenes } from './scene-server.js'

/** The id of the running scene, in shared memory, so that the kernel can tell which scene brought the thread down. */
const running = workerData as Int32Array

const handle = serveScenes(
  batching<WorkerReply>((replies) => parentPort?.postMessage(replies)),
  { onRun: (id) => Atomics.store(running, 0, id) },
)

parentPort?.on('message', (requests: WorkerRequest[]) => requests.forEach(handle))
