// The files that players have given a scene. Each is records named by its path and a number, and is whole if it has
// the hash in its name. So a write that an engine leaves half done is no file.
import { createHash } from 'node:crypto'
import { AREA } from './engine.js'
import type { Transaction } from './transaction.js'

/** Every engine takes a record of this size. */
const PIECE_BYTES = 512 * 1024

const placeOf = (path: string, piece: number): { area: string; key: string } => ({
  area: AREA.files,
  key: `${path}/${piece}`,
})

const hashOf = (content: Uint8Array): string => createHash('sha256').update(content).digest('hex')

export const pathOfFile = (content: Uint8Array, extension: string): string => `uploads/${hashOf(content)}.${extension}`
export const isContentOf = (path: string, content: Uint8Array): boolean => path.startsWith(pathOfFile(content, ''))

/** Throws past a quota, and has then changed nothing. */
export async function writeFile(transaction: Transaction, path: string, content: Uint8Array): Promise<void> {
  try {
    for (let at = 0; at < content.length; at += PIECE_BYTES)
      await transaction.set(placeOf(path, at / PIECE_BYTES), content.subarray(at, at + PIECE_BYTES))
  } catch (error) {
    await deleteFile(transaction, path)
    throw error
  }
}

export async function readFile(transaction: Transaction, path: string): Promise<Uint8Array | undefined> {
  const pieces: Uint8Array[] = []
  for (let piece = await transaction.get(placeOf(path, 0)); piece; ) {
    pieces.push(piece)
    piece = await transaction.get(placeOf(path, pieces.length))
  }
  const content = Buffer.concat(pieces)
  return pieces.length > 0 && isContentOf(path, content) ? content : undefined
}

export async function deleteFile(transaction: Transaction, path: string): Promise<void> {
  for (const key of await transaction.keys(AREA.files))
    if (key.startsWith(`${path}/`)) await transaction.set({ area: AREA.files, key }, undefined)
}

export async function listFiles(transaction: Transaction): Promise<string[]> {
  return (await transaction.keys(AREA.files)).flatMap((key) => (key.endsWith('/0') ? key.slice(0, -2) : []))
}
