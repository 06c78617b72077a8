// The entry point of a worker thread.
import { parentPort, workerData } from 'node:worker_threads'
import { batching, type Order, type Report } from './protocol.js'
import { serveScenes } from './scene-server.js'

/** Shared with the kernel: the scene that is running, and a count that moves whenever that changes. */
const activity = workerData as Int32Array

const take = serveScenes(
  batching<Report>((reports) => parentPort?.postMessage(reports)),
  (id) => {
    Atomics.store(activity, 0, id)
    Atomics.add(activity, 1, 1)
  },
)

parentPort?.on('message', (orders: Order[]) => {
  for (const order of orders) take(order)
})
