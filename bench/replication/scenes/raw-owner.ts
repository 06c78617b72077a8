// An owner without an engine, which frames its own messages. What is measured with it is scenelink's code alone.
import { MessageWriter } from '../../../crdt/framing.js'

declare const require: (name: '~system/SceneCommunication') => { push(bytes: Uint8Array): void }

/** Writes every Transform in its first tick, and in each later one if it `moves`. */
export function ownRaw(count: number, moves: boolean): () => void {
  const out = new MessageWriter()
  const transform = Float32Array.of(0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 0)
  const bytes = new Uint8Array(transform.buffer)
  let tick = 0
  return () => {
    if (++tick > 1 && !moves) return
    transform[1] = tick
    for (let index = 0; index < count; index++) out.write(512 + index, 1, tick, bytes)
    require('~system/SceneCommunication').push(out.take())
  }
}
