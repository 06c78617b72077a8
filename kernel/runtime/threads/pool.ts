import type { Transport } from '@dcl/rpc'
import { transportOver } from '../../../platform/rpc-transport.js'
import type { Limits } from '../../limits.js'
import { Budget, type KernelTime } from '../budget.js'
import type { Runner, RunSpec, TickOutput } from '../runner.js'
import type { WorkerRequest } from './protocol.js'
import { ownThread, type Thread, type ThreadListener, workerThread } from './thread.js'

/** Why a scene stopped when another brought their thread down. The kernel starts such a scene again. */
export const THREAD_LOST = 'its thread was lost to another scene'

interface SceneSlot {
  readonly name: string
  readonly transport: Transport
  answer?: (output: TickOutput) => void
  stopped?: string
}

interface PoolWorker {
  readonly thread: Thread
  readonly slots: Map<number, SceneSlot>
  readonly budget: Budget
  pending: number
}

/**
 * Spreads scenes over threads. A scene never changes its thread, and a thread starts when a scene needs it. The kernel's
 * own thread serves the scenes that have a process.
 */
export class ThreadPool {
  /** Every worker, and those of them that scenes share. */
  private readonly all = new Set<PoolWorker>()
  private readonly shared = new Set<PoolWorker>()
  private own: PoolWorker | undefined
  private lastId = 0

  /** With a size of 0, scenes run on the kernel's own thread. */
  constructor(
    private readonly size: number,
    private readonly limits: Limits,
    private readonly time: KernelTime,
  ) {}

  /** `serve` gets the kernel's end of the scene's RPC connection. */
  createRunner(spec: RunSpec, serve: (transport: Transport) => void): Runner {
    const id = ++this.lastId
    const worker = this.workerFor(spec)
    const { thread, slots } = worker
    const transport = transportOver((bytes) => thread.send({ id, type: 'rpc', bytes }))
    const slot: SceneSlot = { name: spec.account, transport }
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

    const { own, shared } = this
    const release = (): void => {
      if (worker !== own && !shared.has(worker) && this.all.delete(worker)) void thread.close()
    }
    return {
      get thread() {
        const isShared = worker === own ? spec.sandbox !== 'process' : slots.size > 1
        return isShared ? worker.budget : undefined
      },
      // Without worker threads there is no other to move to.
      start: () => ask({ id, type: 'start', spec: { ...spec, isAlone: spec.isAlone || this.size === 0 } }),
      tick: (input) => ask({ id, type: 'tick', input }),
      call: (callId, name, args) => ask({ id, type: 'call', callId, name, args }),
      close() {
        if (slots.delete(id)) thread.send({ id, type: 'close' })
        evict(slot, 'it was unloaded')
        release()
      },
    }
  }

  async close(): Promise<void> {
    const workers = [...this.all]
    this.all.clear()
    for (const { slots } of workers) for (const slot of slots.values()) evict(slot, 'the kernel was closed')
    await Promise.all(workers.map(({ thread }) => thread.close()))
  }

  private workerFor({ sandbox, isAlone }: RunSpec): PoolWorker {
    if (sandbox === 'process' || this.size === 0) {
      this.own ??= this.createWorker(true)
      return this.own
    }
    if (isAlone) return this.createWorker(false)
    const [best] = [...this.shared].sort((a, b) => a.slots.size - b.slots.size)
    if (best && (best.slots.size === 0 || this.shared.size >= this.size)) return best
    const worker = this.createWorker(false)
    this.shared.add(worker)
    return worker
  }

  private createWorker(isOwn: boolean): PoolWorker {
    const slots = new Map<number, SceneSlot>()
    const listener: ThreadListener = {
      onReply(reply) {
        const slot = slots.get(reply.id)
        if (reply.type === 'rpc') slot?.transport.emit('message', reply.bytes)
        else slot?.answer?.(reply.output)
      },
      onWork: (id) => this.time.chargeTurnTo(slots.get(id)?.name),
      onLost: (culprit, reason) => {
        this.all.delete(worker)
        this.shared.delete(worker)
        for (const [id, slot] of slots) evict(slot, id === culprit || !slots.has(culprit) ? reason : THREAD_LOST)
        slots.clear()
      },
    }
    const thread = isOwn ? ownThread(listener) : workerThread(listener, this.limits)
    const worker = { thread, slots, budget: isOwn ? this.time : new Budget(this.time, 1), pending: 0 }
    this.all.add(worker)
    return worker
  }
}

function evict(slot: SceneSlot, reason: string): void {
  slot.stopped ??= reason
  slot.answer?.({ pushed: [], stopped: slot.stopped })
  slot.transport.close()
}
