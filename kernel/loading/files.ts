import { readFile, realpath, stat } from 'node:fs/promises'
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

/** The real path of a file in a scene's folder. Neither `..` nor a link leads outside. Backslashes count as slashes. */
export async function findInScene(folder: string | undefined, path: string): Promise<string> {
  if (folder === undefined) throw new MissingFile(`There is no file "${path}": this scene has no folder.`)
  const outside = new Error(`"${path}" is outside the scene's folder.`)
  const slashed = path.replaceAll('\\', '/')
  if (!isInside(folder, join(folder, slashed))) throw outside

  // A folder that comes from macOS may have its accents decomposed.
  const find = (spelling: string): Promise<string | undefined> =>
    realpath(join(folder, spelling)).catch(() => undefined)
  const real = (await find(slashed)) ?? (await find(slashed.normalize('NFD'))) ?? (await find(slashed.normalize('NFC')))
  if (real !== undefined && !isInside(await realpath(folder), real)) throw outside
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
