import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { LRUCache } from 'lru-cache'
import { limitFunction } from 'p-limit'
import { FileDetail, FileSummary } from '../../../proto/generated/scenelink/file_summary.js'
import { type Limits, limitMessage } from '../../limits.js'
import { findAsset } from '../assets.js'
import type { SummaryRequest } from './worker.js'

const MODEL = /\.(glb|gltf)$/i
const SOUND_OR_VIDEO = /\.(mp3|ogg|oga|opus|wav|aac|m4a|flac|mp4|m4v|mov|webm|ogv)$/i
const HEAP_MB = 1024
/** The thread ends when it has had no file for this long. */
const IDLE_MS = 5000
/** The outlines kept for one scene, by their encoded size. */
const KEPT_BYTES = 4 * 1024 * 1024

let worker: Worker | undefined
let idle: NodeJS.Timeout | undefined

function endWorker(): void {
  void worker?.terminate()
  worker = undefined
}

const failure = (error: string, isFound: boolean): Uint8Array =>
  FileSummary.encode(FileSummary.create({ isFound, error })).finish()

/** One thread serves the whole process, a file at a time. It starts with the first file. */
const parse = limitFunction(
  async (request: SummaryRequest): Promise<Uint8Array> => {
    clearTimeout(idle)
    const options = { execArgv: [], resourceLimits: { maxOldGenerationSizeMb: HEAP_MB } }
    worker ??= new Worker(new URL('worker.js', import.meta.url), options).on('error', endWorker)
    const signal = AbortSignal.timeout(request.limits.assetMs)
    try {
      worker.ref()
      worker.postMessage(request)
      return (await once(worker, 'message', { signal }))[0]
    } catch (error) {
      worker?.off('error', endWorker).on('error', () => {})
      endWorker()
      const why = signal.aborted ? limitMessage(request.limits, 'assetMs') : (error as Error).message
      return failure(`Reading it was given up: ${why}.`, true)
    } finally {
      worker?.unref()
      idle = setTimeout(endWorker, IDLE_MS).unref()
    }
  },
  { concurrency: 1 },
)

/** Why an uploaded model cannot be used. Empty if it can. */
export async function modelError(content: Uint8Array, limits: Limits): Promise<string> {
  return FileSummary.decode(await parse({ model: { content }, detail: FileDetail.FILE_OUTLINE, limits })).error
}

/** The summaries of one scene's assets, from one load until it stops or reloads. */
export class Summaries {
  private outlines: LRUCache<string, FileSummary> | undefined
  private isFetching = false

  constructor(
    private readonly folder: string | undefined,
    private readonly limits: Limits,
    private readonly uploaded: (path: string) => Promise<Uint8Array | undefined>,
  ) {}

  /** An encoded `FileSummary`. What is wrong with a file is in there, and is not thrown. */
  async read(path: string, detail: FileDetail): Promise<Uint8Array> {
    const isOutline = detail === FileDetail.FILE_OUTLINE
    const known = isOutline && this.outlines?.get(path)
    if (known && !known.error) return FileSummary.encode(known).finish()
    const bytes = await this.summarize(path, detail)
    this.outlines ??= new LRUCache({ maxSize: KEPT_BYTES })
    if (isOutline) this.outlines.set(path, FileSummary.decode(bytes), { size: bytes.length + path.length })
    return bytes
  }

  /** A file's outline if it has been read. Otherwise it is read for a later call. */
  outlineOf(path: string): FileSummary | undefined {
    const known = this.outlines?.get(path)
    if (known || this.isFetching) return known
    this.isFetching = true
    void this.read(path, FileDetail.FILE_OUTLINE).finally(() => {
      this.isFetching = false
    })
    return undefined
  }

  private async summarize(path: string, detail: FileDetail): Promise<Uint8Array> {
    const { folder = '', limits } = this
    const find = async (): Promise<Uint8Array | string> => (await this.uploaded(path)) ?? findAsset(this.folder, path)
    const found = await find().catch((error: Error) => error)
    if (found instanceof Error) return failure(found.message, false)
    if (MODEL.test(path))
      return parse({ model: typeof found === 'string' ? { folder, path } : { content: found }, detail, limits })
    if (typeof found === 'string' && SOUND_OR_VIDEO.test(path)) return parse({ clip: found, limits })
    return FileSummary.encode(FileSummary.create({ isFound: true })).finish()
  }
}
