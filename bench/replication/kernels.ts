import { randomUUID } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import type { InlineScene, Kernel, KernelOptions } from 'scenelink'
import { createVirtualClock } from 'scenelink/pulse'
import { type OpenKernel, openKernel } from '../../dist/kernel/kernel.js'
import { drainerOf, NEVER_STALE } from '../../test/cluster/drain.js'

/** A scene that calls one function of a file in `scenes/`. If that returns a function, it is the scene's `onUpdate`. */
export function sceneOf(name: string, file: string, call: string, scenelink: object = {}): InlineScene {
  const path = JSON.stringify(fileURLToPath(new URL(`scenes/${file}.ts`, import.meta.url)))
  const source = `import * as scene from ${path}
    const result = scene.${call}
    export const onUpdate = typeof result === 'function' ? result : undefined`
  return { name, source, scenelink: { players: false, ...scenelink } }
}

/** Kernels that step together. The first hosts the owner scene. */
export interface Hosts {
  readonly kernels: Kernel[]
  step(): Promise<void>
  /** Resolves when no message is in flight between the kernels. */
  drain(): Promise<void>
}

/** A kernel in lockstep, with default limits except for time. A warning or a stopped scene ends the benchmark. */
export function kernelWith(options: KernelOptions = {}): OpenKernel {
  const limits = { tickMs: 120_000, startMs: 120_000 }
  const opened = openKernel({ trusted: true, threads: 0, clock: createVirtualClock(), limits, ...options })
  opened.kernel.on('log', ({ scene, level, text }) => {
    if (level !== 'log') throw new Error(`${scene}: ${text}`)
  })
  opened.kernel.on('scene', ({ name, reason }) => {
    if (reason) throw new Error(`${name}: ${reason}`)
  })
  return opened
}

/** One kernel, or with the address of a NATS server three, whose network is drained after each step. */
export async function hostsWith(options: KernelOptions, servers?: string): Promise<Hosts> {
  const nats = servers ? { servers, world: randomUUID(), staleMs: NEVER_STALE } : undefined
  const members: OpenKernel[] = []
  while (members.length < (nats ? 3 : 1)) {
    members.push(kernelWith({ ...options, nats }))
    await members.at(-1)?.kernel.ready
  }
  const kernels = members.map(({ kernel }) => kernel)
  const drain = nats ? drainerOf(members) : async () => {}
  return {
    kernels,
    drain,
    async step() {
      await Promise.all(kernels.map((kernel) => kernel.step()))
      await drain()
    },
  }
}
