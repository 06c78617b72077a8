// How far a point is from what can be clicked of an entity.
import { mat4, quat, vec3 } from 'gl-matrix'
import { FIRST_SCENE_NUMBER, numberOf, ROOT_ENTITY } from '../../../crdt/entity.js'
import type { Store } from '../../../crdt/store/store.js'
import type { Vector } from '../../../crdt/transform.js'
import type { FileSummary } from '../../../proto/generated/scenelink/file_summary.js'
import { ecs } from '../../../scenes/components.js'
import { DEFAULT_MASK, LAYERS, maskOf } from '../../../scenes/contract/collider-rules.js'

const { AvatarAttach, AvatarShape, Billboard, GltfContainer, MeshCollider, NftShape, Transform } = ecs

/** The least x, y and z in the entity's frame, and then the greatest. */
export type Box = readonly number[]

const cubeOf = (half: number): Box => [-half, -half, -half, half, half, half]
const AVATAR_BOX: Box = [-0.5, 0, -0.5, 0.5, 2, 0.5]
/** An allowance for a model that has not been read yet, and for a mesh that an animation moves. */
const UNKNOWN_BOX = cubeOf(16)
/** Following more parents than this would let a scene make each click costly. */
const DEEPEST = 256

export interface ClickedScene {
  readonly store: Store
  readonly summaries: { outlineOf(path: string): FileSummary | undefined }
}

/** A box around each of an entity's colliders on the pointer layer. */
export function pointerBoxesOf({ store, summaries }: ClickedScene, entity: number): Box[] {
  const boxes: Box[] = []
  const { mesh, collisionMask = DEFAULT_MASK } = store.tryRead(entity, MeshCollider) ?? {}
  if (mesh && collisionMask & LAYERS.pointer) {
    const { radiusTop = 0.5, radiusBottom = 0.5 } = mesh.$case === 'cylinder' ? mesh.cylinder : {}
    const radius = Math.max(radiusTop, radiusBottom)
    const depth = mesh.$case === 'plane' ? 0 : radius
    boxes.push([-radius, -0.5, -depth, radius, 0.5, depth])
  }
  // Explorers give these two a collider of their own.
  if (store.has(entity, AvatarShape.componentId)) boxes.push(AVATAR_BOX)
  if (store.has(entity, NftShape.componentId)) boxes.push(cubeOf(0.5))

  const container = store.tryRead(entity, GltfContainer)
  if (!container) return boxes
  const meshes = summaries.outlineOf(container.src)?.meshes.filter((it) => maskOf(container, it) & LAYERS.pointer)
  if (!meshes || meshes.some(({ isAnimated }) => isAnimated)) boxes.push(UNKNOWN_BOX)
  return [...boxes, ...(meshes ?? []).map(({ bounds }) => bounds)]
}

/** Measures metres to the nearest box. Nothing, for an entity that hangs from a player or the camera. */
export function distanceTo(store: Store, entity: number, boxes: Box[]): ((point: Vector) => number) | undefined {
  const matrix = mat4.identity([])
  const visited = new Set<number>()
  /** The entity's distance from the outermost billboard that carries it, in the frame that has been reached. */
  let pivot: { place: vec3; radius: number } | undefined
  for (let link = entity; link !== ROOT_ENTITY && !visited.has(link) && visited.size < DEEPEST; ) {
    if (numberOf(link) < FIRST_SCENE_NUMBER || store.has(link, AvatarAttach.componentId)) return undefined
    const transform = store.tryRead(link, Transform)
    if (!transform) break
    visited.add(link)
    const { position, rotation, scale } = transform
    const turn = quat.normalize([], [rotation.x, rotation.y, rotation.z, rotation.w])
    const local = mat4.fromRotationTranslationScale([], turn, toVec(position), toVec(scale))
    mat4.multiply(matrix, local, matrix)
    if (pivot) {
      vec3.transformMat4(pivot.place, pivot.place, local)
      pivot.radius *= Math.max(...toVec(scale).map(Math.abs))
    }
    if (store.has(link, Billboard.componentId)) {
      const place = toVec(position)
      const radius = pivot ? pivot.radius + vec3.distance(place, pivot.place) : radiusOf(boxes, matrix, place)
      pivot = { place, radius }
    }
    link = transform.parent ?? ROOT_ENTITY
  }
  if (pivot) return (point) => vec3.distance(toVec(point), pivot.place) - pivot.radius
  return (point) => boxes.reduce((least, box) => Math.min(least, gapTo(box, matrix, toVec(point))), Infinity)
}

const toVec = ({ x, y, z }: Vector): [number, number, number] => [x, y, z]

/** The radius of a sphere about `centre` that holds the boxes. A billboard turns to each player, so it may be anywhere there. */
function radiusOf(boxes: Box[], matrix: mat4, centre: vec3): number {
  const extent = boxes.reduce((most, box) => Math.max(most, ...box.map(Math.abs)), 0)
  return vec3.distance(centre, mat4.getTranslation([], matrix)) + extent * vec3.length(mat4.getScaling([], matrix))
}

function gapTo(box: Box, matrix: mat4, point: vec3): number {
  const rest = vec3.subtract([], point, mat4.getTranslation([], matrix))
  for (const axis of [0, 1, 2]) {
    const edge = Array.from(matrix).slice(axis * 4, axis * 4 + 3)
    const along = vec3.dot(rest, edge) / vec3.squaredLength(edge) || 0
    vec3.scaleAndAdd(rest, rest, edge, -Math.min(box[axis + 3] as number, Math.max(box[axis] as number, along)))
  }
  return vec3.length(rest)
}
