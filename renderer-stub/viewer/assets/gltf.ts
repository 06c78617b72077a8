import { type AnimationClip, type InstancedMesh, Mesh, type Object3D, Texture } from 'three'
import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js'
import { DRACOLoader } from 'three/addons/loaders/DRACOLoader.js'
import { GLTFLoader, type GLTFLoaderPlugin, type GLTFParser } from 'three/addons/loaders/GLTFLoader.js'
import { type GltfJson, prepare, unpackedBytes } from './gltf-json.js'

/** The `data:` addresses of Draco's decoder, which the build puts here. */
declare const DRACO_DECODER: { js: string; wasm: string }
declare const trustedTypes: { createPolicy(name: string, rules: object): unknown } | undefined

export interface ModelAsset {
  /** Each mesh in it has `NodeFacts` as its `userData`. */
  readonly root: Object3D
  readonly clips: AnimationClip[]
  readonly nodes: number
  readonly triangles: number
}

/** The scene's files, as far as a model needs them. */
export interface ModelSource {
  read(path: string): Promise<Uint8Array>
  decodeImage(bytes: Uint8Array): Promise<ImageBitmap>
  /** Throws if the scene may hold no more. */
  charge(bytes: number): void
  warn(text: string): void
}

/** Matches what is no path in a scene's folder. */
export const ADDRESS = /^([a-z][a-z\d+.-]*:|\/\/)/i
const MOST_TRIANGLES = 2_000_000

let draco: DRACOLoader | undefined

function dracoLoader(): DRACOLoader {
  if (draco) return draco
  // The decoder runs in a worker. The page's policy allows a worker no address but one that this page has made.
  if (typeof trustedTypes !== 'undefined')
    trustedTypes.createPolicy('default', { createScriptURL: (url: string) => (url.startsWith('blob:') ? url : null) })
  draco = new DRACOLoader().setDecoderPath(DRACO_DECODER).setWorkerLimit(1)
  return draco
}

function unescaped(uri: string): string {
  try {
    return decodeURIComponent(uri)
  } catch {
    return uri
  }
}

/** Replaces both ways in which three.js fetches, so that all that a model refers to comes from its scene's files. */
function confine(parser: GLTFParser, path: string, source: ModelSource): GLTFLoaderPlugin {
  const json: GltfJson = parser.json
  const folder = path.replace(/[^\\/]*$/, '')
  const loadOwnBuffer = parser.loadBuffer.bind(parser)
  const images = new Map<number, Promise<Texture>>()

  async function read(uri: string): Promise<Uint8Array> {
    if (uri.startsWith('data:')) return new Uint8Array(await (await fetch(uri)).arrayBuffer())
    return source.read(ADDRESS.test(uri) ? uri : folder + unescaped(uri))
  }

  async function loadImage(index: number): Promise<Texture> {
    const { uri = '', bufferView, name = `number ${index}` } = json.images?.[index] ?? {}
    try {
      const bytes =
        bufferView === undefined
          ? await read(uri)
          : new Uint8Array(await parser.getDependency('bufferView', bufferView))
      return new Texture(await source.decodeImage(bytes))
    } catch (error) {
      const image = uri && !uri.startsWith('data:') ? `"${uri}"` : name
      source.warn(`The model "${path}" is drawn without its image ${image}. ${(error as Error).message}`)
      throw error
    }
  }

  parser.loadBuffer = async (index) => {
    const { uri } = json.buffers?.[index] ?? {}
    if (uri !== undefined) return (await read(uri)).slice().buffer
    if (index === 0) return loadOwnBuffer(index)
    throw new Error('It is damaged: a buffer has no data.')
  }
  parser.loadImageSource = async (index) => {
    if (!images.has(index)) images.set(index, loadImage(index))
    return ((await images.get(index)) as Texture).clone()
  }
  return {
    name: 'scenelink',
    async beforeRoot() {
      prepare(json)
      source.charge(unpackedBytes(json))
    },
  }
}

/** Rejects with a message for the author. */
export async function loadModel(path: string, source: ModelSource): Promise<ModelAsset> {
  const bytes = await source.read(path)
  const { scene: root, animations: clips } = await new GLTFLoader()
    .setDRACOLoader(dracoLoader())
    .setMeshoptDecoder(MeshoptDecoder)
    .register((parser) => confine(parser, path, source))
    .parseAsync(bytes.slice().buffer, '')
    .catch((error) => {
      // A plain Error is ours or the loader's, and says what is wrong. Any other comes from reading damaged data.
      throw error?.constructor === Error ? error : new Error('It is damaged, or is no glTF 2 model.')
    })
  if (!root) throw new Error('It has no scene.')

  let [nodes, triangles] = [0, 0]
  root.traverse((node) => {
    nodes++
    // The primitives of a mesh are children of its node.
    if (node.userData.path === undefined) node.userData = { path: '', isCollider: false, ...node.parent?.userData }
    if (!(node instanceof Mesh)) return
    const { index, attributes } = node.geometry
    triangles += (((index ?? attributes.position)?.count ?? 0) / 3) * ((node as InstancedMesh).count ?? 1)
  })
  if (triangles > MOST_TRIANGLES) throw new Error(`It has ${triangles} triangles, and the most is ${MOST_TRIANGLES}.`)
  return { root, clips, nodes, triangles }
}

export function disposeModel({ root }: ModelAsset): void {
  root.traverse((node) => {
    if (!(node instanceof Mesh)) return
    node.geometry.dispose()
    for (const material of [node.material].flat()) {
      for (const value of Object.values(material)) if (value instanceof Texture) value.dispose()
      material.dispose()
    }
  })
}
