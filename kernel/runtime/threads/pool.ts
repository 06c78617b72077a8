import type { Transport } from '@dcl/rpc'
import { transportOver } from '../../../platform/rpc-transport.js'
import type { Limits } from '../../limits.js'
import type { Runner, RunSpec, TickOutput } from '../runner.js'
import type { Order } from './protocol.js'
import { ownThread, type Thread, type ThreadListener, workerThread } from './thread.js'

/** The reason given to a scene that did nothing wrong, so that the kernel can start it again. */
export const THREAD_LOST = 'its thread was lost to another scene'

interface Tenant {
  readonly transport: Transport
  answer: ((output: TickOutput) => void) | undefined
  stopped: string | undefined
}

interface Place {
  readonly thread: Thread
  readonly tenants: Map<number, Tenant>
  awaited: number
}

/** Spreads scenes over threads. A scene stays on its thread for life, and a thread starts when a scene needs it. */
export class ThreadPool {
  private places: Place[] = []
  private lastId = 0

  /** With a size of 0, scenes run on the kernel's own thread. */
  constructor(
    private readonly size: number,
    private readonly limits: Limits,
  ) {}

  /** `serve` gets the kernel's end of the scene's RPC connection. */
  createRunner(spec: RunSpec, serve: (transport: Transport) => void): Runner {
    const id = ++this.lastId
    const place = this.leastUsed()
    const { thread, tenants } = place
    const transport = transportOver((bytes) => thread.send({ id, type: 'rpc', bytes }))
    const tenant: Tenant = { transport, answer: undefined, stopped: undefined }
    tenants.set(id, tenant)
    serve(transport)

    async function ask(order: Order): Promise<TickOutput> {
      if (tenant.stopped !== undefined) return { pushed: [], stopped: tenant.stopped }
      thread.setBusy(++place.awaited > 0)
      const output = await new Promise<TickOutput>((resolve) => {
        tenant.answer = resolve
        thread.send(order)
      })
      thread.setBusy(--place.awaited > 0)
      return output
    }

    return {
      start: () => ask({ id, type: 'start', spec }),
      tick: (input) => ask({ id, type: 'tick', input }),
      call: (callId, name, args) => ask({ id, type: 'call', callId, name, args }),
      close() {
        if (tenants.delete(id)) thread.send({ id, type: 'close' })
        evict(tenant, 'it was unloaded')
      },
    }
  }

  async close(): Promise<void> {
    const places = this.places.splice(0)
    for (const { tenants } of places) for (const tenant of tenants.values()) evict(tenant, 'the kernel was closed')
    await Promise.all(places.map(({ thread }) => thread.close()))
  }

  private leastUsed(): Place {
    const [best] = this.places.toSorted((a, b) => a.tenants.size - b.tenants.size)
    if (best && (best.tenants.size === 0 || this.places.length >= this.size)) return best

    const tenants = new Map<number, Tenant>()
    const listener: ThreadListener = {
      onReport(report) {
        const tenant = tenants.get(report.id)
        if (report.type === 'rpc') tenant?.transport.emit('message', report.bytes)
        else tenant?.answer?.(report.output)
      },
      onLost: (culprit, reason) => {
        this.places = this.places.filter((place) => place.tenants !== tenants)
        for (const [id, tenant] of tenants)
          evict(tenant, id === culprit || !tenants.has(culprit) ? reason : THREAD_LOST)
        tenants.clear()
      },
    }
    const thread = this.size === 0 ? ownThread(listener) : workerThread(listener, this.limits)
    const place = { thread, tenants, awaited: 0 }
    this.places.push(place)
    return place
  }
}

function evict(tenant: Tenant, reason: string): void {
  tenant.stopped ??= reason
  tenant.answer?.({ pushed: [], stopped: tenant.stopped })
  tenant.transport.close()
}
