// Compiled scenes on the disk, one file each. An entry names all that its result depends on, and is used only while
// all of that has the same content. It is written under another name and then renamed, so kernels can share the folder.
import { createHash, randomUUID } from 'node:crypto'
import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs'
import { mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { homedir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { deserialize, serialize } from 'node:v8'
import { crc32 } from 'node:zlib'
import { parse } from 'jsonc-parser'
import { decodeText } from './text.js'

/** Past this, the entries go that were used longest ago. */
const MOST_BYTES = 512 * 1024 * 1024
/** The size of the folder is checked at the first write of a process, and after each this many. */
const WRITES_PER_CHECK = 50
/** A file system stamps a change with a clock that may be this far behind. */
const STAMP_LAG_MS = 20
const CHECKSUM_BYTES = 4
/** These decide, in a file's folder or above it, how its imports are found and how it is compiled. */
const SETTINGS = ['package.json', 'tsconfig.json', 'jsconfig.json', 'node_modules/.package-lock.json']
const IMPORTABLE = /\.([cm]?[jt]sx?|json)$/i

interface Entry<T> {
  /** The hash of each file, and of each folder's listing, which has a slash behind its path. Empty for what is absent. */
  digests: [path: string, digest: string][]
  value: T
}

let writes = 0

const hashOf = (content: string | Uint8Array): string => createHash('sha256').update(content).digest('base64url')

function cacheFolder(): string {
  const { SCENELINK_CACHE, XDG_CACHE_HOME } = process.env
  return SCENELINK_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'scenelink')
}

/** A new file can take an import from another, as `a.tsx` does from `a.ts`, and so can a link that is moved. */
function listingOf(folder: string): string {
  const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !name.startsWith('.'))
  const lines = entries.flatMap((it) => {
    if (it.isSymbolicLink()) return `${it.name}>${readlinkSync(join(folder, it.name))}`
    return IMPORTABLE.test(it.name) ? it.name : []
  })
  return lines.sort().join('\n')
}

function digestOf(path: string): string {
  try {
    return hashOf(path.endsWith('/') ? listingOf(path) : readFileSync(path))
  } catch {
    return ''
  }
}

/** The files that a `tsconfig.json` extends. */
function basesOf(file: string): string[] {
  if (!/config[^\\/]*\.json$/.test(file) || !statSync(file, { throwIfNoEntry: false })) return []
  const { resolve } = createRequire(file)
  return [parse(decodeText(readFileSync(file)))?.extends ?? []].flat().flatMap((base: string) =>
    [base, `${base}/tsconfig.json`].flatMap((name) => {
      try {
        return resolve(name)
      } catch {
        return []
      }
    }),
  )
}

function dependenciesOf(files: readonly string[]): Set<string> {
  const folders = new Set(files.map(dirname))
  const listed = [...folders, ...files.filter((it) => /^index\./.test(basename(it))).map((it) => dirname(dirname(it)))]
  for (const folder of folders) folders.add(dirname(folder))
  const settings = new Set([...folders].flatMap((folder) => SETTINGS.map((name) => join(folder, name))))
  for (const file of settings) for (const base of basesOf(file)) settings.add(base)
  return new Set([...files, ...settings, ...listed.map((folder) => `${folder}/`)])
}

/** An entry that is missing, damaged or out of date reads as absent. */
export async function readCached<T>(key: string): Promise<T | undefined> {
  const file = join(cacheFolder(), `${hashOf(key)}.scene`)
  const bytes = await readFile(file).catch(() => undefined)
  if (!bytes || bytes.length <= CHECKSUM_BYTES) return undefined
  const body = bytes.subarray(CHECKSUM_BYTES)
  if (crc32(body) !== bytes.readUInt32LE()) return undefined
  const { digests, value }: Entry<T> = deserialize(body)
  if (digests.some(([path, digest]) => digestOf(path) !== digest)) return undefined
  await utimes(file, new Date(), new Date()).catch(() => {})
  return value
}

/** Stores what was made of `files` since `startedAt`, unless one of them may have changed while it was being read. */
export async function writeCached(key: string, value: unknown, files: string[], startedAt: number): Promise<void> {
  const digests = [...dependenciesOf(files)].map((path): [string, string] => [path, digestOf(path)])
  const changedAt = (path: string): number => statSync(path).ctimeMs + STAMP_LAG_MS
  if (digests.some(([path, digest]) => digest && !path.endsWith('/') && changedAt(path) > startedAt)) return

  const folder = cacheFolder()
  const body = serialize({ digests, value })
  const checksum = Buffer.alloc(CHECKSUM_BYTES)
  checksum.writeUInt32LE(crc32(body))
  const unfinished = join(folder, `${randomUUID()}.scene`)
  await mkdir(folder, { recursive: true, mode: 0o700 })
  await writeFile(unfinished, [checksum, body], { mode: 0o600 })
  await rename(unfinished, join(folder, `${hashOf(key)}.scene`))
  if (writes++ % WRITES_PER_CHECK === 0) await prune(folder)
}

async function prune(folder: string): Promise<void> {
  const paths = (await readdir(folder)).filter((name) => name.endsWith('.scene')).map((name) => join(folder, name))
  // Another kernel may remove an entry meanwhile.
  const found = await Promise.all(
    paths.map((path) =>
      stat(path).then(
        (it) => ({ path, ...it }),
        () => [],
      ),
    ),
  )
  let bytes = 0
  for (const { path, size } of found.flat().sort((a, b) => b.mtimeMs - a.mtimeMs)) {
    bytes += size
    if (bytes > MOST_BYTES) await rm(path, { force: true })
  }
}
