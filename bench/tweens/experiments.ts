import { components, connectRenderer, createRendererStub } from 'scenelink/renderer'
import { kernelWith } from '../replication/kernels.js'
import { cpuMicros, cpuOf, type Experiment } from '../trials.js'

const WARM_UP = 60
const FRAMES = 10
const DURATION_MS = 1_000_000

const sceneWith = (count: number): string => `import { engine, Transform, Tween } from '@dcl/sdk/ecs'
  for (let z = 0; z < ${count}; z++) {
    const entity = engine.addEntity()
    Transform.create(entity)
    Tween.setMove(entity, { x: 0, y: 0, z }, { x: ${DURATION_MS / 1000}, y: 0, z }, ${DURATION_MS})
  }
  export const sum = () => [...engine.getEntitiesWith(Tween, Transform)].reduce((sum, it) => sum + it[2].position.x, 0)`

/** Samples the CPU for a frame: that of the stub and the kernel, or with `withScene` also of the scene's own engine. */
export async function tweens(count: number, withScene: boolean): Promise<Experiment> {
  const { kernel, world } = kernelWith({ trusted: false })
  await kernel.load({ name: 'tweens', source: sceneWith(count) })
  const stub = createRendererStub(await connectRenderer(kernel))
  let frames = 0
  async function run(more: number): Promise<void> {
    for (const end = frames + more; frames < end; frames++) {
      await kernel.step()
      await stub.update(1 / 30)
    }
  }
  await run(WARM_UP)
  return {
    async sample() {
      if (withScene) return cpuOf(() => run(FRAMES), FRAMES)
      const before = cpuMicros()
      await run(FRAMES)
      return (cpuMicros() - before) / FRAMES
    },
    async finish() {
      await kernel.step()
      // Each entity moves a metre a second, from the frame after the one in which its tween arrived.
      const expected = (frames - 1) / 30
      const inScene = (await (await world.sceneNamed('tweens').call('sum', [])).returned) as number
      const drawn = stub.scene('tweens').getEntitiesWith(components.Tween, components.Transform)
      const xs = [inScene / count, ...drawn.map(([, , { position }]) => position.x)]
      if (drawn.length !== count || xs.some((x) => !(Math.abs(x - expected) < 0.01)))
        throw new Error(`The tweens are at ${xs.slice(0, 2)}, not at ${expected}.`)
    },
  }
}
