import { readdir, realpath, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { type Limits, limitMessage } from '../limits.js'
import { readAssetRules } from './assets.js'
import { isInside } from './files.js'
import { findMedia, MEDIA } from './media.js'

export interface MediaFile {
  /** From the scene's folder, with slashes. */
  path: string
  real: string
}

/** Paths that are checked together share one reading of the rules. */
const PATHS_AT_ONCE = 64

/**
 * The files that `findMedia` gives to players, in an order that depends on their paths alone. `warn` is told of each
 * that a scene could well use, and is left out.
 */
export async function listMedia(folder: string, limits: Limits, warn: (text: string) => void): Promise<MediaFile[]> {
  const paths = await candidatesIn(folder, limits, warn)
  const files = new Map<string, MediaFile>()
  for (let at = 0; at < paths.length; at += PATHS_AT_ONCE) {
    const checks = paths.slice(at, at + PATHS_AT_ONCE).map(async (path) => {
      try {
        const real = await findMedia(folder, path)
        const { size } = await stat(real)
        if (size <= limits.fileBytes) return [{ path, real }]
        throw new Error(`It has ${size} bytes, and ${limitMessage(limits, 'fileBytes')}.`)
      } catch (error) {
        warn(`Explorers do not get "${path}". ${(error as Error).message}`)
        return []
      }
    })
    for (const file of (await Promise.all(checks)).flat()) {
      const twin = files.get(contentPathOf(file.path))
      if (twin) warn(`Explorers do not get "${file.path}", which they cannot tell from "${twin.path}". Rename one.`)
      else files.set(contentPathOf(file.path), file)
    }
  }
  return [...files.values()]
}

/** Content servers list paths in lower case. */
export const contentPathOf = (path: string): string => path.normalize().toLowerCase()

async function candidatesIn(folder: string, limits: Limits, warn: (text: string) => void): Promise<string[]> {
  const { ignored } = await readAssetRules(folder)
  const root = await realpath(folder)
  const paths: string[] = []
  let seen = 0

  /** `above` holds the real paths of the folders on the way here, since a link may lead back to one. */
  async function walk(prefix: string, above: readonly string[]): Promise<void> {
    const real = await realpath(join(folder, prefix))
    if (above.includes(real)) return
    if (!isInside(root, real)) return warn(`Explorers do not get "${prefix}", which leads out of the scene's folder.`)
    const entries = await readdir(real, { withFileTypes: true })
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const target = entry.isSymbolicLink() ? await stat(join(real, entry.name)).catch(() => entry) : entry
      const path = prefix + entry.name + (target.isDirectory() ? '/' : '')
      if (entry.name.startsWith('.') || ignored.ignores(path.normalize())) continue
      if (++seen > limits.realmFiles) return
      if (MEDIA.test(path)) paths.push(path)
      else if (target.isDirectory())
        await walk(path, [...above, real]).catch(({ code }) => warn(`Explorers do not get "${path}" (${code}).`))
    }
  }

  await walk('', [])
  if (seen > limits.realmFiles)
    warn(`Explorers do not get all files: ${limitMessage(limits, 'realmFiles')}. List folders in .dclignore.`)
  return paths
}
