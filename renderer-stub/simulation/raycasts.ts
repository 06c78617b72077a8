import { vec3 } from 'gl-matrix'
import { ecs } from '../../scenes/components.js'
import { DEFAULT_MASK } from '../../scenes/contract/collider-rules.js'
import type { News, StubScene } from '../stub-scene.js'
import { type Colliders, PLAYER_LAYERS } from './colliders.js'
import type { Crowd } from './crowd.js'
import type { Collider } from './geometry/collider.js'
import { type Effort, workOff } from './geometry/effort.js'
import { hitAt, type Ray } from './geometry/shapes.js'
import { directionTo, FORWARD, fromVec, type Space, toVec, unit } from './geometry/space.js'

const { Raycast, RaycastResult } = ecs

/** The values of `RaycastQueryType`. */
const QUERY_ALL = 1
const QUERY_NONE = 2
const MOST_HITS = 1024
const GIVEN_UP = 'A ray met too many triangles, so its result may lack hits. Give the models simpler colliders.'

function hitsAmong(colliders: readonly Collider[], ray: Ray, mask: number, effort: Effort): ecs.RaycastHit[] {
  return colliders.flatMap((it) => (it.facts.mask & mask && effort.left >= 0 && it.hitBy(ray, effort)) || [])
}

/** Answers each `Raycast` with a `RaycastResult` (ADR-200). */
export class Raycasts {
  /** The entities with a ray to cast, oldest first. True forces a result to be written even if it is unchanged. */
  private readonly waiting = new Map<number, boolean>()
  private readonly continuous = new Set<number>()
  /** The revisions of all that the rays can meet, when the continuous ones were last queued. */
  private revisions = ''
  /** Whether any continuous ray has asked for players. */
  private meetsPlayers = false

  /** `beyond` gives the other scenes that this one's rays can meet. */
  constructor(
    private readonly scene: StubScene,
    private readonly space: Space,
    private readonly colliders: Colliders,
    private readonly crowd: Crowd,
    private readonly beyond: () => readonly Colliders[],
  ) {
    for (const entity of scene.holdersOf(Raycast)) {
      const request = scene.read(entity, Raycast)
      const result = scene.read(entity, RaycastResult)
      if (request?.continuous || !result || result.timestamp !== request?.timestamp) this.waiting.set(entity, false)
    }
  }

  /** Casts this frame's rays. Returns whether any ray is still queued. */
  update(news: News): boolean {
    const { waiting, continuous, colliders } = this
    for (const entity of news.get(Raycast.componentId) ?? []) waiting.set(entity, true)
    for (const entity of news.get(RaycastResult.componentId) ?? [])
      if (continuous.has(entity)) waiting.set(entity, true)
    if (waiting.size + continuous.size === 0) return false
    const others = this.beyond()
    const revisions =
      [colliders, ...others].map(({ revision }) => revision).join() +
      (this.meetsPlayers ? ` ${this.crowd.revision}` : '')
    if (revisions !== this.revisions)
      for (const entity of continuous) if (!waiting.has(entity)) waiting.set(entity, false)
    this.revisions = revisions
    if (waiting.size === 0) return false

    // As in the Bevy explorer, rays wait for the models that they could hit.
    if ([colliders, ...others].map((it) => it.ofScene()).includes(undefined)) return true
    const answer = (entity: number, effort: Effort, always: boolean): void =>
      this.answer(entity, always, others, effort)
    workOff(waiting, answer, () => this.scene.warn(GIVEN_UP))
    return waiting.size > 0
  }

  private answer(entity: number, always: boolean, others: readonly Colliders[], effort: Effort): void {
    const { scene } = this
    const request = scene.read(entity, Raycast)
    // Deletes the result of a removed continuous ray, which could otherwise pass for the answer to the next ray.
    if (this.continuous.delete(entity) && !request) scene.delete(entity, RaycastResult)
    if (!request) return
    const { collisionMask = DEFAULT_MASK, queryType, maxDistance } = request
    if (request.continuous) this.continuous.add(entity)
    this.meetsPlayers ||= !!request.continuous && (collisionMask & PLAYER_LAYERS) !== 0

    const origin = vec3.add([], this.space.poseOf(entity).position, toVec(request.originOffset))
    const direction = this.directionOf(entity, request, origin)
    const ray = direction && queryType !== QUERY_NONE && { origin, direction }
    const hits = (ray ? this.hitsOf(ray, collisionMask, others, effort) : [])
      .filter(({ length }) => length <= maxDistance)
      .sort((a, b) => a.length - b.length)
      .slice(0, queryType === QUERY_ALL ? MOST_HITS : 1)
    const result = { globalOrigin: fromVec(origin), direction: fromVec(direction ?? toVec()), hits, tickNumber: 0 }
    scene.put(entity, RaycastResult, { ...result, timestamp: request.timestamp }, { always })
  }

  private directionOf(entity: number, { direction }: ecs.PBRaycast, origin: vec3): vec3 | undefined {
    switch (direction?.$case) {
      case 'globalDirection':
        return unit(toVec(direction.globalDirection))
      case 'globalTarget':
        return directionTo(origin, toVec(direction.globalTarget))
      case 'targetEntity':
        return directionTo(origin, this.space.poseOf(direction.targetEntity).position)
      default: {
        const local = direction ? toVec(direction.localDirection) : FORWARD
        return unit(vec3.transformQuat([], local, this.space.poseOf(entity).rotation))
      }
    }
  }

  private hitsOf(ray: Ray, mask: number, others: readonly Colliders[], effort: Effort): ecs.RaycastHit[] {
    const { colliders, scene } = this
    const own = hitsAmong(colliders.ofScene() ?? [], ray, mask, effort)
    const players = mask & PLAYER_LAYERS ? hitsAmong(colliders.ofPlayers(), ray, mask, effort) : []
    // A hit in another scene names neither its entity nor its mesh.
    const foreign = others.flatMap((other) => {
      const shift = vec3.subtract([], toVec(scene.info.origin), toVec(other.scene.info.origin))
      const there = { ...ray, origin: vec3.add([], ray.origin, shift) }
      const hits = hitsAmong(other.ofScene() ?? [], there, mask, effort)
      return hits.map(({ length, normalHit }) => hitAt(undefined, ray, length, toVec(normalHit)))
    })
    return [...own, ...players, ...foreign]
  }
}
