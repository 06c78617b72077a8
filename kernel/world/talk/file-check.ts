import type { Limits } from '../../limits.js'
import { modelError } from '../../loading/summary/summaries.js'
import { Refused } from './requests.js'

const PICTURES = ['png', 'jpg', 'gif', 'webp']
/** Explorers and the play page take no larger. A small file can stand for gigabytes of pixels. */
const LONGEST_SIDE = 8192

/** The extension for a file, by its content. Throws unless it is a picture, or a whole model in one file. */
export async function extensionOf(content: Uint8Array, limits: Limits): Promise<string> {
  const [{ fileTypeFromBuffer }, { imageSize }] = await Promise.all([import('file-type'), import('image-size')])
  const { ext = '' } = (await fileTypeFromBuffer(content).catch(() => undefined)) ?? {}
  if (ext === 'glb') {
    const error = await modelError(content, limits)
    if (error) throw new Refused(`the model cannot be used. ${error.replace(/\.$/, '')}`)
    return ext
  }
  if (!PICTURES.includes(ext)) throw new Refused('it is no PNG, JPEG, GIF or WebP picture, and no GLB model')
  const { width, height } = await Promise.resolve(content)
    .then(imageSize)
    .catch(() => Promise.reject(new Refused('the picture is damaged')))
  if (Math.min(width, height) > 0 && Math.max(width, height) <= LONGEST_SIDE) return ext
  throw new Refused(`the picture has ${width} by ${height} pixels, and a side may have 1 to ${LONGEST_SIDE}`)
}
