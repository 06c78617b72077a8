// How records lie in the LMDB file. This is format 1: docs/storage-format.md describes it.
import { crc32 } from 'node:zlib'
import type { RootDatabase } from 'lmdb'
import { keyToBytes, type Place } from '../engine.js'

export type Database = RootDatabase<Buffer, Buffer>

export const DATA_FILE = 'data.mdb'
/** The one key that belongs to no scene. No scene's name has a control character. */
export const FORMAT_KEY = Buffer.from('\x01format')

const CHECKSUM_BYTES = 4

export async function openDatabase(path: string, readOnly = false): Promise<Database> {
  // Imported late, so that a kernel which stores nothing loads no native module.
  const { open } = await import('lmdb')
  return open({
    path,
    noSubdir: true,
    readOnly,
    encoding: 'binary',
    keyEncoding: 'binary',
    // Without overlapping syncs, a commit resolves only when it is on the disk.
    overlappingSync: false,
    // The library's own batch has a promise that nobody can catch, so a full disk would end the process.
    eventTurnBatching: false,
  })
}

/** The start of the keys of a scene, or of one of its areas. A scene's own prefix is the key of its head. */
export function prefixOf(...names: string[]): Buffer {
  return Buffer.from(names.map((name) => `${name}\0`).join(''))
}

export function rangeOf(prefix: Buffer): { start: Buffer; end: Buffer } {
  return { start: prefix, end: Buffer.concat([prefix.subarray(0, -1), Buffer.of(1)]) }
}

export function keyOf(scene: string, { area, key }: Place): Buffer {
  return Buffer.concat([prefixOf(scene, area), keyToBytes(key)])
}

/** LMDB has no checksums, so each value starts with one over its key and itself. */
export function seal(key: Buffer, value: Uint8Array): Buffer {
  const sealed = Buffer.concat([Buffer.alloc(CHECKSUM_BYTES), value])
  sealed.writeUint32LE(crc32(value, crc32(key)))
  return sealed
}

export function unseal(key: Buffer, sealed: Buffer): Buffer {
  const value = sealed.subarray(CHECKSUM_BYTES)
  if (sealed.length < CHECKSUM_BYTES || sealed.readUint32LE() !== crc32(value, crc32(key)))
    throw new Error('a record does not match its checksum')
  return value
}
