import { ecs } from '../../scenes/components.js'
import type { News, StubScene } from '../stub-scene.js'

const { AssetLoad, AssetLoadLoadingState, GltfContainer, GltfContainerLoadingState } = ecs

/** The values of `LoadingState`. */
const NOT_FOUND = 2
const FINISHED = 4
/** The most assets read from one entity's `AssetLoad`. The SDK's set of results keeps no more than this anyway. */
const MOST_ASSETS = 100

export type FindFiles = (paths: string[]) => Promise<boolean[]>

/** Reports a model or a preloaded asset as loaded if its file exists. No file is read. */
export class Assets {
  private readonly models: Set<number>
  private readonly preloads: Set<number>
  /** For each entity, the `src` of the model whose loading state was last reported. */
  private readonly sources = new Map<number, string>()
  private clock = 0

  constructor(
    private readonly scene: StubScene,
    private readonly findFiles: FindFiles,
  ) {
    this.models = new Set(scene.holdersOf(GltfContainer))
    this.preloads = new Set(scene.holdersOf(AssetLoad))
  }

  /** Returns a promise only if there are files to look for. */
  update(news: News): Promise<void> | undefined {
    for (const entity of news.get(GltfContainer.componentId) ?? []) {
      const src = this.scene.read(entity, GltfContainer)?.src
      if (src === undefined || src !== this.sources.get(entity)) this.models.add(entity)
    }
    for (const entity of news.get(AssetLoad.componentId) ?? []) this.preloads.add(entity)
    return this.models.size + this.preloads.size > 0 ? this.load() : undefined
  }

  private async load(): Promise<void> {
    const { scene } = this
    const models = new Map([...this.models].map((entity) => [entity, scene.read(entity, GltfContainer)?.src]))
    const preloads = [...this.preloads].flatMap((entity) =>
      (scene.read(entity, AssetLoad)?.assets ?? []).slice(0, MOST_ASSETS).map((asset) => ({ entity, asset })),
    )
    const paths = [...new Set([...models.values(), ...preloads.map(({ asset }) => asset)])].flatMap((it) => it || [])
    const answers = await this.findFiles(paths)
    const found = new Set(paths.filter((_, index) => answers[index]))
    const stateOf = (path: string): number => (found.has(path) ? FINISHED : NOT_FOUND)
    this.models.clear()
    this.preloads.clear()

    for (const [entity, src] of models) {
      // A scene that has swapped one model for another waits for a new loading state, even if the state is the same.
      const always = this.sources.has(entity)
      if (src === undefined) {
        this.sources.delete(entity)
        scene.delete(entity, GltfContainerLoadingState)
      } else {
        this.sources.set(entity, src)
        scene.put(entity, GltfContainerLoadingState, { currentState: stateOf(src) }, { always })
      }
    }
    for (const { entity, asset } of preloads) {
      scene.append(entity, AssetLoadLoadingState, { asset, currentState: stateOf(asset), timestamp: ++this.clock })
    }
  }
}
