import pLimit from 'p-limit'
import { Texture } from 'three'
import { SHARED_SCREEN } from '../../../scenes/contract/talk.js'
import { ADDRESS, disposeModel, loadModel, type ModelAsset, type ModelSource } from './gltf.js'
import { decodeImage } from './images.js'
import { Screen } from './screen.js'

/** An asset is `undefined` while it loads, and `null` if it cannot be used. */
export type Loading<T> = T | null | undefined

export interface AssetsContext {
  readFile(path: string): Promise<Uint8Array>
  warn(text: string): void
  onLoad(): void
}

const MOST_FILES = 2048
/** Of geometry, pixels and samples, once decoded. */
const MOST_BYTES = 1024 * 2 ** 20
const BYTES_A_PIXEL = 4
/** For all scenes together, so that the files leave the connection time for the scenes' state. */
const reading = pLimit(2)

/** One scene's models, images and sounds. Each is loaded when it is first asked for, and kept until the scene resets. */
export class Assets implements ModelSource {
  /** Absent unless the scene has a surface for it. */
  screen: Screen | undefined
  private readonly models = new Map<string, Loading<ModelAsset>>()
  private readonly images = new Map<string, Loading<Texture>>()
  private readonly sounds = new Map<string, Loading<AudioBuffer>>()
  private files = 0
  private bytes = 0
  private isDisposed = false

  constructor(private readonly context: AssetsContext) {}

  model(path: string): Loading<ModelAsset> {
    return this.cached(this.models, 'model', path, () => loadModel(path, this))
  }

  image(path: string): Loading<Texture> {
    if (path === SHARED_SCREEN) {
      if (!this.screen) this.context.onLoad()
      this.screen ??= new Screen()
      return this.screen.texture
    }
    return this.cached(this.images, 'image', path, async () => {
      return Object.assign(new Texture(await this.decodeImage(await this.read(path))), { needsUpdate: true })
    })
  }

  sound(path: string, audio: BaseAudioContext): Loading<AudioBuffer> {
    return this.cached(this.sounds, 'sound', path, async () => {
      const sound = await audio.decodeAudioData((await this.read(path)).slice().buffer)
      this.charge(sound.length * sound.numberOfChannels * Float32Array.BYTES_PER_ELEMENT)
      return sound
    })
  }

  async read(path: string): Promise<Uint8Array> {
    if (ADDRESS.test(path)) throw new Error('This page loads nothing from other sites.')
    return reading(() =>
      this.isDisposed ? Promise.reject(new Error('The scene has gone.')) : this.context.readFile(path),
    )
  }

  async decodeImage(bytes: Uint8Array): Promise<ImageBitmap> {
    const image = await decodeImage(bytes)
    this.charge(image.width * image.height * BYTES_A_PIXEL)
    return image
  }

  charge(bytes: number): void {
    if (this.bytes + bytes > MOST_BYTES)
      throw new Error(`The scene's files unpack to more than ${MOST_BYTES / 2 ** 20} MB.`)
    this.bytes += bytes
  }

  warn(text: string): void {
    if (!this.isDisposed) this.context.warn(text)
  }

  dispose(): void {
    this.isDisposed = true
    for (const model of this.models.values()) if (model) disposeModel(model)
  }

  private cached<T>(cache: Map<string, Loading<T>>, kind: string, path: string, load: () => Promise<T>): Loading<T> {
    if (cache.has(path)) return cache.get(path)
    if (path === '') return null
    if (this.files >= MOST_FILES) {
      this.warn(`Only the first ${MOST_FILES} models, images and sounds are loaded.`)
      return null
    }
    this.files++
    cache.set(path, undefined)
    const failed = (error: Error): null => {
      this.warn(`The ${kind} "${path}" cannot be used. ${error.message}`)
      return null
    }
    void load()
      .catch(failed)
      .then((asset) => {
        cache.set(path, asset)
        this.context.onLoad()
      })
    return undefined
  }
}
