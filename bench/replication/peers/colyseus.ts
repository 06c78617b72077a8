import { Decoder, Encoder, schema, t } from '@colyseus/schema'
import type { Experiment } from '../../trials.js'
import { perTick, type Schedule } from '../contender.js'
import { digestOf, type Load, move, type Tally } from '../workload.js'

const Vector = schema({ x: t.float32(), y: t.float32(), z: t.float32() }, 'Vector')
const Quaternion = schema({ x: t.float32(), y: t.float32(), z: t.float32(), w: t.float32() }, 'Quaternion')
const Transform = schema({ position: Vector, rotation: Quaternion, scale: Vector, parent: t.uint32() }, 'Transform')
const State = schema({ transforms: t.array(Transform) }, 'State')

/** One encoder, whose patch every reader's decoder applies. It carries only the five fields that change. */
export function colyseus(load: Load, schedule: Schedule): Promise<Experiment> {
  Encoder.BUFFER_SIZE = 128 * load.entities
  const state = new State()
  const transforms = Array.from({ length: load.entities }, () => {
    const rotation = new Quaternion({ x: 0, y: 0, z: 0, w: 1 })
    const [position, scale] = [0, 1].map((size) => new Vector({ x: size, y: size, z: size }))
    return new Transform({ position, rotation, scale, parent: 0 })
  })
  state.transforms.push(...transforms)
  const encoder = new Encoder(state)
  const readers = Array.from({ length: load.readers }, () => ({
    decoder: new Decoder(new State()),
    tally: [] as Tally,
  }))
  let last = 0

  function tick(): void {
    last++
    for (const [index, transform] of transforms.entries()) move(transform, index, last)
    const patch = encoder.encode()
    for (const { decoder, tally } of readers) {
      decoder.decode(patch)
      let sum = 0
      decoder.state.transforms.forEach((transform) => {
        sum += digestOf(transform)
      })
      tally.push(sum)
    }
    encoder.discardChanges()
  }
  return perTick({ tick, finish: async () => ({ tallies: readers.map(({ tally }) => tally), last }) }, load, schedule)
}
