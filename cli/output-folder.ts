// Writes generated files among those of a user. A record of their hashes tells which are still as they were written.
import { copyFile, lstat, mkdir, readFile, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import * as z from 'zod'
import { isInside } from '../kernel/loading/files.js'
import { hashOfBytes, hashOfFile } from '../kernel/realm/content.js'
import { tryParseJson } from '../pulse/protocol/parsing.js'

export type OutputFile = { text: string } | { copyOf: string }

const RECORD = '.scenelink-export.json'
const HASHES = z.record(z.string(), z.string())
const NOT_A_FILE = 'a link or a folder'
const NAMED_CONFLICTS = 5

/** Changes nothing if a file in the way is the user's. One that they edited stays, while there is nothing new for it. */
export async function writeOutput(folder: string, files: ReadonlyMap<string, OutputFile>): Promise<void> {
  try {
    await update(folder, files)
  } catch (error) {
    const { code, path = folder } = error as NodeJS.ErrnoException
    throw code ? new Error(`The export failed at ${path} (${code}).`) : error
  }
}

async function update(folder: string, files: ReadonlyMap<string, OutputFile>): Promise<void> {
  const former = await readRecord(folder)
  const hashes = new Map<string, string>()
  const due: [string, OutputFile][] = []
  const conflicts: string[] = []
  for (const [path, file] of files) {
    const hash = 'text' in file ? hashOfBytes(file.text) : await hashOfFile(file.copyOf)
    const present = await hashAt(join(folder, path))
    hashes.set(path, hash)
    if (present === hash) continue
    if (present === undefined || present === former.get(path)) due.push([join(folder, path), file])
    else if (former.get(path) !== hash) conflicts.push(path)
  }
  if (conflicts.length > 0) {
    const names =
      conflicts.slice(0, NAMED_CONFLICTS).join(', ') + (conflicts.length > NAMED_CONFLICTS ? ' and more' : '')
    throw new Error(`${folder} has its own ${names}. Nothing was written. Move them away, or give another folder.`)
  }

  for (const [path, hash] of former) {
    const file = join(folder, path)
    if (!files.has(path) && isInside(folder, file) && (await hashAt(file)) === hash) await rm(file)
  }
  for (const [path, file] of due) {
    await mkdir(dirname(path), { recursive: true })
    // The copy of a read-only file is read-only too.
    await rm(path, { force: true })
    await ('text' in file ? writeFile(path, file.text) : copyFile(file.copyOf, path))
  }
  await writeFile(join(folder, RECORD), `${JSON.stringify(Object.fromEntries(hashes), null, 2)}\n`)
}

async function readRecord(folder: string): Promise<Map<string, string>> {
  const path = join(folder, RECORD)
  if ((await hashAt(path)) === undefined) return new Map()
  const record = tryParseJson(await readFile(path, 'utf8'), HASHES)
  if (!record) throw new Error(`${path} is no record of an export. Remove it, or give another folder.`)
  return new Map(Object.entries(record))
}

async function hashAt(path: string): Promise<string | undefined> {
  const stats = await lstat(path).catch((error) => (error.code === 'ENOENT' ? undefined : Promise.reject(error)))
  return stats && (stats.isFile() ? hashOfFile(path) : NOT_A_FILE)
}
