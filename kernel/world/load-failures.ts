import { basename, resolve } from 'node:path'
import { LRUCache } from 'lru-cache'
import type { SceneSource } from '../loading/definition.js'

const MOST_KEPT = 100

export interface LoadFailure {
  /** The name of the scene, or of the folder that has none yet. */
  readonly scene: string
  readonly folder: string | undefined
  readonly message: string
  /** The scene is loaded, with its former code. */
  readonly isReload: boolean
}

const keyOf = (source: SceneSource): string => (typeof source === 'string' ? resolve(source) : String(source?.name))

/** The latest load or reload of each source, if it has failed. */
export class LoadFailures {
  private readonly bySource = new LRUCache<string, LoadFailure>({ max: MOST_KEPT })

  get all(): LoadFailure[] {
    return [...this.bySource.values()].sort((a, b) => a.scene.localeCompare(b.scene))
  }

  /** `loadedAs` is the name of the scene that the source is reloaded for. */
  async follow<T>(source: SceneSource, attempt: Promise<T>, loadedAs?: string): Promise<T> {
    const key = keyOf(source)
    try {
      const result = await attempt
      this.bySource.delete(key)
      return result
    } catch (error) {
      const folder = typeof source === 'string' ? key : undefined
      const scene = loadedAs ?? (folder ? basename(folder) : key)
      this.bySource.set(key, { scene, folder, message: (error as Error).message, isReload: loadedAs !== undefined })
      throw error
    }
  }

  has(source: SceneSource): boolean {
    return this.bySource.has(keyOf(source))
  }

  forgetSource(source: SceneSource): void {
    this.bySource.delete(keyOf(source))
  }

  /** Returns whether there was a failure of this name. */
  forget(scene: string): boolean {
    const keys = [...this.bySource].flatMap(([key, failure]) => (failure.scene === scene ? key : []))
    for (const key of keys) this.bySource.delete(key)
    return keys.length > 0
  }
}
