import { readdir, readFile, realpath, stat } from 'node:fs/promises'
import { isAbsolute, join, relative, sep } from 'node:path'
import { type Limits, limitMessage } from '../limits.js'

class MissingFile extends Error {}

export function unlessMissing<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error) => (error instanceof MissingFile ? undefined : Promise.reject(error)))
}

export function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path)
  return route !== '..' && !route.startsWith(`..${sep}`) && !isAbsolute(route)
}

const fold = (name: string): string => name.normalize().toLowerCase()

/** Content servers ignore case, and a folder that comes from macOS may have its accents decomposed. */
async function findInAnySpelling(root: string, route: string): Promise<string | undefined> {
  let found = [root]
  for (const name of route.split(sep).map(fold)) {
    const matches = found.map(async (folder) => {
      const names = await readdir(folder).catch(() => [])
      return Promise.all(
        names
          .filter((it) => fold(it) === name)
          .sort()
          .map((it) => realpathOf(join(folder, it))),
      )
    })
    const paths = (await Promise.all(matches)).flat()
    found = [...new Set(paths)].filter((it): it is string => it !== undefined && isInside(root, it))
    if (found.length === 0) break
  }
  return found[0]
}

const realpathOf = (path: string): Promise<string | undefined> => realpath(path).catch(() => undefined)

/**
 * The real path of a file in a scene's folder. Neither `..` nor a link leads outside. Backslashes count as slashes, and
 * case counts only between files that differ in nothing else.
 */
export async function findInScene(folder: string | undefined, path: string): Promise<string> {
  if (folder === undefined) throw new MissingFile(`There is no file "${path}": this scene has no folder.`)
  const outside = new Error(`"${path}" is outside the scene's folder.`)
  const slashed = path.replaceAll('\\', '/')
  if (!isInside(folder, join(folder, slashed))) throw outside

  const [root = folder, exact] = await Promise.all([realpathOf(folder), realpathOf(join(folder, slashed))])
  const real = exact ?? (await findInAnySpelling(root, relative(folder, join(folder, slashed))))
  if (real !== undefined && !isInside(root, real)) throw outside
  if (real === undefined || !(await stat(real)).isFile())
    throw new MissingFile(`There is no file "${path}" in the scene's folder.`)
  return real
}

export async function readInScene(
  folder: string | undefined,
  path: string,
  limits: Limits,
  find = findInScene,
): Promise<Uint8Array> {
  const real = await find(folder, path)
  const { size } = await stat(real)
  if (size > limits.fileBytes) throw new Error(`"${path}" has ${size} bytes, and ${limitMessage(limits, 'fileBytes')}.`)
  return readFile(real).catch((error) => {
    throw new Error(`"${path}" cannot be read (${error.code}).`)
  })
}
