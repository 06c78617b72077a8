// The thread that parses models, sound and video, so that no file can hold up or exhaust the kernel's own.
import { parentPort } from 'node:worker_threads'
import { type FileDetail, FileSummary } from '../../../proto/generated/scenelink/file_summary.js'
import type { Limits } from '../../limits.js'

export interface SummaryRequest {
  folder: string
  path: string
  /** The file that `path` leads to. */
  real: string
  isModel: boolean
  detail: FileDetail
  limits: Limits
}

const LONGEST_ERROR = 300

async function summarize({ folder, path, real, isModel, detail, limits }: SummaryRequest): Promise<FileSummary> {
  if (isModel) return (await import('./model.js')).summarizeModel(folder, path, detail, limits)
  const { parseFile } = await import('music-metadata')
  const { format } = await parseFile(real, { duration: true, skipCovers: true })
  if (!format.container && !format.codec) throw new Error('It holds no sound or video.')
  return FileSummary.create({ isFound: true, seconds: format.duration })
}

/** A system error names the file's place on this machine, and a library's own slip means nothing to an author. */
function reasonOf(error: NodeJS.ErrnoException): string {
  if (error.syscall) return `It cannot be read (${error.code}).`
  const text = String(error.message).slice(0, LONGEST_ERROR).replace(/\.?$/, '.')
  return error.constructor === Error ? text : `It is damaged: ${text}`
}

parentPort?.on('message', async (request: SummaryRequest) => {
  const summary = await summarize(request).catch((error) =>
    FileSummary.create({ isFound: true, error: reasonOf(error) }),
  )
  const bytes = new Uint8Array(FileSummary.encode(summary).finish())
  parentPort?.postMessage(bytes, [bytes.buffer])
})
