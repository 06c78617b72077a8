import { TriggerPlayer } from '../../proto/generated/scenelink/renderer.js'
import { ecs } from '../../scenes/components.js'
import { LAYERS } from '../../scenes/contract/collider-rules.js'
import type { News, StubScene } from '../stub-scene.js'
import { type Colliders, PLAYER_LAYERS } from './colliders.js'
import type { Crowd } from './crowd.js'
import { Collider } from './geometry/collider.js'
import { type Effort, workOff } from './geometry/effort.js'
import type { Mesh } from './geometry/shapes.js'
import { fromQuat, fromVec, type Placement, type Space } from './geometry/space.js'

const { Transform, TriggerArea, TriggerAreaResult } = ecs

/** The values of `TriggerAreaEventType`. The SDK makes up the stays itself. */
const ENTER = 0
const EXIT = 2
/** By `TriggerAreaMeshType`. */
const MESHES: readonly Mesh[] = [
  { $case: 'box', box: {} },
  { $case: 'sphere', sphere: {} },
]
const GIVEN_UP = 'A trigger area met too many triangles, so it may miss entities. Give the models simpler colliders.'

/** What is in an area, by wallet or by entity. A model counts once, however many of its meshes are inside. */
type Inside = Map<string | number | undefined, Collider>

const keyOf = ({ facts }: Collider): string | number | undefined => facts.player ?? facts.entity

/** Reports the players and entities that enter and leave each `TriggerArea` (ADR-258). */
export class TriggerAreas {
  private readonly areas = new Map<number, Inside>()
  private readonly waiting = new Map<number, Inside>()
  private revision = -1

  constructor(
    private readonly scene: StubScene,
    private readonly space: Space,
    private readonly colliders: Colliders,
    private readonly crowd: Crowd,
  ) {}

  /** Returns whether any area has yet to be looked at. */
  update(news: News): boolean {
    const { areas, waiting, scene } = this
    const written = news.get(TriggerArea.componentId)
    for (const entity of written ?? []) if (!areas.has(entity)) areas.set(entity, new Map())
    if (areas.size === 0) return false

    const revision = this.colliders.revision + this.crowd.revision
    if (written || revision !== this.revision) for (const [entity, inside] of areas) waiting.set(entity, inside)
    this.revision = revision
    const look = (entity: number, effort: Effort, inside: Inside): void => this.look(entity, inside, effort)
    workOff(waiting, look, () => scene.warn(GIVEN_UP))
    return waiting.size > 0
  }

  private look(entity: number, before: Inside, effort: Effort): void {
    const { scene, colliders } = this
    const settings = scene.read(entity, TriggerArea)
    const { mesh = 0, collisionMask: mask = LAYERS.player } = settings ?? {}
    const area =
      settings && Collider.of({ entity, mask }, MESHES[mesh] ?? (MESHES[0] as Mesh), this.space.poseOf(entity))
    const now: Inside = new Map()
    if (area) {
      const players = mask & PLAYER_LAYERS ? colliders.ofPlayers() : []
      // While a model is being read, the entities that were inside stay there.
      const solids = mask & ~PLAYER_LAYERS ? colliders.ofScene() : []
      if (!solids)
        for (const [key, it] of before) if (!it.facts.player && it.facts.mask !== PLAYER_LAYERS) now.set(key, it)
      for (const it of [...players, ...(solids ?? [])]) {
        const isWanted = (it.facts.mask & mask) !== 0 && it.facts.entity !== entity && !now.has(keyOf(it))
        if (isWanted && effort.left >= 0 && it.meets(area, effort)) now.set(keyOf(it), it)
      }
    }

    if (settings) this.areas.set(entity, now)
    else this.areas.delete(entity)
    if (!scene.engine.replica.contains(entity)) return
    for (const [key, it] of before) if (!now.has(key)) this.report(entity, EXIT, it, mask)
    for (const [key, it] of now) if (!before.has(key)) this.report(entity, ENTER, it, mask)
  }

  /** As in the desktop explorer, an event has the entities' own Transforms, without those of their parents. */
  private report(entity: number, eventType: number, collider: Collider, areaMask: number): void {
    const { scene } = this
    const { player, entity: other = 0, mask } = collider.facts
    const placementOf = (of: number): Placement => scene.read(of, Transform) ?? Transform.schema.create()
    const stance = player ? this.crowd.players.get(player) : undefined
    const pose = stance ? this.space.poseAt(stance) : collider.pose
    const { position, rotation, scale } = player
      ? { ...Transform.schema.create(), position: fromVec(pose.position), rotation: fromQuat(pose.rotation) }
      : placementOf(other)
    const own = placementOf(entity)
    const result = {
      ...{ eventType, triggeredEntity: entity, timestamp: 0 },
      ...{ triggeredEntityPosition: own.position, triggeredEntityRotation: own.rotation },
      trigger: { entity: other, layers: mask === PLAYER_LAYERS ? mask & areaMask : mask, position, rotation, scale },
    }
    // The kernel numbers the events, and puts a player's entity in place of their wallet.
    scene.append(entity, TriggerAreaResult, result, player ? TriggerPlayer.encode({ player }).finish() : undefined)
  }
}
