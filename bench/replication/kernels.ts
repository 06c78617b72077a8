import { fileURLToPath } from 'node:url'
import { createKernel, type InlineScene, type Kernel, type KernelOptions } from 'scenelink'
import { createVirtualClock } from 'scenelink/pulse'

/** A scene that calls one function of a file in `scenes/`. If that returns a function, it is the scene's `onUpdate`. */
export function sceneOf(name: string, file: string, call: string, scenelink: object = {}): InlineScene {
  const path = JSON.stringify(fileURLToPath(new URL(`scenes/${file}.ts`, import.meta.url)))
  const source = `import * as scene from ${path}
    const result = scene.${call}
    export const onUpdate = typeof result === 'function' ? result : undefined`
  return { name, source, scenelink: { players: false, ...scenelink } }
}

/** A kernel in lockstep, with its default limits but for time, in which any mishap ends the benchmark. */
export function kernelWith(options: KernelOptions = {}): Kernel {
  const limits = { tickMs: 120_000, startMs: 120_000 }
  const kernel = createKernel({ trusted: true, threads: 0, clock: createVirtualClock(), limits, ...options })
  kernel.on('log', ({ scene, level, text }) => {
    if (level !== 'log') throw new Error(`${scene}: ${text}`)
  })
  kernel.on('scene', ({ name, reason }) => {
    if (reason) throw new Error(`${name}: ${reason}`)
  })
  return kernel
}
