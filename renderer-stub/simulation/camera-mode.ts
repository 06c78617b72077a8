import { mat4 } from 'gl-matrix'
import { CAMERA_ENTITY } from '../../crdt/entity.js'
import { ecs } from '../../scenes/components.js'
import type { News, StubScene } from '../stub-scene.js'
import type { Colliders } from './colliders.js'
import { Collider } from './geometry/collider.js'
import { type Space, toVec } from './geometry/space.js'

const { CameraMode, CameraModeArea } = ecs

/** The values of `CameraType`. */
const FIRST_PERSON = 0
const CINEMATIC = 2

/** Sets the `CameraMode` that a virtual camera or a `CameraModeArea` imposes on `PlayerEntity`'s player. */
export class CameraModes {
  /** The areas that hold the player, in the order of entry. */
  private readonly entered = new Set<number>()
  private revision = -1
  private imposed: number | undefined

  constructor(
    private readonly scene: StubScene,
    private readonly space: Space,
    private readonly colliders: Colliders,
  ) {}

  update(news: News, isVirtual: boolean): void {
    const { scene, space, entered } = this
    if (scene.uses(CameraModeArea) && (news.has(CameraModeArea.componentId) || this.revision !== space.revision)) {
      this.revision = space.revision
      const holding = new Set(scene.holdersOf(CameraModeArea).filter((entity) => this.holdsPlayer(entity)))
      for (const entity of entered) if (!holding.has(entity)) entered.delete(entity)
      for (const entity of holding) entered.add(entity)
    }
    const latest = entered.size > 0 ? [...entered].at(-1) : undefined
    const mode = isVirtual ? CINEMATIC : latest === undefined ? undefined : scene.read(latest, CameraModeArea)?.mode
    if (mode !== this.imposed) scene.put(CAMERA_ENTITY, CameraMode, { mode: mode ?? FIRST_PERSON })
    this.imposed = mode
  }

  /** An area has its entity's place and rotation, and not its scale. */
  private holdsPlayer(entity: number): boolean {
    const size = this.scene.read(entity, CameraModeArea)?.area
    if (!size) return false
    const pose = this.space.poseOf(entity)
    const matrix = mat4.fromRotationTranslationScale([], pose.rotation, pose.position, toVec(size))
    const area = Collider.of({ entity, mask: 0 }, { $case: 'box', box: {} }, { ...pose, matrix })
    return !!area && !!this.colliders.ofPlayers()[0]?.meets(area, { left: Infinity })
  }
}
