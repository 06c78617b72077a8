// The assets that anyone may read through the players' port. A scene's data files are not among them.
import { open } from 'node:fs/promises'
import type { ReadFileResponse } from '../../proto/generated/scenelink/renderer.js'
import { type Limits, limitMessage } from '../limits.js'
import { findAsset } from './assets.js'

export const MEDIA = /\.(glb|gltf|bin|png|jpe?g|gif|webp|ktx2|svg|mp3|ogg|wav|mp4|webm|ttf|otf)$/i
/** A file comes in pieces, so that a player who stops reading leaves the kernel holding only one. */
export const PIECE_BYTES = 256 * 1024

export async function findMedia(folder: string | undefined, path: string): Promise<string> {
  const real = MEDIA.test(path) ? await findAsset(folder, path) : ''
  if (MEDIA.test(real)) return real
  throw new Error('Players are served models, images, sound, video and fonts, and no other files.')
}

export async function readMedia(
  folder: string | undefined,
  path: string,
  offset: number,
  limits: Limits,
): Promise<ReadFileResponse> {
  const file = await open(await findMedia(folder, path)).catch((error: NodeJS.ErrnoException) => {
    // A system error names the file's place on this machine.
    throw error.code ? new Error(`The file cannot be read (${error.code}).`) : error
  })
  try {
    const { size } = await file.stat()
    if (size > limits.fileBytes)
      throw new Error(`The file has ${size} bytes, and ${limitMessage(limits, 'fileBytes')}.`)
    const length = Math.min(PIECE_BYTES, Math.max(0, size - offset))
    const { buffer, bytesRead } = await file.read(new Uint8Array(length), 0, length, offset)
    return { content: buffer.subarray(0, bytesRead), hasMore: bytesRead > 0 && offset + bytesRead < size }
  } finally {
    await file.close()
  }
}
