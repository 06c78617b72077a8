import type { News, StubScene } from '../stub-scene.js'
import { Assets, type FindFiles } from './assets.js'
import { Camera, type Viewpoint } from './camera.js'
import { Raycasts } from './raycasts.js'
import type { Space } from './space.js'
import { Tweens } from './tweens.js'

/** All that the stub simulates in a scene, for as long as it may drive it. It starts from the state that it finds. */
export class Driver {
  private readonly tweens: Tweens
  private readonly camera: Camera
  private readonly raycasts: Raycasts
  private readonly assets: Assets

  constructor(scene: StubScene, space: Space, findFiles: FindFiles) {
    this.tweens = new Tweens(scene)
    this.camera = new Camera(scene, space)
    this.raycasts = new Raycasts(scene, space)
    this.assets = new Assets(scene, findFiles)
  }

  /** Rays come after all that moves. Resolves to whether there is more to do, even if nothing else happens. */
  async update(news: News, dt: number, viewpoint: Viewpoint): Promise<boolean> {
    const isTweening = this.tweens.update(news, dt)
    this.camera.update(news, viewpoint)
    const isCasting = this.raycasts.update(news)
    await this.assets.update(news)
    return isTweening || isCasting
  }
}
