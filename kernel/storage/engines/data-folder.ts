// What has to hold before a folder of data is opened: it is whole, of a known format, and not another kernel's.
import { execFile } from 'node:child_process'
import { existsSync, realpathSync } from 'node:fs'
import { link, mkdtemp, rm, stat, symlink } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { FORMAT, newerFormat, StorageError } from '../engine.js'
import { DATA_FILE, openDatabase } from './lmdb-records.js'

const CHECK = fileURLToPath(new URL('lmdb-check.js', import.meta.url))
const CHECK_MS = 120_000
/** An empty database. Each kernel that uses the folder reads it, and LMDB knows which of its readers are alive. */
const USERS_FILE = 'users.mdb'

/** The real paths of the folders that kernels of this process use, since LMDB tells readers apart by process. */
const usedHere = new Set<string>()

/** Reads the whole file, and rejects unless it is sound. Nothing in the folder changes. */
export async function checkFolder(folder: string): Promise<void> {
  const file = resolve(folder, DATA_FILE)
  // LMDB writes a lock file beside the path that it is given, so it is given a link.
  const scratch = await mkdtemp(join(tmpdir(), 'scenelink-check-'))
  try {
    await (process.platform === 'win32' ? link : symlink)(file, join(scratch, DATA_FILE))
    const checking = promisify(execFile)(process.execPath, [CHECK, join(scratch, DATA_FILE)], { timeout: CHECK_MS })
    const { stdout } = await checking.catch(({ stdout: reason }) => {
      const fix = 'Restore a backup into a new folder, with "scenelink data import".'
      throw new StorageError(`The data in ${folder} is damaged: ${reason.trim() || 'it cannot be read'}. ${fix}`)
    })
    if (Number(stdout) !== FORMAT) throw newerFormat(folder, stdout.trim())
  } finally {
    await rm(scratch, { recursive: true, force: true })
  }
}

/** LMDB takes a file of no bytes for a new one, as it is if its maker was killed at once. */
export async function hasData(folder: string): Promise<boolean> {
  const file = await stat(join(folder, DATA_FILE)).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return undefined
    throw new StorageError(`${folder} cannot hold data (${error.code}). Choose a folder that you may write to.`)
  })
  return (file?.size ?? 0) > 0
}

/** Joins the folder's users, and tells who else is one. A process that has died is none, however it ended. */
async function joinUsers(folder: string): Promise<{ others: string[]; leave(): Promise<void> }> {
  const users = await openDatabase(join(folder, USERS_FILE))
  // biome-ignore lint/correctness/useHookAtTopLevel: this is LMDB's method, and no React hook.
  const reading = users.useReadTransaction()
  users.readerCheck()
  const pids: string[] = users.readerList().match(/^ *\d+/gm) ?? []
  return {
    others: pids.map((pid) => pid.trim()).filter((pid) => Number(pid) !== process.pid),
    leave() {
      reading.done()
      return users.close()
    },
  }
}

/** Whether a kernel is using the folder, and so has checked it and may be writing to it. */
export async function isInUse(folder: string): Promise<boolean> {
  if (!existsSync(join(folder, USERS_FILE))) return false
  if (usedHere.has(realpathSync(folder))) return true
  const users = await openDatabase(join(folder, USERS_FILE), true)
  users.readerCheck()
  const isUsed = /^ *\d+/m.test(users.readerList())
  await users.close()
  return isUsed
}

export function inUse(folder: string, by = ''): StorageError {
  return new StorageError(
    `The data in ${folder} is in use by another kernel${by}. Stop that, or choose another folder with --data.`,
  )
}

/** Takes the folder for one kernel. Returns what gives it back. */
export async function takeFolder(folder: string): Promise<() => Promise<void>> {
  const real = realpathSync(folder)
  if (usedHere.has(real)) throw inUse(folder)
  usedHere.add(real)
  try {
    const { others, leave } = await joinUsers(folder)
    if (others.length === 0) return () => leave().finally(() => usedHere.delete(real))
    await leave()
    throw inUse(folder, ` (process ${others[0]})`)
  } catch (error) {
    usedHere.delete(real)
    throw error
  }
}
