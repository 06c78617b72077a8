// What a scene costs before it does anything.
import type { KernelOptions } from 'scenelink'
import { kernelWith } from '../replication/kernels.js'
import { cpuOf, privateMb } from '../trials.js'

const SCENES = 20
const WARM_UP = 600
const TICKS = 300
const SOURCE = `import { engine, Transform } from '@dcl/sdk/ecs'
  import 'scenelink/scene'
  Transform.create(engine.addEntity())`

export interface Costs {
  measure(): Promise<{ startMs: number; tickMicros: number; megabytes: number }>
}

export async function costs(options: KernelOptions): Promise<Costs> {
  const { kernel } = kernelWith(options)
  await kernel.load({ name: 'first', source: SOURCE })
  await kernel.step(WARM_UP)
  return {
    async measure() {
      const before = privateMb()
      async function start(): Promise<void> {
        for (let index = 0; index < SCENES; index++) await kernel.load({ name: `scene-${index}`, source: SOURCE })
        await kernel.step()
      }
      const startMs = (await cpuOf(start, SCENES)) / 1000
      await kernel.step(WARM_UP)
      const tickMicros = await cpuOf(() => kernel.step(TICKS), TICKS * (SCENES + 1))
      return { startMs, tickMicros, megabytes: (privateMb() - before) / SCENES }
    },
  }
}
