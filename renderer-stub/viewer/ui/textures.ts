import type { PBUiBackground } from '@dcl/ecs/dist-cjs/index.js'
import { LRUCache } from 'lru-cache'
import type { Style } from './css.js'

/** The values of `BackgroundTextureMode`. */
const NINE_SLICES = 0
const CENTRE = 1
const STRETCH = 2
const THIRDS = { top: 1 / 3, right: 1 / 3, bottom: 1 / 3, left: 1 / 3 }
/** The corners of a whole texture, clockwise from the bottom left. */
const WHOLE = [0, 0, 0, 1, 1, 1, 1, 0]
const LONGEST_SIDE = 4096
const MOST_FILES = 64
const MOST_PICTURES = 256

interface Picture {
  readonly src: string
  readonly tint: readonly number[]
  readonly uvs: readonly number[]
}

/** The part of an image between its `uvs`, times its tint. It is a `data:` address, since the page may load no other. */
function paint(image: ImageBitmap, { tint, uvs }: Picture): string {
  const cornerAt = (index: number): DOMPoint =>
    new DOMPoint((uvs[2 * index] ?? 0) * image.width, (1 - (uvs[2 * index + 1] ?? 0)) * image.height)
  const [bottomLeft, { x, y }, topRight] = [cornerAt(0), cornerAt(1), cornerAt(2)]
  const sideTo = (corner: DOMPoint): number =>
    Math.min(LONGEST_SIDE, Math.round(Math.hypot(corner.x - x, corner.y - y))) || 1
  const [width, height] = [sideTo(topRight), sideTo(bottomLeft)]
  const across = [(topRight.x - x) / width, (topRight.y - y) / width]
  const down = [(bottomLeft.x - x) / height, (bottomLeft.y - y) / height]

  const canvas = Object.assign(document.createElement('canvas'), { width, height })
  const pen = canvas.getContext('2d', { willReadFrequently: true }) as CanvasRenderingContext2D
  pen.setTransform(new DOMMatrix([...across, ...down, x, y]).inverse())
  pen.drawImage(image, 0, 0)
  if (tint.some((share) => share !== 1)) {
    const pixels = pen.getImageData(0, 0, width, height)
    pixels.data.set(pixels.data.map((value, at) => value * (tint[at % 4] ?? 1)))
    pen.putImageData(pixels, 0, 0)
  }
  return canvas.toDataURL()
}

/** The images of one scene's `UiBackground`s, each read from the kernel once. */
export class Textures {
  private readonly files: LRUCache<string, Promise<ImageBitmap>>
  private readonly pictures = new LRUCache<string, Promise<string>>({ max: MOST_PICTURES })

  constructor(readFile: (path: string) => Promise<Uint8Array>) {
    const decode = async (src: string): Promise<ImageBitmap> => {
      if (/^(https?:)?\/\//i.test(src)) throw new Error('This page loads nothing from other sites.')
      return createImageBitmap(new Blob([(await readFile(src)) as Uint8Array<ArrayBuffer>]))
    }
    this.files = new LRUCache({ max: MOST_FILES, memoMethod: decode })
  }

  /** The style of the layer that shows a background's texture. Rejects if the texture cannot be shown. */
  async styleOf({ texture, color, textureMode, textureSlices = THIRDS, uvs }: PBUiBackground): Promise<Style> {
    if (texture?.tex?.$case !== 'texture') throw new Error('This page has no avatar or video textures.')
    const mode: number = textureMode
    const { r = 1, g = 1, b = 1, a: opacity = 1 } = color ?? {}
    const corners = mode === STRETCH && uvs.length === WHOLE.length ? uvs : WHOLE
    const image = `url(${await this.addressOf({ src: texture.tex.texture.src, tint: [r, g, b], uvs: corners })})`
    if (mode !== NINE_SLICES)
      return { opacity, background: `${image} center / ${mode === CENTRE ? 'auto' : '100% 100%'} no-repeat` }
    const { top, right, bottom, left } = textureSlices
    const slices = [top, right, bottom, left].map((share) => `${share * 100}%`).join(' ')
    return { opacity, borderImage: `${image} ${slices} fill / auto` }
  }

  private addressOf(picture: Picture): Promise<string> {
    const key = JSON.stringify(picture)
    const address = this.pictures.get(key) ?? this.files.memo(picture.src).then((image) => paint(image, picture))
    this.pictures.set(key, address)
    return address
  }
}
