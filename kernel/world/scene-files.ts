import { LRUCache } from 'lru-cache'
import type { ReadFileResponse } from '../../proto/generated/scenelink/renderer.js'
import { UPLOAD_PATH } from '../../scenes/contract/talk.js'
import type { Limits } from '../limits.js'
import { findAsset, readAsset } from '../loading/assets.js'
import { findMedia, PIECE_BYTES, readMedia } from '../loading/media.js'
import { deleteFile, readFile, writeFile } from '../storage/files.js'
import type { DataAccess } from '../storage/storage.js'

/** A player reads a file piece by piece, and others read it at about the same time. */
const CACHED_BYTES = 16 * 1024 * 1024

/** The files that renderers and players can read of one scene: those of its folder, and those that were uploaded. */
export class SceneFiles {
  private cache: LRUCache<string, Uint8Array> | undefined

  constructor(
    private readonly folder: string | undefined,
    private readonly data: DataAccess | undefined,
    private readonly limits: Limits,
  ) {}

  /** Absent for a path of another form, or for a file that is not stored. */
  async uploaded(path: string): Promise<Uint8Array | undefined> {
    if (!UPLOAD_PATH.test(path)) return undefined
    this.cache ??= new LRUCache({ maxSize: CACHED_BYTES, sizeCalculation: ({ length }) => length })
    const content = this.cache.get(path) ?? (await this.data?.run((transaction) => readFile(transaction, path)))
    if (content) this.cache.set(path, content)
    return content
  }

  async store(path: string, content: Uint8Array): Promise<void> {
    await this.data?.run((transaction) => writeFile(transaction, path, content))
  }

  async remove(path: string): Promise<void> {
    await this.data?.run((transaction) => deleteFile(transaction, path))
    this.cache?.delete(path)
  }

  async readAsset(path: string): Promise<Uint8Array> {
    return (await this.uploaded(path)) ?? readAsset(this.folder, path, this.limits)
  }

  async readMedia(path: string, offset: number): Promise<ReadFileResponse> {
    const content = await this.uploaded(path)
    if (!content) return readMedia(this.folder, path, offset, this.limits)
    return { content: content.subarray(offset, offset + PIECE_BYTES), hasMore: offset + PIECE_BYTES < content.length }
  }

  /** Whether each path is an asset, or with `forPlayers` one that players are served. */
  async find(paths: readonly string[], forPlayers: boolean): Promise<boolean[]> {
    const findOne = async (path: string): Promise<unknown> =>
      (await this.uploaded(path)) ?? (forPlayers ? findMedia : findAsset)(this.folder, path)
    return (await Promise.allSettled(paths.map(findOne))).map(({ status }) => status === 'fulfilled')
  }
}
