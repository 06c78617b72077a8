/** Explorers scale larger textures down too. */
const LONGEST_SIDE = 2048
const MOST_PIXELS = 8192 * 8192

/** Decodes an image for a texture. Its size is read first, since a small file can stand for gigabytes of pixels. */
export async function decodeImage(bytes: Uint8Array): Promise<ImageBitmap> {
  const blob = new Blob([bytes as Uint8Array<ArrayBuffer>])
  const image = new Image()
  await new Promise((resolve, reject) => {
    image.onload = resolve
    image.onerror = () => reject(new Error('It is damaged, or is no PNG, JPEG, WebP or GIF.'))
    image.src = URL.createObjectURL(blob)
  }).finally(() => URL.revokeObjectURL(image.src))

  const { naturalWidth: width, naturalHeight: height } = image
  if (width * height > MOST_PIXELS)
    throw new Error(`It has ${width} by ${height} pixels, and the most is 8192 by 8192.`)
  return createImageBitmap(blob, {
    resizeWidth: Math.min(width, LONGEST_SIDE),
    resizeHeight: Math.min(height, LONGEST_SIDE),
    resizeQuality: 'medium',
    premultiplyAlpha: 'none',
    colorSpaceConversion: 'none',
  })
}
