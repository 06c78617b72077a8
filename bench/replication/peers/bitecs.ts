import { createSoADeserializer, createSoASerializer } from 'bitecs/serialization'
import type { Experiment } from '../../trials.js'
import { perTick, type Schedule } from '../contender.js'
import { digestOf, type Load, move, type Tally } from '../workload.js'

const FLOATS = ['x', 'y', 'z', 'qx', 'qy', 'qz', 'qw', 'sx', 'sy', 'sz'] as const

type Transforms = Record<(typeof FLOATS)[number], Float32Array> & { parent: Uint32Array }

function createTransforms(count: number): Transforms {
  const floats = Object.fromEntries(FLOATS.map((name) => [name, new Float32Array(count)]))
  return { ...floats, parent: new Uint32Array(count) } as Transforms
}

/** One packet of whole Transforms, which every reader copies into its arrays. Nothing tracks changes or removals. */
export function bitecs(load: Load, schedule: Schedule): Promise<Experiment> {
  const entities = Array.from({ length: load.entities }, (_, index) => index)
  const own = createTransforms(load.entities)
  const serialize = createSoASerializer([own], { buffer: new ArrayBuffer(64 * load.entities) })
  const readers = Array.from({ length: load.readers }, () => {
    const transforms = createTransforms(load.entities)
    return { transforms, deserialize: createSoADeserializer([transforms]), tally: [] as Tally }
  })
  const pose = { position: { x: 0, y: 0, z: 0 }, rotation: { y: 0, w: 1 } }
  let last = 0

  function tick(): void {
    last++
    for (const entity of entities) {
      move(pose, entity, last)
      own.x[entity] = pose.position.x
      own.y[entity] = pose.position.y
      own.z[entity] = pose.position.z
      own.qy[entity] = pose.rotation.y
      own.qw[entity] = pose.rotation.w
    }
    const packet = serialize(entities)
    for (const { transforms, deserialize, tally } of readers) {
      deserialize(packet)
      const { x, y, z, qy, qw } = transforms
      let sum = 0
      for (const entity of entities) {
        pose.position.x = x[entity] as number
        pose.position.y = y[entity] as number
        pose.position.z = z[entity] as number
        pose.rotation.y = qy[entity] as number
        pose.rotation.w = qw[entity] as number
        sum += digestOf(pose)
      }
      tally.push(sum)
    }
  }
  return perTick({ tick, finish: async () => ({ tallies: readers.map(({ tally }) => tally), last }) }, load, schedule)
}
