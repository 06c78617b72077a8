import type { News, StubScene } from '../stub-scene.js'
import { placeAttachments } from './attachments.js'
import { Camera, type Viewpoint } from './camera.js'
import { CameraModes } from './camera-mode.js'
import type { Colliders } from './colliders.js'
import type { Crowd } from './crowd.js'
import type { Space } from './geometry/space.js'
import { Animations } from './media/animations.js'
import type { Files } from './media/files.js'
import { Loading } from './media/loading.js'
import { playersOf } from './media/playback.js'
import { warnOfUnsimulated } from './not-simulated.js'
import { Raycasts } from './raycasts.js'
import { TriggerAreas } from './trigger-areas.js'
import { Tweens } from './tweens/tweens.js'

/** What the stub knows of a scene, whether it drives it or not. */
export interface SceneModel {
  readonly scene: StubScene
  readonly space: Space
  readonly files: Files
  readonly colliders: Colliders
}

/** Simulates what a scene waits for, from its current state on. */
export class Driver {
  private readonly scene: StubScene
  private readonly tweens: Tweens
  private readonly camera: Camera
  private readonly cameraModes: CameraModes
  private readonly loading: Loading
  private readonly clips: { update(news: News, dt: number): void }[]
  private readonly areas: TriggerAreas
  private readonly raycasts: Raycasts
  private isNew = true

  /** `beyond` gives the other scenes that this one's rays can meet. */
  constructor({ scene, space, files, colliders }: SceneModel, crowd: Crowd, beyond: () => Colliders[]) {
    this.scene = scene
    this.tweens = new Tweens(scene)
    this.camera = new Camera(scene, space)
    this.cameraModes = new CameraModes(scene, space, colliders)
    this.loading = new Loading(scene, files)
    this.clips = [new Animations(scene, files), ...playersOf(scene, files)]
    this.areas = new TriggerAreas(scene, space, colliders, crowd)
    this.raycasts = new Raycasts(scene, space, colliders, crowd, beyond)
  }

  /** Runs one frame, with rays and areas after all movement. Returns whether anything needs more frames to finish. */
  update(news: News, dt: number, viewpoint: Viewpoint): boolean {
    const { scene, isNew } = this
    this.isNew = false
    // Tweens, the camera and rays go on from another renderer's results. The rest starts from the scene's requests.
    const changes: News = isNew ? new Map() : news
    const requests = isNew ? scene.everything() : news

    warnOfUnsimulated(scene, requests)
    const isTweening = this.tweens.update(changes, dt)
    placeAttachments(scene, requests)
    const isPanning = this.camera.update(changes, dt, viewpoint)
    this.cameraModes.update(requests, this.camera.isVirtual)
    const isLoading = this.loading.update(requests)
    for (const clips of this.clips) clips.update(requests, dt)
    const isLooking = this.areas.update(requests)
    const isCasting = this.raycasts.update(changes)
    return isTweening || isPanning || isLoading || isLooking || isCasting
  }
}
