// A program of its own, because LMDB trusts its file and crashes the process that reads a damaged one. It reads every
// record of the file that it is given, leaves a copy beside it, and prints the file's format.
// Usage: node lmdb-check.js FILE
import { FORMAT } from '../engine.js'
import { FORMAT_KEY, openDatabase, unseal } from './lmdb-records.js'

try {
  const database = await openDatabase(process.argv[2] as string, true)
  const sealed = database.get(FORMAT_KEY)
  // A kernel that was killed before its first commit leaves a file without records.
  const format = sealed ? Number(unseal(FORMAT_KEY, sealed)) : FORMAT
  let count = 0
  if (format === FORMAT) for (const { key, value } of database.getRange()) count += Number(!!unseal(key, value))
  const { entryCount } = database.getStats() as { entryCount: number }
  if (format === FORMAT && (count !== entryCount || (!sealed && count > 0))) throw new Error('records are missing')
  // Only a compacting copy reads the list of free pages, which the next write relies on.
  await database.backup(`${process.argv[2]}.copy`, true)
  console.log(format)
} catch (error) {
  console.log((error as Error).message)
  process.exitCode = 1
}
