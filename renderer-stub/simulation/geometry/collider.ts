import { mat4, vec3 } from 'gl-matrix'
import type { ecs } from '../../../scenes/components.js'
import { COSTS, type Effort } from './effort.js'
import { overlaps, type Support, supportOf, transformed } from './overlap.js'
import { entryOf, hitAt, inverseOf, type Mesh, normalIn, type Ray, rayIn } from './shapes.js'
import type { Pose } from './space.js'
import type { Triangles } from './triangles.js'

const AXES: readonly vec3[] = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
]

/** Whose a collider is, and on which layers. */
export interface ColliderFacts {
  /** Absent for a player who has no entity that the stub knows. */
  readonly entity: number | undefined
  readonly mask: number
  /** The wallet of a real player. */
  readonly player?: string
  /** For a mesh of a model. */
  readonly meshName?: string
}

/** A primitive or a model's mesh, at its place in a scene. */
export class Collider {
  private extent: { least: number[]; most: number[] } | undefined

  /** With a `model`, the primitive is the box around its triangles. Each `inverse` leads from the scene's frame. */
  private constructor(
    readonly facts: ColliderFacts,
    readonly pose: Pose,
    private readonly mesh: Mesh,
    private readonly inverse: mat4,
    private readonly model?: { triangles: Triangles; inverse: mat4 },
  ) {}

  /** Nothing, for a shape that has been scaled away. */
  static of(facts: ColliderFacts, mesh: Mesh, pose: Pose): Collider | undefined {
    const inverse = inverseOf(pose)
    return inverse && new Collider(facts, pose, mesh, inverse)
  }

  /** A mesh whose triangles have not been read is the box of its `bounds`. */
  static ofModel(facts: ColliderFacts, bounds: number[], pose: Pose, triangles?: Triangles): Collider | undefined {
    const [least, most] = [bounds.slice(0, 3), bounds.slice(3)]
    const centred = mat4.translate([], pose.matrix, vec3.lerp([], least, most, 0.5))
    const matrix = mat4.scale([], centred, vec3.subtract([], most, least))
    const box = { ...pose, matrix, position: mat4.getTranslation([], matrix) }
    const [inverse, modelInverse] = [inverseOf(box), inverseOf(pose)]
    const model = triangles && modelInverse && { triangles, inverse: modelInverse }
    return inverse && new Collider(facts, box, { $case: 'box', box: {} }, inverse, model)
  }

  get support(): Support {
    return transformed(supportOf(this.mesh), this.pose.matrix)
  }

  /** Where a ray enters. One that starts inside a primitive hits nothing. */
  hitBy(ray: Ray, effort: Effort): ecs.RaycastHit | undefined {
    const { model, facts } = this
    const inverse = model?.inverse ?? this.inverse
    const [from, step] = rayIn(inverse, ray)
    effort.left -= COSTS.rayAndPrimitive
    const contact = model ? model.triangles.contactOf(from, step, effort) : entryOf(this.mesh, from, step)
    if (!contact) return undefined
    const hit = hitAt(facts.entity, ray, contact.at, normalIn(inverse, contact.normal) ?? ray.direction)
    return facts.meshName === undefined ? hit : { ...hit, meshName: facts.meshName }
  }

  /** A primitive is solid, and a model's mesh is only its surface. */
  meets(area: Collider, effort: Effort): boolean {
    const [own, other] = [this.bounds(), area.bounds()]
    effort.left -= COSTS.bounds
    for (let axis = 0; axis < 3; axis++) {
      const gap = Math.max(
        (own.least[axis] as number) - (other.most[axis] as number),
        (other.least[axis] as number) - (own.most[axis] as number),
      )
      if (!(gap <= 0)) return false
    }
    effort.left -= COSTS.overlap
    const { model } = this
    if (model) return model.triangles.meets(transformed(area.support, model.inverse), effort)
    return overlaps(this.support, area.support)
  }

  private bounds(): { least: number[]; most: number[] } {
    if (this.extent) return this.extent
    const { support } = this
    const reach = (sign: number): number[] =>
      AXES.map((axis, index) => support(vec3.scale([], axis, sign))[index] as number)
    this.extent = { least: reach(-1), most: reach(1) }
    return this.extent
  }
}
