// Lets tests and benchmarks step several kernels together over a real NATS server.
import type { OpenKernel } from '../../dist/kernel/kernel.js'

/** A `staleMs` so long that no kernel is given up for lost, however slow the machine. */
export const NEVER_STALE = 3_600_000

/** Gives a function that resolves when nothing more is on its way between these kernels. */
export function drainerOf(members: OpenKernel[]): () => Promise<void> {
  const clusters = members.map(({ membership }) => {
    if (!membership?.cluster) throw new Error('A kernel has not joined its world. Await kernel.ready first.')
    return membership.cluster
  })
  const sent = () => clusters.reduce((sum, { mesh }) => sum + mesh.traffic.sent, 0)
  const flush = () => Promise.all(clusters.map(({ bus }) => bus.flush()))
  let drained = -1
  return async () => {
    for (const cluster of clusters) cluster.send()
    while (drained !== sent()) {
      const before = sent()
      // After the first flush the server has every message, and after the second it has passed them all on.
      await flush()
      await flush()
      drained = before
    }
  }
}
