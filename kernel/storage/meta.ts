// The one record that says whose a scene's data is.
import * as z from 'zod'
import { AREA, type Change, type Engine, FORMAT, newerFormat } from './engine.js'

const META_PLACE = { area: AREA.meta, key: '' }
const META = z.looseObject({
  format: z.number(),
  /** The folder of the scene that last held the data, as a path from the engine's `base`. */
  folder: z.string().optional(),
  /** Names one run of the scene on one kernel: the only one that may write. */
  holder: z.string().optional(),
})

export type Meta = z.output<typeof META>

export async function readMeta(engine: Engine, scene: string): Promise<Meta> {
  const bytes = await engine.get(scene, META_PLACE)
  const meta = META.parse(JSON.parse(new TextDecoder().decode(bytes)))
  if (meta.format > FORMAT) throw newerFormat(engine.name, meta.format)
  return meta
}

export function metaChange(meta: Meta): Change {
  return { ...META_PLACE, value: Buffer.from(JSON.stringify(meta)) }
}
