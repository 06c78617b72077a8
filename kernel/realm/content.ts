// What the realm serves by hash: the files of scenes, and what it makes itself.
import { createHash, type Hash } from 'node:crypto'
import { createReadStream, type Stats } from 'node:fs'
import { open, stat } from 'node:fs/promises'
import { CID } from 'multiformats/cid'
import * as raw from 'multiformats/codecs/raw'
import * as Digest from 'multiformats/hashes/digest'
import { sha256 } from 'multiformats/hashes/sha2'

export interface Content {
  readonly hash: string
  readonly size: number
  /** The file, if it is one. */
  readonly path?: string
  /** Whether other bytes may later have the same `hash`, which is then only a name. */
  readonly isMutable?: boolean
  /** False once the bytes are no longer those that were hashed. */
  isIntact(): Promise<boolean>
  /** From `start` to before `end`. It throws in place of a piece that may not be what was hashed. */
  read(start: number, end: number): AsyncIterable<Uint8Array>
}

const PIECE_BYTES = 64 * 1024

const cidOf = (hash: Hash): string => CID.createV1(raw.code, Digest.create(sha256.code, hash.digest())).toString()
/** Any write changes `ctimeMs`, also one that puts the time of modification back. */
const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => [ino, size, mtimeMs, ctimeMs].join()

export const hashOfBytes = (bytes: Uint8Array | string): string => cidOf(createHash('sha256').update(bytes))

export async function hashOfFile(path: string): Promise<string> {
  const hash = createHash('sha256')
  for await (const piece of createReadStream(path)) hash.update(piece)
  return cidOf(hash)
}

export function contentOfBytes(bytes: Uint8Array, hash = hashOfBytes(bytes)): Content {
  return {
    hash,
    size: bytes.length,
    isIntact: async () => true,
    async *read(start, end) {
      yield bytes.subarray(start, end)
    },
  }
}

export async function contentOfFile(path: string): Promise<Content> {
  // Taken first, so that a write during the hashing counts as a change.
  const before = await stat(path)
  const isSame = (now: Stats): boolean => stampOf(now) === stampOf(before)
  return {
    hash: await hashOfFile(path),
    size: before.size,
    path,
    isIntact: () => stat(path).then(isSame, () => false),
    async *read(start, end) {
      const file = await open(path)
      try {
        for (let at = start; at < end; ) {
          const { buffer, bytesRead } = await file.read(Buffer.alloc(Math.min(PIECE_BYTES, end - at)), { position: at })
          if (bytesRead === 0 || !isSame(await file.stat())) throw new Error('The file has changed.')
          at += bytesRead
          yield buffer.subarray(0, bytesRead)
        }
      } finally {
        await file.close()
      }
    },
  }
}
