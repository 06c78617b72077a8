import { ecs } from '../../../scenes/components.js'
import type { News, StubScene } from '../../stub-scene.js'
import type { Files, KnownFile } from './files.js'

const { AssetLoad, AssetLoadLoadingState, GltfContainer, GltfContainerLoadingState } = ecs

/** The values of `LoadingState`. */
const LOADING = 1
const NOT_FOUND = 2
const FINISHED_WITH_ERROR = 3
const FINISHED = 4
/** The most assets read from one entity's `AssetLoad`. The SDK's set of results keeps no more than this anyway. */
const MOST_ASSETS = 100

function stateOf(file: KnownFile | undefined): number {
  if (!file) return LOADING
  return !file.isFound ? NOT_FOUND : file.error ? FINISHED_WITH_ERROR : FINISHED
}

/** Reports the loading states of models and of preloaded assets. */
export class Loading {
  private readonly models = new Set<number>()
  /** For each entity, the assets that have yet to be reported. */
  private readonly preloads = new Map<number, string[]>()
  /** For each entity, the `src` of the model whose loading state was last reported. */
  private readonly sources = new Map<number, string>()
  private revision = -1
  private clock = 0

  constructor(
    private readonly scene: StubScene,
    private readonly files: Files,
  ) {}

  /** Returns whether something is still loading. */
  update(news: News): boolean {
    const { scene, models, preloads, files } = this
    const [containers, loads] = [news.get(GltfContainer.componentId), news.get(AssetLoad.componentId)]
    for (const entity of containers ?? []) {
      const src = scene.read(entity, GltfContainer)?.src
      if (src === undefined || src !== this.sources.get(entity)) models.add(entity)
    }
    for (const entity of loads ?? [])
      preloads.set(entity, scene.read(entity, AssetLoad)?.assets.slice(0, MOST_ASSETS) ?? [])
    if (containers || loads || this.revision !== files.revision) {
      this.revision = files.revision
      for (const entity of models) this.reportModel(entity)
      for (const [entity, assets] of preloads) this.reportAssets(entity, assets)
    }
    return models.size + preloads.size > 0
  }

  private reportModel(entity: number): void {
    const { scene, sources } = this
    const src = scene.read(entity, GltfContainer)?.src
    if (src === undefined) {
      sources.delete(entity)
      this.models.delete(entity)
      scene.delete(entity, GltfContainerLoadingState)
      return
    }
    const currentState = stateOf(this.files.get(src))
    // A scene that has swapped one model for another waits for a new loading state, even if the state is the same.
    const always = sources.has(entity) && sources.get(entity) !== src
    // A model that another renderer has loaded does not go back to loading.
    const isInherited = !sources.has(entity) && scene.read(entity, GltfContainerLoadingState) !== undefined
    if (currentState !== LOADING) this.models.delete(entity)
    else if (isInherited) return
    sources.set(entity, src)
    scene.put(entity, GltfContainerLoadingState, { currentState }, { always })
  }

  /** Reports the assets in their order, as far as they have been read. */
  private reportAssets(entity: number, assets: string[]): void {
    const states = assets.map((asset) => stateOf(this.files.get(asset)))
    for (const currentState of states) {
      if (currentState === LOADING) return
      const asset = assets.shift() as string
      this.scene.append(entity, AssetLoadLoadingState, { asset, currentState, timestamp: ++this.clock })
    }
    this.preloads.delete(entity)
  }
}
