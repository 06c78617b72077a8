// The files of a scene that a renderer may read: what the SDK would deploy, less the scene's code.
import { realpath } from 'node:fs/promises'
import { join, relative, sep } from 'node:path'
import ignore from 'ignore'
import { parse } from 'jsonc-parser'
import { type Limits, limitsWith } from '../limits.js'
import { findInScene, isInside, readInScene, unlessMissing } from './files.js'
import { decodeSettings, decodeText } from './text.js'

/** The SDK leaves these out of every deployment, whatever `.dclignore` says. */
const NEVER_DEPLOYED = [
  ['.*', 'node_modules', 'dist', 'export', 'thumbnails', 'dclcontext', 'Dockerfile', 'build.json', 'tslint.json'],
  ['package.json', 'package-lock.json', 'yarn-lock.json', '*.md', '*.blend', '*.fbx', '*.zip', '*.rar'],
].flat()
const SOURCE = ['*.[jt]s', '*.[jt]sx', '*.[cm][jt]s', '*.map', '*.tsbuildinfo', 'tsconfig*.json', '*~', '*.bak']
const LOCK_FILES = ['*.lock', '*.lockb', 'pnpm-lock.yaml', 'npm-shrinkwrap.json']
/** These bound a request's work: matching a pattern takes the path's depth to the power of its count of `**`. */
const DCLIGNORE_BYTES = 64 * 1024
const DEEPEST = 32

/** `main` is a real path. */
type Rules = { main: string | undefined; ignored: ignore.Ignore }
/** The reads under way, by folder, so that the paths of one FindFiles share one. */
const reading = new Map<string, Promise<Rules>>()

export async function readAssetRules(folder: string, warn: (text: string) => void = () => {}): Promise<Rules> {
  const { main } = parse(decodeText(await readInScene(folder, 'scene.json', limitsWith()))) ?? {}
  if (typeof main !== 'string') throw new Error('scene.json names no "main". Correct it.')
  const listed = await unlessMissing(readInScene(folder, '.dclignore', limitsWith()))
  if (listed && listed.length > DCLIGNORE_BYTES) throw new Error(`.dclignore is over ${DCLIGNORE_BYTES} bytes.`)
  const text = listed ? decodeSettings(listed, join(folder, '.dclignore'), warn) : ''
  const lines = text.normalize().split(/\r\n?|\n/)
  const slow = lines.findIndex((line) => line.split('**/').length > 3)
  if (slow >= 0) throw new Error(`.dclignore, line ${slow + 1}: a pattern may have "**/" twice at most.`)
  const ignored = ignore().add([...lines, ...NEVER_DEPLOYED, ...SOURCE, ...LOCK_FILES])
  return { main: await unlessMissing(findInScene(folder, main.trim())), ignored }
}

/** The real path of an asset. The path that was asked for and the file that it leads to must both be allowed. */
export async function findAsset(folder: string | undefined, path: string): Promise<string> {
  if (folder === undefined) return findInScene(folder, path)
  const rules = reading.get(folder) ?? readAssetRules(folder).finally(() => reading.delete(folder))
  reading.set(folder, rules)
  const { main, ignored } = await rules
  const isIgnored = (root: string, file: string): boolean => {
    const route = relative(root, file).normalize().split(sep)
    return route[0] !== '' && isInside(root, file) && (route.length > DEEPEST || ignored.ignores(route.join('/')))
  }
  // The spelling is checked first, so that the error does not tell whether a hidden file exists.
  const real = isIgnored(folder, join(folder, path.replaceAll('\\', '/'))) ? undefined : await findInScene(folder, path)
  if (real && real !== main && !isIgnored(await realpath(folder), real)) return real
  throw new Error(
    `"${path}" is not served: it is hidden, is source, or is left out by .dclignore or the SDK's defaults.`,
  )
}

export function readAsset(folder: string | undefined, path: string, limits: Limits): Promise<Uint8Array> {
  return readInScene(folder, path, limits, findAsset)
}
