import type { Transport } from '@dcl/rpc'
import { transportOver } from '../../../platform/rpc-transport.js'
import type { Limits } from '../../limits.js'
import type { Runner, RunSpec, TickOutput } from '../runner.js'
import type { WorkerRequest } from './protocol.js'
import { ownThread, type Thread, type ThreadListener, workerThread } from './thread.js'

/** Why a scene stopped when another brought their thread down. The kernel starts such a scene again. */
export const THREAD_LOST = 'its thread was lost to another scene'

interface SceneSlot {
  readonly transport: Transport
  answer?: (output: TickOutput) => void
  stopped?: string
}

interface PoolWorker {
  readonly thread: Thread
  readonly slots: Map<number, SceneSlot>
  pending: number
}

/** Spreads scenes over threads. A scene never changes its thread, and a thread starts when a scene needs it. */
export class ThreadPool {
  private workers: PoolWorker[] = []
  private lastId = 0

  /** With a size of 0, scenes run on the kernel's own thread. */
  constructor(
    private readonly size: number,
    private readonly limits: Limits,
  ) {}

  /** `serve` gets the kernel's end of the scene's RPC connection. */
  createRunner(spec: RunSpec, serve: (transport: Transport) => void): Runner {
    const id = ++this.lastId
    const worker = this.leastUsed()
    const { thread, slots } = worker
    const transport = transportOver((bytes) => thread.send({ id, type: 'rpc', bytes }))
    const slot: SceneSlot = { transport }
    slots.set(id, slot)
    serve(transport)

    async function ask(request: WorkerRequest): Promise<TickOutput> {
      if (slot.stopped !== undefined) return { pushed: [], stopped: slot.stopped }
      thread.setBusy(++worker.pending > 0)
      const output = await new Promise<TickOutput>((resolve) => {
        slot.answer = resolve
        thread.send(request)
      })
      thread.setBusy(--worker.pending > 0)
      return output
    }

    return {
      start: () => ask({ id, type: 'start', spec }),
      tick: (input) => ask({ id, type: 'tick', input }),
      call: (callId, name, args) => ask({ id, type: 'call', callId, name, args }),
      close() {
        if (slots.delete(id)) thread.send({ id, type: 'close' })
        evict(slot, 'it was unloaded')
      },
    }
  }

  async close(): Promise<void> {
    const workers = this.workers.splice(0)
    for (const { slots } of workers) for (const slot of slots.values()) evict(slot, 'the kernel was closed')
    await Promise.all(workers.map(({ thread }) => thread.close()))
  }

  private leastUsed(): PoolWorker {
    const [best] = this.workers.toSorted((a, b) => a.slots.size - b.slots.size)
    if (best && (best.slots.size === 0 || this.workers.length >= this.size)) return best

    const slots = new Map<number, SceneSlot>()
    const listener: ThreadListener = {
      onReply(reply) {
        const slot = slots.get(reply.id)
        if (reply.type === 'rpc') slot?.transport.emit('message', reply.bytes)
        else slot?.answer?.(reply.output)
      },
      onLost: (culprit, reason) => {
        this.workers = this.workers.filter((worker) => worker.slots !== slots)
        for (const [id, slot] of slots) evict(slot, id === culprit || !slots.has(culprit) ? reason : THREAD_LOST)
        slots.clear()
      },
    }
    const thread = this.size === 0 ? ownThread(listener) : workerThread(listener, this.limits)
    const worker = { thread, slots, pending: 0 }
    this.workers.push(worker)
    return worker
  }
}

function evict(slot: SceneSlot, reason: string): void {
  slot.stopped ??= reason
  slot.answer?.({ pushed: [], stopped: slot.stopped })
  slot.transport.close()
}
