import { vec3 } from 'gl-matrix'
import { ecs } from '../../scenes/components.js'
import type { News, StubScene } from '../stub-scene.js'
import { hitOf, type Ray, type Solid, solidOf } from './shapes.js'
import { directionTo, FORWARD, fromVec, type Space, toVec, unit } from './space.js'

const { MeshCollider, Raycast, RaycastResult } = ecs

/** `CL_POINTER | CL_PHYSICS`. */
const DEFAULT_MASK = 3
/** The values of `RaycastQueryType`. */
const QUERY_ALL = 1
const QUERY_NONE = 2
const MOST_HITS = 1024
/** After this many ray-collider tests in one scene and frame, the remaining rays wait for the next frame. */
const TESTS_PER_FRAME = 20_000

/** Answers each `Raycast` with a `RaycastResult` (ADR-200). */
export class Raycasts {
  /** The entities with a ray to cast, oldest first. True forces a result to be written even if it is unchanged. */
  private readonly waiting = new Map<number, boolean>()
  private readonly continuous = new Set<number>()
  private colliders: (Solid & { mask: number })[] | undefined
  private layout = -1

  constructor(
    private readonly scene: StubScene,
    private readonly space: Space,
  ) {
    for (const entity of scene.holdersOf(Raycast)) {
      const request = scene.read(entity, Raycast)
      const result = scene.read(entity, RaycastResult)
      if (request?.continuous || !result || result.timestamp !== request?.timestamp) this.waiting.set(entity, false)
    }
  }

  /** Casts this frame's rays. Returns whether any ray is still queued. */
  update(news: News): boolean {
    const { scene, waiting, continuous } = this
    for (const entity of news.get(Raycast.componentId) ?? []) waiting.set(entity, true)
    for (const entity of news.get(RaycastResult.componentId) ?? [])
      if (continuous.has(entity)) waiting.set(entity, true)
    if (this.layout !== scene.layout) {
      this.layout = scene.layout
      this.colliders = undefined
      for (const entity of continuous) if (!waiting.has(entity)) waiting.set(entity, false)
    }

    let tests = 0
    for (const [entity, always] of waiting) {
      if (tests >= TESTS_PER_FRAME) break
      waiting.delete(entity)
      this.answer(entity, always)
      tests += 1 + (this.colliders?.length ?? 0)
    }
    return waiting.size > 0
  }

  private answer(entity: number, always: boolean): void {
    const request = this.scene.read(entity, Raycast)
    // Deletes the result of a removed continuous ray, which could otherwise pass for the answer to the next ray.
    if (this.continuous.delete(entity) && !request) this.scene.delete(entity, RaycastResult)
    if (!request) return
    if (request.continuous) this.continuous.add(entity)

    const origin = vec3.add([], this.space.poseOf(entity).position, toVec(request.originOffset))
    const direction = this.directionOf(entity, request, origin)
    const hits = direction && request.queryType !== QUERY_NONE ? this.hitsOf({ origin, direction }, request) : []
    const result = { globalOrigin: fromVec(origin), direction: fromVec(direction ?? toVec()), hits, tickNumber: 0 }
    this.scene.put(entity, RaycastResult, { ...result, timestamp: request.timestamp }, { always })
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

  private hitsOf(ray: Ray, { collisionMask = DEFAULT_MASK, maxDistance, queryType }: ecs.PBRaycast): ecs.RaycastHit[] {
    this.colliders ??= this.scene.holdersOf(MeshCollider).flatMap((entity) => {
      const { mesh, collisionMask: mask = DEFAULT_MASK } = this.scene.read(entity, MeshCollider) ?? {}
      const solid = mesh && solidOf(entity, mesh, this.space.poseOf(entity))
      return solid ? { ...solid, mask } : []
    })
    return this.colliders
      .flatMap((collider) => (collider.mask & collisionMask && hitOf(collider, ray)) || [])
      .filter(({ length }) => length <= maxDistance)
      .sort((a, b) => a.length - b.length)
      .slice(0, queryType === QUERY_ALL ? MOST_HITS : 1)
  }
}
