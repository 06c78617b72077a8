import { vec3 } from 'gl-matrix'
import { CAMERA_ENTITY, ROOT_ENTITY } from '../../crdt/entity.js'
import { ecs } from '../../scenes/components.js'
import type { StubScene } from '../stub-scene.js'
import type { Viewpoint } from './camera.js'
import { fromQuat, fromVec, toQuat, toVec } from './geometry/space.js'

/** A camera moves in every frame, and each near scene is told of it, so that is done less often. */
const CAMERA_SECONDS = 0.1

/** Tells one scene of a player's canvas and camera, whenever they change. */
export class PlayerViewpoint {
  private sent = { canvas: '', camera: '' }
  private sinceCamera = CAMERA_SECONDS

  constructor(private readonly scene: StubScene) {}

  update({ canvas, camera }: Viewpoint, dt: number): void {
    const { scene, sent } = this
    if (canvas && JSON.stringify(canvas) !== sent.canvas) {
      sent.canvas = JSON.stringify(canvas)
      scene.put(ROOT_ENTITY, ecs.UiCanvasInformation, { ...canvas, devicePixelRatio: canvas.devicePixelRatio ?? 1 })
    }
    this.sinceCamera += dt
    if (!camera || this.sinceCamera < CAMERA_SECONDS || JSON.stringify(camera) === sent.camera) return
    sent.camera = JSON.stringify(camera)
    this.sinceCamera = 0
    const position = fromVec(vec3.subtract([], toVec(camera.position), toVec(scene.info.origin)))
    scene.put(CAMERA_ENTITY, ecs.Transform, { position, rotation: fromQuat(toQuat(camera.rotation)) })
  }
}
