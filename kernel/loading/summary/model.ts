// Makes a model's summary: its meshes at rest in its entity's frame, and the lengths of its animations.
import type { GLTF, Node, Primitive } from '@gltf-transform/core'
import { mat4, vec3 } from 'gl-matrix'
import { FileDetail, FileSummary, ModelMesh } from '../../../proto/generated/scenelink/file_summary.js'
import { colliderNameOf, MODEL_SCALE } from '../../../scenes/contract/collider-rules.js'
import type { Limits } from '../../limits.js'
import { type ModelSource, openGltf, tooManyTriangles } from './gltf.js'

/** The values of a primitive's `mode` that have a surface. */
const TRIANGLES = 4
const STRIP = 5
const FAN = 6
/** For its meshes, and for its animations. */
const MOST_PARTS = 10_000
const LONGEST_NAME = 200

interface Triangles {
  positions: Float32Array
  indices: Uint32Array
}

export async function summarizeModel(source: ModelSource, detail: FileDetail, limits: Limits): Promise<FileSummary> {
  const { json, document } = await openGltf(source, limits)
  const root = document.getRoot()
  const nodes = root.listNodes()
  const { animations = [] } = json
  const moved = new Set(animations.flatMap(({ channels }) => channels.map(({ target }) => nodes[target.node ?? -1])))
  const skinned = new Set(nodes.filter((_, index) => json.nodes?.[index]?.skin !== undefined))
  const meshes: ModelMesh[] = []
  let triangleCount = 0

  const tops = (root.getDefaultScene() ?? root.listScenes()[0])?.listChildren() ?? []
  const queue = tops.map((node) => ({ node, outer: mat4.fromScaling([], [...MODEL_SCALE]), isCarried: false }))
  for (const { node, outer, isCarried } of queue) {
    if (queue.length > nodes.length) throw new Error('Its nodes are their own ancestors.')
    const matrix = mat4.multiply([], outer, node.getMatrix())
    const isMoved = isCarried || moved.has(node)
    for (const child of node.listChildren()) queue.push({ node: child, outer: matrix, isCarried: isMoved })

    const primitives = (node.getMesh()?.listPrimitives() ?? []).filter((it) => triangleCountOf(it) > 0)
    if (primitives.length === 0) continue
    triangleCount += primitives.reduce((sum, it) => sum + triangleCountOf(it), 0)
    if (triangleCount > limits.modelTriangles) throw tooManyTriangles(limits)
    const isSkinned = skinned.has(node)
    const mesh = await meshOf(node, trianglesOf(primitives, matrix), detail)
    meshes.push({ ...mesh, isSkinned, isAnimated: isMoved || isSkinned })
    if (meshes.length > MOST_PARTS) throw new Error(`It has over ${MOST_PARTS} meshes.`)
  }
  const clips = animations.slice(0, MOST_PARTS).map((it) => clipOf(it, json))
  return { ...FileSummary.create({ isFound: true, isModel: true, clips }), meshes }
}

function clipOf({ name = '', samplers }: GLTF.IAnimation, { accessors }: GLTF.IGLTF): FileSummary['clips'][0] {
  const seconds = samplers.reduce((most, { input }) => Math.max(most, Number(accessors?.[input]?.max?.[0]) || 0), 0)
  return { name: String(name).slice(0, LONGEST_NAME), seconds }
}

function triangleCountOf(primitive: Primitive): number {
  const corners = (primitive.getIndices() ?? primitive.getAttribute('POSITION'))?.getCount() ?? 0
  const mode = primitive.getMode()
  if (mode === TRIANGLES) return Math.floor(corners / 3)
  return mode === STRIP || mode === FAN ? corners - 2 : 0
}

/** Joins a mesh's primitives, with only the vertices that they use: several may share one large array. */
function trianglesOf(primitives: Primitive[], matrix: mat4): Triangles {
  const points: number[] = []
  const indices: number[] = []
  const point: [number, number, number] = [0, 0, 0]
  for (const primitive of primitives) {
    const vertices = primitive.getAttribute('POSITION')
    const order = primitive.getIndices()?.getArray()
    const mode = primitive.getMode()
    const renumbered = new Map<number, number>()
    for (let corner = 0, end = 3 * triangleCountOf(primitive); corner < end; corner++) {
      const isHub = mode === FAN && corner % 3 === 0
      const at = mode === TRIANGLES ? corner : isHub ? 0 : Math.floor(corner / 3) + (corner % 3)
      const vertex = order ? (order[at] as number) : at
      if (!renumbered.has(vertex)) {
        if (!vertices || !(vertex < vertices.getCount())) throw new Error('A triangle has a vertex that is missing.')
        renumbered.set(vertex, points.length / 3)
        vec3.transformMat4(point, vertices.getElement(vertex, point), matrix)
        points.push(...point)
      }
      indices.push(renumbered.get(vertex) as number)
    }
  }
  const positions = Float32Array.from(points)
  if (!positions.every(Number.isFinite)) throw new Error('A vertex has a position that is not finite.')
  return { positions, indices: Uint32Array.from(indices) }
}

async function meshOf(node: Node, triangles: Triangles, detail: FileDetail): Promise<ModelMesh> {
  const names = { node: node.getName(), mesh: node.getMesh()?.getName(), parent: node.getParentNode()?.getName() }
  const colliderName = colliderNameOf(names)
  const isInvisible = colliderName !== undefined
  const isWanted = detail >= (isInvisible ? FileDetail.FILE_INVISIBLE_TRIANGLES : FileDetail.FILE_ALL_TRIANGLES)
  const name = (colliderName ?? (names.node || names.mesh || '')).slice(0, LONGEST_NAME)
  const outline = ModelMesh.create({ name, isInvisible, bounds: boundsOf(triangles.positions) })
  return isWanted ? { ...outline, ...(await withTree(triangles)) } : outline
}

function boundsOf(positions: Float32Array): number[] {
  const along = (axis: number): Float32Array => positions.filter((_, index) => index % 3 === axis)
  const axes = [0, 1, 2].map(along)
  return [Math.min, Math.max].flatMap((pick) => axes.map((values) => values.reduce((a, b) => pick(a, b))))
}

async function withTree({ positions, indices }: Triangles): Promise<Pick<ModelMesh, 'positions' | 'indices' | 'tree'>> {
  const [{ BufferAttribute, BufferGeometry }, { MeshBVH }] = await Promise.all([
    import('three'),
    import('three-mesh-bvh'),
  ])
  const geometry = new BufferGeometry().setAttribute('position', new BufferAttribute(positions, 3))
  // Building the tree puts `indices` into its order.
  const tree = new MeshBVH(geometry.setIndex(new BufferAttribute(indices, 1)), { verbose: false })
  const [root] = MeshBVH.serialize(tree, { cloneBuffers: false }).roots
  return {
    positions: new Uint8Array(positions.buffer),
    indices: new Uint8Array(indices.buffer),
    tree: new Uint8Array(root as ArrayBuffer),
  }
}
