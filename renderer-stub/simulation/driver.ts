import type { News, StubScene } from '../stub-scene.js'
import { Assets, type FindFiles } from './assets.js'
import { Camera, type Viewpoint } from './camera.js'
import { Raycasts } from './raycasts.js'
import type { Space } from './space.js'
import { Tweens } from './tweens.js'

/** Simulates tweens, camera, raycasts and asset loading in a scene that the stub drives, from its current state on. */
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

  /** Runs one frame, casting rays after all movement. Resolves to whether tweens or rays still need more frames. */
  async update(news: News, dt: number, viewpoint: Viewpoint): Promise<boolean> {
    const isTweening = this.tweens.update(news, dt)
    this.camera.update(news, viewpoint)
    const isCasting = this.raycasts.update(news)
    await this.assets.update(news)
    return isTweening || isCasting
  }
}
