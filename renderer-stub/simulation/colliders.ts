import { mat4 } from 'gl-matrix'
import { PLAYER_ENTITY } from '../../crdt/entity.js'
import { FileDetail } from '../../proto/generated/scenelink/file_summary.js'
import { ecs } from '../../scenes/components.js'
import { DEFAULT_MASK, LAYERS, maskOf } from '../../scenes/contract/collider-rules.js'
import { copyOf } from '../../scenes/contract/copies.js'
import type { StubScene } from '../stub-scene.js'
import type { Crowd } from './crowd.js'
import { Collider } from './geometry/collider.js'
import type { Mesh } from './geometry/shapes.js'
import type { Pose, Space } from './geometry/space.js'
import type { Files } from './media/files.js'
import { NOT_SIMULATED } from './not-simulated.js'

const { GltfContainer, MeshCollider, PlayerIdentityData } = ecs

/** Where a scene runs once, each player is the main one in their own explorer. In a copy, only its own player is. */
export const PLAYER_LAYERS: number = LAYERS.player | LAYERS.mainPlayer
/** A player's size in metres, as in the Bevy explorer. */
const BODY = { radius: 0.3, height: 2 }
const BODY_MESH: Mesh = { $case: 'cylinder', cylinder: { radiusTop: BODY.radius, radiusBottom: BODY.radius } }

function bodyAt(pose: Pose): Pose {
  const matrix = mat4.translate([], pose.matrix, [0, BODY.height / 2, 0])
  return { ...pose, matrix: mat4.scale(matrix, matrix, [1, BODY.height, 1]) }
}

/** What rays, areas and the pointer can meet in one scene. It is put together when first asked for after a change. */
export class Colliders {
  private solids = { revision: -1, all: [] as Collider[], isLoading: false }
  private bodies = { revision: -1, all: [] as Collider[] }

  constructor(
    readonly scene: StubScene,
    private readonly space: Space,
    private readonly files: Files,
    private readonly crowd: Crowd,
  ) {}

  /** Rises whenever a collider of the scene's own may have changed. */
  get revision(): number {
    return this.space.revision + this.files.revision
  }

  /** The colliders of the scene's entities. Absent while the triangles of a model are being read. */
  ofScene(): readonly Collider[] | undefined {
    const { scene, revision } = this
    if (this.solids.revision !== revision) {
      const isLoading = scene.holdersOf(GltfContainer).filter((entity) => !this.load(entity)).length > 0
      const entities = new Set([...scene.holdersOf(MeshCollider), ...scene.holdersOf(GltfContainer)])
      this.solids = { revision, isLoading, all: isLoading ? [] : [...entities].flatMap((entity) => this.of(entity)) }
    }
    return this.solids.isLoading ? undefined : this.solids.all
  }

  /** An entity's colliders, as far as its model has been read. */
  of(entity: number): Collider[] {
    const { scene } = this
    const { mesh, collisionMask: mask = DEFAULT_MASK } = scene.read(entity, MeshCollider) ?? {}
    const container = scene.read(entity, GltfContainer)
    const model = container && this.files.peek(container.src)
    if (!mesh && !model) return []
    const pose = this.space.poseOf(entity)
    const colliders = [mesh && mask !== 0 ? Collider.of({ entity, mask }, mesh, pose) : undefined]
    for (const [index, part] of model?.meshes.entries() ?? []) {
      const facts = { entity, mask: maskOf(container ?? {}, part), meshName: part.name }
      if (facts.mask !== 0) colliders.push(Collider.ofModel(facts, part.bounds, pose, model?.triangles[index]))
    }
    return colliders.filter((it) => it !== undefined)
  }

  /** The players' bodies. The first is `PlayerEntity`'s, whether that is the guest or a real player. A server's has none. */
  ofPlayers(): readonly Collider[] {
    const { scene, space, crowd } = this
    const revision = space.revision + crowd.revision
    if (this.bodies.revision === revision) return this.bodies.all
    const own = scene.read(PLAYER_ENTITY, PlayerIdentityData)?.address ?? ''
    const bodyOf = (entity: number | undefined, player: string | undefined, pose: Pose): Collider[] => {
      const mask = entity === undefined && copyOf(scene.info.name) ? LAYERS.player : PLAYER_LAYERS
      const body = Collider.of({ entity, player, mask }, BODY_MESH, bodyAt(pose))
      return body ? [body] : []
    }
    const all = own ? bodyOf(PLAYER_ENTITY, crowd.players.has(own) ? own : undefined, space.poseOf(PLAYER_ENTITY)) : []
    for (const [player, stance] of crowd.players)
      if (player !== own) all.push(...bodyOf(undefined, player, space.poseAt(stance)))
    this.bodies = { revision, all }
    return all
  }

  /** Asks for the triangles that an entity's model needs as a collider. Returns whether they are there. */
  private load(entity: number): boolean {
    const container = this.scene.read(entity, GltfContainer)
    const outline = container && this.files.get(container.src, FileDetail.FILE_OUTLINE)
    if (!container || !outline) return !container
    const solid = outline.meshes.filter((mesh) => maskOf(container, mesh) !== 0)
    if (solid.length === 0) return true
    if (solid.some(({ isAnimated }) => isAnimated)) this.scene.warn(NOT_SIMULATED.animatedColliders)
    const isInvisible = solid.every((mesh) => mesh.isInvisible)
    const detail = isInvisible ? FileDetail.FILE_INVISIBLE_TRIANGLES : FileDetail.FILE_ALL_TRIANGLES
    return this.files.get(container.src, detail) !== undefined
  }
}
