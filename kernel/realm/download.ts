import type { IncomingMessage } from 'node:http'
import parseRange from 'range-parser'
import type { Page } from '../../platform/http/pages.js'
import type { Content } from './content.js'

const UNSATISFIABLE = -1
/** Under any other type, a browser would run the scripts in a scene's SVG file as this site's. */
const TYPE = 'application/octet-stream'

/** Content, or the one range of it that a video player asks for. */
export function downloadOf(content: Content, { headers: asked }: IncomingMessage): Page {
  const { hash, size } = content
  if (content.isMutable) return { type: TYPE, headers: { 'content-length': size }, body: content.read(0, size) }
  const headers = {
    etag: `"${hash}"`,
    'cache-control': 'public, max-age=31536000, immutable',
    'accept-ranges': 'bytes',
  }
  if (asked['if-none-match']?.includes(headers.etag)) return { status: 304, type: TYPE, headers, body: '' }

  const ranges = parseRange(size, asked.range ?? '', { combine: true })
  if (ranges === UNSATISFIABLE)
    return { status: 416, headers: { 'content-range': `bytes */${size}` }, body: `The file has ${size} bytes.\n` }
  const range = typeof ranges === 'object' && ranges.type === 'bytes' && ranges.length === 1 ? ranges[0] : undefined
  if (!range) return { type: TYPE, headers: { ...headers, 'content-length': size }, body: content.read(0, size) }
  const { start, end: last } = range
  const part = { 'content-length': last + 1 - start, 'content-range': `bytes ${start}-${last}/${size}` }
  return { status: 206, type: TYPE, headers: { ...headers, ...part }, body: content.read(start, last + 1) }
}
