// The thread that parses models, sound and video, so that no file can hold up or exhaust the kernel's own.
import { parentPort } from 'node:worker_threads'
import { type FileDetail, FileSummary } from '../../../proto/generated/scenelink/file_summary.js'
import type { Limits } from '../../limits.js'
import type { ModelSource } from './gltf.js'

/** `clip` is the real path of a sound or a video. */
export type SummaryRequest = { limits: Limits } & ({ model: ModelSource; detail: FileDetail } | { clip: string })

const LONGEST_ERROR = 300

async function summarize(request: SummaryRequest): Promise<FileSummary> {
  if ('model' in request)
    return (await import('./model.js')).summarizeModel(request.model, request.detail, request.limits)
  const { parseFile } = await import('music-metadata')
  const { format } = await parseFile(request.clip, { duration: true, skipCovers: true })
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
