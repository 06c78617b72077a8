import { CopiesDetail } from '../../proto/generated/scenelink/inspector.js'
import { compare, componentNameIn, definitionIn, textOfValue } from '../world/copies/comparison.js'
import type { World } from '../world/world.js'

const MOST_COPIES = 16
const MOST_ROWS = 100
const LONGEST_VALUE = 300

/** A scene's copies side by side. The values that differ come first. */
export function copiesDetail(world: World, name: string): CopiesDetail {
  const { room, hosted } = world.sceneNamed(name)
  if (!room || !hosted) return CopiesDetail.create()
  const all = world.seatedIn(name)
  const copies = all.slice(0, MOST_COPIES)
  const rows = compare(copies).sort((a, b) => Number(b.differs) - Number(a.differs))
  return CopiesDetail.fromPartial({
    isPerPlayer: true,
    copies: copies.map(({ seat, stopped, busyMs }) => ({
      name: seat?.name,
      stopped,
      tickMs: busyMs,
      ...seat?.traffic,
    })),
    copyCount: all.length,
    rows: rows.slice(0, MOST_ROWS).map(({ entity, componentId, values, differs }) => {
      const definition = definitionIn(copies, componentId)
      const texts = values.map((value) => textOfValue(value, definition))
      const variants = texts.map((text) => texts.indexOf(text))
      const component = componentNameIn(hosted.definition, componentId)
      return { entity, component, differs, variants, values: texts.map((text) => text.slice(0, LONGEST_VALUE)) }
    }),
    rowCount: rows.length,
    differenceCount: rows.filter(({ differs }) => differs).length,
  })
}
