import { quat, vec3, vec4 } from 'gl-matrix'
import { CAMERA_ENTITY, PLAYER_ENTITY, ROOT_ENTITY } from '../../crdt/entity.js'
import type { Vector } from '../../crdt/transform.js'
import { ecs } from '../../scenes/components.js'
import { copyOf } from '../../scenes/contract/copies.js'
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
} from './geometry/space.js'

const { MainCamera, Transform, UiCanvasInformation, VirtualCamera } = ecs

export const EYES: Readonly<vec3> = [0, 1.6, 0]

/** Thirty frames of 1/30 s add up to slightly less than a second. */
const ROUNDING = 1e-9

type View = Omit<Pose, 'matrix'>

export interface Viewpoint {
  /** In virtual pixels. Default: 1920 by 1080. */
  canvas?: { width: number; height: number; devicePixelRatio?: number }
  /** In world metres. Default: at the eyes of each scene's `PlayerEntity`. */
  camera?: { position: Vector; rotation?: Rotation }
}

/** Keeps `CameraEntity` and the canvas in step with the renderer's viewpoint, the player and any virtual camera. */
export class Camera {
  private viewpoint: Viewpoint | undefined
  private revision = -1
  /** In a player's copy, the camera is left to that player's client once it has placed it. */
  private isPlayers = false
  private virtual: { entity: number; settings: ecs.PBVirtualCamera } | undefined
  private transition: { from: View; seconds: number; elapsed: number } | undefined

  constructor(
    private readonly scene: StubScene,
    private readonly space: Space,
  ) {}

  get isVirtual(): boolean {
    return this.virtual !== undefined
  }

  /** Returns whether a transition between two cameras is under way. */
  update(news: News, dt: number, viewpoint: Viewpoint): boolean {
    const { scene, space } = this
    const isFirst = this.viewpoint === undefined
    const isNew = viewpoint !== this.viewpoint
    this.viewpoint = viewpoint
    if (isNew && viewpoint.canvas) {
      scene.put(ROOT_ENTITY, UiCanvasInformation, {
        ...scene.read(ROOT_ENTITY, UiCanvasInformation),
        ...viewpoint.canvas,
      })
    }

    const isSwitched = isNew || news.has(MainCamera.componentId) || news.has(VirtualCamera.componentId)
    if (!isSwitched && !this.transition && this.revision === space.revision) return false
    if (this.transition) this.transition.elapsed += dt
    if (isSwitched) this.choose(viewpoint, isFirst)
    // The camera follows a moved player, unless the same update also placed the camera.
    const moved = news.get(Transform.componentId)
    this.isPlayers ||= !!moved?.has(CAMERA_ENTITY) && !!copyOf(scene.info.name)
    const follows =
      isSwitched || this.transition || (moved?.has(PLAYER_ENTITY) && !moved.has(CAMERA_ENTITY) && !this.isPlayers)
    const view = this.virtualView() ?? (follows ? this.ownView(viewpoint) : undefined)
    if (view) this.place(this.towards(view))
    this.revision = space.revision
    return this.transition !== undefined
  }

  /** The way to a virtual camera takes its transition, and so does the way back from it to the player. */
  private choose(viewpoint: Viewpoint, isFirst: boolean): void {
    const { scene, virtual: former } = this
    const entity = scene.read(CAMERA_ENTITY, MainCamera)?.virtualCameraEntity
    const settings = entity ? scene.read(entity, VirtualCamera) : undefined
    this.virtual = entity && settings ? { entity, settings } : undefined
    if (this.virtual?.entity === former?.entity || isFirst) return

    const mode = (settings ?? former?.settings)?.defaultTransition?.transitionMode
    const from = this.space.poseOf(CAMERA_ENTITY)
    const metres = vec3.distance(from.position, (this.virtualView() ?? this.ownView(viewpoint)).position)
    const seconds = mode?.$case === 'speed' ? metres / mode.speed : (mode?.time ?? 0)
    this.transition = seconds > 0 && Number.isFinite(seconds) ? { from, seconds, elapsed: 0 } : undefined
  }

  private towards(to: View): View {
    if (!this.transition) return to
    const { from, elapsed, seconds } = this.transition
    const part = elapsed / seconds
    if (part < 1 - ROUNDING)
      return {
        position: vec3.lerp([], from.position, to.position, part),
        rotation: quat.slerp([], from.rotation, to.rotation, part),
      }
    this.transition = undefined
    return to
  }

  private virtualView(): View | undefined {
    if (!this.virtual) return undefined
    const { lookAtEntity } = this.virtual.settings
    const { position, rotation } = this.space.poseOf(this.virtual.entity)
    const target = lookAtEntity && directionTo(position, this.space.poseOf(lookAtEntity).position)
    return { position, rotation: target ? facing(target) : rotation }
  }

  private ownView({ camera }: Viewpoint): View {
    if (camera) {
      const position = vec3.subtract([], toVec(camera.position), toVec(this.scene.info.origin))
      return { position, rotation: toQuat(camera.rotation) }
    }
    const { position, rotation } = this.space.poseOf(PLAYER_ENTITY)
    return { position: vec3.add([], position, EYES), rotation }
  }

  private place({ position, rotation }: View): void {
    const current = this.scene.read(CAMERA_ENTITY, Transform) ?? Transform.schema.create()
    if (vec3.equals(position, toVec(current.position)) && vec4.equals(rotation, toQuat(current.rotation))) return
    putTransform(this.scene, CAMERA_ENTITY, { ...current, position: fromVec(position), rotation: fromQuat(rotation) })
  }
}
