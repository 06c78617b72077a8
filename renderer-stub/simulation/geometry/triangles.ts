// A mesh's triangles in their bounding volume hierarchy. This module is loaded only for a scene that needs one.
import { vec3 } from 'gl-matrix'
import { type Box3, BufferAttribute, BufferGeometry, Ray, Vector3 } from 'three'
import { MeshBVH } from 'three-mesh-bvh'
import type { ModelMesh } from '../../../proto/generated/scenelink/file_summary.js'
import { COSTS, type Effort } from './effort.js'
import { boxBetween, hullOf, overlaps, type Support } from './overlap.js'
import type { Contact, Triple } from './shapes.js'

const TREE_VERSION = 1

/** A copy, since typed arrays need an aligned buffer. */
const bufferOf = (bytes: Uint8Array): ArrayBuffer => new Uint8Array(bytes).buffer

export class Triangles {
  private readonly tree: MeshBVH

  constructor({ positions, indices, tree }: ModelMesh) {
    const index = new Uint32Array(bufferOf(indices))
    const geometry = new BufferGeometry().setIndex(new BufferAttribute(index, 1))
    geometry.setAttribute('position', new BufferAttribute(new Float32Array(bufferOf(positions)), 3))
    const serialized = { version: TREE_VERSION, roots: [bufferOf(tree)], index, indirectBuffer: null }
    this.tree = MeshBVH.deserialize(serialized, geometry, { setIndex: false })
  }

  /** The first contact of a ray with either side of a triangle. `at` counts in lengths of `step`. */
  contactOf(from: Triple, step: Triple, effort: Effort): Contact | undefined {
    const ray = new Ray(new Vector3(...from), new Vector3(...step).normalize())
    const [point, normal] = [new Vector3(), new Vector3()]
    const distanceTo = (box: Box3): number =>
      box.containsPoint(ray.origin) ? 0 : (ray.intersectBox(box, point)?.distanceTo(ray.origin) ?? Infinity)
    let least = Infinity
    this.tree.shapecast({
      boundsTraverseOrder: distanceTo,
      intersectsBounds: (_box, _isLeaf, distance = 0) => distance < least,
      intersectsTriangle(triangle) {
        const { a, b, c } = triangle
        const distance = ray.intersectTriangle(a, b, c, false, point)?.distanceTo(ray.origin) ?? Infinity
        if (distance < least) triangle.getNormal(normal)
        least = Math.min(least, distance)
        return --effort.left < 0
      },
    })
    if (least === Infinity) return undefined
    if (normal.dot(ray.direction) > 0) normal.negate()
    return { at: least / vec3.length(step), normal: normal.toArray() }
  }

  /** Whether any triangle meets a shape that is given in the mesh's frame. */
  meets(shape: Support, effort: Effort): boolean {
    function test(other: Support): boolean {
      effort.left -= COSTS.overlap
      return effort.left >= 0 && overlaps(shape, other)
    }
    return this.tree.shapecast({
      intersectsBounds: ({ min, max }) => test(boxBetween(min.toArray(), max.toArray())),
      intersectsTriangle: ({ a, b, c }) => test(hullOf([a.toArray(), b.toArray(), c.toArray()])),
    })
  }
}
