import { realpath } from 'node:fs/promises'
import { constants, deflateSync } from 'node:zlib'
import pLimit from 'p-limit'
import type { Entry } from './bundler.js'
import { readCached, writeCached } from './compile-cache.js'

export interface Compiled {
  code: string
  /** Deflated, since it is larger than the code and is read only for a stack trace. */
  sourceMap: Uint8Array
  /** The author's files that went into the bundle, without those of packages. */
  inputs: string[]
}

/** esbuild uses every core for one scene, and takes some 30 MB for each that it works on. */
const inTurn = pLimit(2)
let hasWarned = false

export const packSourceMap = (map: string): Uint8Array =>
  new Uint8Array(deflateSync(map, { level: constants.Z_BEST_SPEED }))

/** Bundles a scene's TypeScript, or takes it from the cache. The arguments are those of `bundle`. */
export function compile(
  given: Entry,
  lastStaticNumber: number,
  hasTests: boolean,
  warn: (text: string) => void,
): Promise<Compiled> {
  return inTurn(async () => {
    const entry = { ...given, folder: await realpath(given.folder) }
    const key = JSON.stringify([import.meta.url, process.versions.v8, entry, lastStaticNumber, hasTests])
    const cached = await readCached<Compiled>(key)
    // A copy, since what is read from the cache is a view of the whole file.
    if (cached) return { ...cached, sourceMap: new Uint8Array(cached.sourceMap) }

    const { bundle } = await import('./bundler.js')
    const startedAt = Date.now()
    const { code, sourceMap, inputs, files } = await bundle(entry, lastStaticNumber, hasTests)
    const compiled = { code, sourceMap: packSourceMap(sourceMap), inputs }
    await writeCached(key, compiled, files, startedAt).catch(({ message }) => {
      if (!hasWarned)
        warn(`Compiled scenes are not cached (${message}). Set SCENELINK_CACHE to a folder that can be written.`)
      hasWarned = true
    })
    return compiled
  })
}
