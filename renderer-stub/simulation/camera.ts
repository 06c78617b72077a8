import { vec3, vec4 } from 'gl-matrix'
import { CAMERA_ENTITY, PLAYER_ENTITY, ROOT_ENTITY } from '../../crdt/entity.js'
import type { Vector } from '../../crdt/transform.js'
import { ecs } from '../../scenes/components.js'
import type { News, StubScene } from '../stub-scene.js'
import {
  directionTo,
  facing,
  fromQuat,
  fromVec,
  type Pose,
  putTransform,
  type Rotation,
  type Space,
  toQuat,
  toVec,
} from './space.js'

const { MainCamera, Transform, UiCanvasInformation, VirtualCamera } = ecs

export const EYES: Readonly<vec3> = [0, 1.6, 0]

export interface Viewpoint {
  /** In virtual pixels. Default: 1920 by 1080. */
  canvas?: { width: number; height: number; devicePixelRatio?: number }
  /** In world metres. Default: at the eyes of each scene's `PlayerEntity`. */
  camera?: { position: Vector; rotation?: Rotation }
}

/** Keeps `CameraEntity` and the canvas in step with the renderer's viewpoint, the player and any virtual camera. */
export class Camera {
  private viewpoint: Viewpoint | undefined
  private layout = -1

  constructor(
    private readonly scene: StubScene,
    private readonly space: Space,
  ) {}

  update(news: News, viewpoint: Viewpoint): void {
    const { scene } = this
    const isNew = viewpoint !== this.viewpoint
    this.viewpoint = viewpoint
    if (isNew && viewpoint.canvas) {
      scene.put(ROOT_ENTITY, UiCanvasInformation, {
        ...scene.read(ROOT_ENTITY, UiCanvasInformation),
        ...viewpoint.canvas,
      })
    }

    const isSwitched = isNew || news.has(MainCamera.componentId) || news.has(VirtualCamera.componentId)
    if (!isSwitched && this.layout === scene.layout) return
    // The camera follows a moved player, unless the same update also placed the camera.
    const moved = news.get(Transform.componentId)
    const follows = isSwitched || (moved?.has(PLAYER_ENTITY) && !moved.has(CAMERA_ENTITY))
    const pose = this.virtualPose() ?? (follows ? this.ownPose(viewpoint) : undefined)
    if (pose) this.place(pose)
    this.layout = scene.layout
  }

  private virtualPose(): Omit<Pose, 'matrix'> | undefined {
    const entity = this.scene.read(CAMERA_ENTITY, MainCamera)?.virtualCameraEntity
    const camera = entity ? this.scene.read(entity, VirtualCamera) : undefined
    if (!entity || !camera) return undefined
    const { position, rotation } = this.space.poseOf(entity)
    const target = camera.lookAtEntity && directionTo(position, this.space.poseOf(camera.lookAtEntity).position)
    return { position, rotation: target ? facing(target) : rotation }
  }

  private ownPose({ camera }: Viewpoint): Omit<Pose, 'matrix'> {
    if (camera) {
      const position = vec3.subtract([], toVec(camera.position), toVec(this.scene.info.origin))
      return { position, rotation: toQuat(camera.rotation) }
    }
    const { position, rotation } = this.space.poseOf(PLAYER_ENTITY)
    return { position: vec3.add([], position, EYES), rotation }
  }

  private place({ position, rotation }: Omit<Pose, 'matrix'>): void {
    const current = this.scene.read(CAMERA_ENTITY, Transform) ?? Transform.schema.create()
    if (vec3.equals(position, toVec(current.position)) && vec4.equals(rotation, toQuat(current.rotation))) return
    putTransform(this.scene, CAMERA_ENTITY, { ...current, position: fromVec(position), rotation: fromQuat(rotation) })
  }
}
