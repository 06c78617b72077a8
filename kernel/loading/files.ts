import { isUtf8 } from 'node:buffer'
import { readFile, realpath, stat } from 'node:fs/promises'
import { isAbsolute, join, relative, sep } from 'node:path'
import { type Limits, limitMessage } from '../limits.js'

export class MissingFile extends Error {}

export function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path)
  return route !== '..' && !route.startsWith(`..${sep}`) && !isAbsolute(route)
}

/** The real path of a file in a scene's folder. Neither `..` nor a link leads out of it. Backslashes count as slashes. */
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

export async function readInScene(folder: string | undefined, path: string, limits: Limits): Promise<Uint8Array> {
  const real = await findInScene(folder, path)
  const { size } = await stat(real)
  if (size > limits.fileBytes) throw new Error(`"${path}" has ${size} bytes, and ${limitMessage(limits, 'fileBytes')}.`)
  return readFile(real).catch((error) => {
    throw new Error(`"${path}" cannot be read (${error.code}).`)
  })
}

/** Text as editors save it: UTF-8 or UTF-16, with or without a byte order mark, or else Windows-1252. */
export function decodeText(bytes: Uint8Array): string {
  const [first, second] = bytes
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0))
    return new TextDecoder('utf-16le').decode(bytes)
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0))
    return new TextDecoder('utf-16be').decode(bytes)
  return new TextDecoder(isUtf8(bytes) ? 'utf-8' : 'windows-1252').decode(bytes)
}
