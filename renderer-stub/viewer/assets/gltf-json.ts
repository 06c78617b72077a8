// What is done to a model's JSON before three.js builds anything from it.
import { colliderNameOf } from '../../../scenes/contract/collider-rules.js'

interface GltfNode {
  name?: string
  mesh?: number
  children?: number[]
  camera?: number
  extensions?: Record<string, unknown>
  extras?: NodeFacts
}

export interface GltfJson {
  nodes?: GltfNode[]
  meshes?: { name?: string; extras?: unknown }[]
  accessors?: { count?: number; type?: string }[]
  bufferViews?: { extensions?: Record<string, { count?: number; byteStride?: number }> }[]
  buffers?: { uri?: string }[]
  images?: { uri?: string; bufferView?: number; name?: string }[]
  extensionsRequired?: string[]
}

/** The `userData` of a model's nodes and meshes. */
export interface NodeFacts {
  /** The names from the root down, with slashes between them. */
  readonly path: string
  readonly isCollider: boolean
}

const MOST_NODES = 10_000
const DEEPEST = 128
const MOST_UNPACKED_BYTES = 256 * 2 ** 20
const NUMBERS: Record<string, number> = { SCALAR: 1, VEC2: 2, VEC3: 3, VEC4: 4, MAT2: 4, MAT3: 9, MAT4: 16 }

/** Sparse and compressed data can ask for any amount of memory in a few bytes. */
export function unpackedBytes({ accessors = [], bufferViews = [] }: GltfJson): number {
  const packed = bufferViews.flatMap(({ extensions = {} }) => Object.values(extensions))
  const sizes = [
    ...accessors.map(({ count = 0, type = '' }) => count * (NUMBERS[type] ?? 1) * Float32Array.BYTES_PER_ELEMENT),
    ...packed.map(({ count = 0, byteStride = 0 }) => count * byteStride),
  ]
  return sizes.reduce((sum, size) => sum + Math.abs(size), 0)
}

/** Throws if the model is too large, or its nodes are no tree. Drops its lights and cameras, as explorers do. */
export function prepare(json: GltfJson): void {
  const { nodes = [], meshes = [] } = json
  if (json.extensionsRequired?.includes('KHR_texture_basisu'))
    throw new Error('Its textures are KTX2, which this page cannot decode. Export them as PNG or JPEG.')
  if (nodes.length > MOST_NODES) throw new Error(`It has ${nodes.length} nodes, and the most is ${MOST_NODES}.`)
  if (!(unpackedBytes(json) <= MOST_UNPACKED_BYTES))
    throw new Error(`Its data unpacks to more than ${MOST_UNPACKED_BYTES / 2 ** 20} MB.`)

  const parents = new Map<GltfNode | undefined, GltfNode>()
  for (const node of nodes) {
    for (const index of node.children ?? []) {
      if (parents.has(nodes[index])) throw new Error('It is damaged: a node has two parents.')
      parents.set(nodes[index], node)
    }
  }
  for (const node of nodes) {
    const names: string[] = []
    for (let link: GltfNode | undefined = node; link; link = parents.get(link)) {
      if (names.unshift(link.name ?? '') > DEEPEST)
        throw new Error(`Its nodes form a cycle, or are over ${DEEPEST} deep.`)
    }
    const mesh = meshes[node.mesh ?? -1]?.name
    const isCollider = colliderNameOf({ node: node.name ?? '', mesh, parent: parents.get(node)?.name }) !== undefined
    node.extras = { path: names.join('/'), isCollider }
    delete node.camera
    delete node.extensions?.KHR_lights_punctual
  }
  for (const mesh of meshes) delete mesh.extras
}
