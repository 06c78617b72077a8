import { relative } from 'node:path'
import { fileURLToPath } from 'node:url'
import { inflateSync } from 'node:zlib'
import { originalPositionFor, TraceMap } from '@jridgewell/trace-mapping'
import { BUNDLE_NAME } from './bundle-name.js'
import type { Definition } from './definition.js'

const PLACE = new RegExp(`${BUNDLE_NAME.replaceAll('.', '\\.')}:(\\d+)(?::(\\d+))?`, 'g')
const INLINE_MAP = '//# sourceMappingURL=data:application/json;base64,'
const HAS_STACK = new RegExp(`${BUNDLE_NAME}|\\n {4}at .*scenelink:\\d`)
/** Frames of the guest, of Node and of built-in functions, which say nothing about the scene. */
const FOREIGN_FRAME = new RegExp(`\\n {4}at (?!.*${BUNDLE_NAME}).*`, 'g')
/** Once mapped, the frames of scenelink's own library. */
const LIBRARY_FRAME = /\n {4}at .*\bdist[\\/](scenes|crdt)[\\/].*\.js:\d+:\d+\)?/g

/** Of a longer path, the end is shown. */
const LONGEST_PATH = 260

/**
 * Rewrites the stack traces in a scene's log to name its sources. The map is read when it is first needed.
 * A line that grows past `longestLine` is cut.
 */
export function createStackMapper(
  { code = '', folder, sourceMap, manifest }: Definition,
  longestLine: number,
): (text: string) => string {
  let map: TraceMap | null | undefined

  function readMap(): TraceMap {
    const start = code.lastIndexOf(INLINE_MAP)
    const inline = start < 0 ? undefined : Buffer.from(code.slice(start + INLINE_MAP.length), 'base64').toString()
    return new TraceMap(inline ?? (sourceMap ? String(inflateSync(sourceMap)) : ''))
  }

  /** The SDK names each source by its URL on the machine that built it. */
  function shortened(source: string): string {
    if (source.length > 4 * LONGEST_PATH) return `…${source.slice(-LONGEST_PATH)}`
    const path = source.startsWith('file:///') ? relative(folder ?? '.', fileURLToPath(source)) : source
    return path.replace(/^.*node_modules[\\/]/, '')
  }

  function locate(_match: string, wrappedLine: string, column = '1'): string {
    // The runtime puts one line in front of the bundle.
    const line = Math.max(1, Number(wrappedLine) - 1)
    try {
      if (map === undefined) map = readMap()
      const place = map && originalPositionFor(map, { line, column: Math.max(0, Number(column) - 1) })
      if (place?.source) return `${shortened(place.source)}:${place.line}:${place.column + 1}`
    } catch {
      // The map is missing or damaged, and is not tried again.
      map = null
    }
    return `${manifest.main}:${line}:${column}`
  }

  return (text) => {
    if (!HAS_STACK.test(text)) return text
    const mapped = text
      .slice(0, longestLine + 1)
      .replace(FOREIGN_FRAME, '')
      .replace(PLACE, locate)
      .replace(LIBRARY_FRAME, '')
    // Copied, because V8 keeps the whole of a string for as long as a slice of it lives.
    return mapped.length > longestLine ? structuredClone(`${mapped.slice(0, longestLine)}…`) : mapped
  }
}
