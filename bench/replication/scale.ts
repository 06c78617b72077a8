// How scenelink's own code grows with the number of entities. The owner has no engine, and the mirrors are the host's.
import * as ecs from '@dcl/ecs/dist-cjs/index.js'
import { components, type Kernel, type Mirror, type RequestOptions } from 'scenelink'
import { MessageWriter } from '../../crdt/framing.js'
import { cpuOf, type Experiment, memoryOf } from '../trials.js'
import { kernelWith, sceneOf } from './kernels.js'

const { Transform } = components
const SHARE = { share: [{ components: ['core::Transform'] }] }
const WARM_UP_UPDATES = 2_000_000
const EMPTY_RANGE = { from: 65_000, to: 65_000 }

async function kernelOwning(entities: number, moves: boolean): Promise<Kernel> {
  const { kernel } = kernelWith()
  await kernel.load(sceneOf('owner', 'raw-owner', `ownRaw(${entities}, ${moves})`, SHARE))
  await kernel.step()
  return kernel
}

async function mirrorIn(kernel: Kernel, range: Partial<RequestOptions> = {}): Promise<Mirror> {
  let mirror: Mirror | undefined
  void kernel.requestEntities({ scene: 'owner', ...range }).then((granted) => (mirror = granted))
  while (!mirror) await kernel.step()
  return mirror
}

function check(mirror: Mirror, entities: number, tick: number | undefined): void {
  const count = [...mirror.getEntitiesWith(Transform)].filter(([, { position }]) => position.y === tick).length
  if (count !== entities) throw new Error(`${count} of ${entities} entities show tick ${tick}.`)
}

/** Microseconds for a tick in which every entity moves, or none, from the owner's push to a mirror. */
export async function tick(entities: number, moves: boolean, ticksPerSample: number): Promise<Experiment> {
  const kernel = await kernelOwning(entities, moves)
  const mirror = await mirrorIn(kernel)
  await kernel.step(moves ? WARM_UP_UPDATES / entities : ticksPerSample)
  return {
    sample: () => cpuOf(() => kernel.step(ticksPerSample), ticksPerSample),
    finish: async () => check(mirror, entities, moves ? kernel.scenes[1]?.ticks : 1),
  }
}

/** Microseconds from a request to a mirror that holds the snapshot. Ranges differ, so no snapshot is reused. */
export async function snapshot(entities: number, perSample: number): Promise<Experiment> {
  const kernel = await kernelOwning(entities, false)
  let to = 65_535
  async function sample(): Promise<number> {
    let cpu = 0
    for (let count = 0; count < perSample; count++) {
      let mirror: Mirror | undefined
      cpu += await cpuOf(async () => (mirror = await mirrorIn(kernel, { to: to-- })))
      check(mirror as Mirror, entities, 1)
      mirror?.close()
    }
    return cpu / perSample
  }
  await sample()
  return { sample, finish: async () => {} }
}

/** Bytes for a kernel's store of these entities and one mirror of them, less the same with no entities. */
export async function worldMemory(entities: number): Promise<Experiment> {
  const sizeWith = async (count: number): Promise<number> => {
    let mirror: Mirror | undefined
    let kernel: Kernel | undefined
    const bytes = await memoryOf(async () => {
      kernel = await kernelOwning(count, false)
      mirror = await mirrorIn(kernel)
    })
    check(mirror as Mirror, count, 1)
    await kernel?.close()
    return bytes
  }
  await sizeWith(entities)
  return { sample: async () => (await sizeWith(entities)) - (await sizeWith(0)), finish: async () => {} }
}

/** Bytes for one more mirror of these entities, including its subscription. With 0 entities, for an empty mirror. */
export async function mirrorMemory(entities: number, perSample: number): Promise<Experiment> {
  const kernel = await kernelOwning(entities, false)
  const mirrors: Mirror[] = []
  let to = 65_535
  async function sample(): Promise<number> {
    const bytes = await memoryOf(async () => {
      while (mirrors.length < perSample) {
        // A range of its own keeps a mirror from sharing its batch.
        const own = { to: to-- }
        mirrors.push(await mirrorIn(kernel, entities > 0 ? own : EMPTY_RANGE))
      }
    })
    for (const mirror of mirrors.splice(0)) {
      check(mirror, entities, 1)
      // A mirror with entities stays open. Otherwise its batch would be freed during the next sample, and lower it.
      if (entities === 0) mirror.close()
    }
    await kernel.step(2)
    return bytes / perSample
  }
  await sample()
  return { sample, finish: async () => {} }
}

/** Bytes for one more stock engine that has received these entities through a transport. */
export async function stockMemory(entities: number, perSample: number): Promise<Experiment> {
  const out = new MessageWriter()
  for (let index = 0; index < entities; index++) {
    out.write(512 + index, 1, 1, new Uint8Array(Float32Array.of(0.5, 1, 0.5, 0.5, 0.5, 0.5, 0.5, 1, 1, 1, 0).buffer))
  }
  const state = out.take()
  async function mirror(): Promise<{ size(): number }> {
    const engine = ecs.Engine()
    const transport: ecs.Transport = { filter: () => false, send: async () => {} }
    const Mirrored = engine.defineComponentFromSchema(Transform.componentName, Transform.schema)
    engine.addTransport(transport)
    transport.onmessage?.(state.slice())
    await engine.update(0)
    return { size: () => [...engine.getEntitiesWith(Mirrored)].length }
  }
  async function sample(): Promise<number> {
    const mirrors: { size(): number }[] = []
    const bytes = await memoryOf(async () => {
      while (mirrors.length < perSample) mirrors.push(await mirror())
    })
    if (mirrors.some(({ size }) => size() !== entities)) throw new Error('A stock engine lacks entities.')
    return bytes / perSample
  }
  await sample()
  return { sample, finish: async () => {} }
}
