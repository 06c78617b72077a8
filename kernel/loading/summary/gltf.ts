// Opens a glTF or GLB file for its shapes alone. No image is read, and buffers come only from the scene's own assets.
import { posix } from 'node:path'
import { type Document, type GLTF, Logger, PlatformIO } from '@gltf-transform/core'
import { EXTMeshoptCompression, KHRDracoMeshCompression, KHRMeshQuantization } from '@gltf-transform/extensions'
import { type Limits, limitMessage } from '../../limits.js'
import { readAsset } from '../assets.js'

const DRACO = KHRDracoMeshCompression.EXTENSION_NAME
const MESHOPT = EXTMeshoptCompression.EXTENSION_NAME
/** The ratified form of `MESHOPT`. It has the same fields, and the same decoder reads it. */
const KHR_MESHOPT = 'KHR_meshopt_compression'
/** Compressed buffers may unpack to this many times the limit on a file. */
const MOST_GROWTH = 4
const NO_BYTES = new Uint8Array()

/** A model among a scene's assets, or one that was uploaded, which has to hold all its parts. */
export type ModelSource = { folder: string; path: string } | { content: Uint8Array }

/** Gives the library the model's own bytes, and nothing for any file that the model names. */
class OneFileIO extends PlatformIO {
  constructor(private readonly bytes: Uint8Array) {
    super()
  }

  protected readURI(uri: string): Promise<never> {
    return Promise.resolve(uri ? this.bytes : NO_BYTES) as Promise<never>
  }

  protected resolve(): string {
    return ''
  }

  protected dirname(): string {
    return ''
  }
}

/** `json` is the whole file. `document` has its nodes in the same order, with the positions and indices of their meshes. */
export async function openGltf(source: ModelSource, limits: Limits): Promise<{ json: GLTF.IGLTF; document: Document }> {
  const io = new OneFileIO(
    new Uint8Array('content' in source ? source.content : await readAsset(source.folder, source.path, limits)),
  )
  const { json, resources } = await io.readAsJSON('model').catch((error) => {
    throw new Error('It is not a whole glTF or GLB file.', { cause: error })
  })
  if (
    'content' in source &&
    [...(json.buffers ?? []), ...(json.images ?? [])].some(({ uri }) => uri && resources[uri] === NO_BYTES)
  )
    throw new Error('It names other files. Export it as one GLB, with its textures inside.')
  let size = 0
  for (const { uri } of json.buffers ?? []) {
    if (!uri || resources[uri] !== NO_BYTES || 'content' in source) continue
    resources[uri] = new Uint8Array(await readAsset(source.folder, pathOf(uri, source.path), limits))
    size += resources[uri].length
    if (size > limits.fileBytes) throw new Error(`Its buffers are too large: ${limitMessage(limits, 'fileBytes')}.`)
  }

  const shapes = shapesOf(json)
  checkSizes(shapes, (uri) => resources[uri ?? '@glb.bin']?.length ?? 0, limits)
  io.setLogger(new Logger(Logger.Verbosity.SILENT))
  io.registerExtensions([KHRDracoMeshCompression, EXTMeshoptCompression, KHRMeshQuantization])
  if (shapes.extensionsUsed?.includes(DRACO)) {
    const { default: draco } = await import('draco3dgltf')
    io.registerDependencies({ 'draco3d.decoder': await draco.createDecoderModule() })
  }
  if (shapes.extensionsUsed?.includes(MESHOPT)) {
    const { MeshoptDecoder } = await import('meshoptimizer/decoder')
    await MeshoptDecoder.ready
    io.registerDependencies({ 'meshopt.decoder': MeshoptDecoder })
  }
  return { json, document: await io.readJSON({ json: shapes, resources }) }
}

function pathOf(uri: string, model: string): string {
  if (/^([a-z][a-z\d+.-]*:|[/\\])/i.test(uri)) throw new Error(`Its buffer "${uri}" is outside the scene's folder.`)
  // Some exporters do not escape a "%" in a file's name.
  const name = uri.replace(/(%[\da-f]{2})+/gi, (escaped) => Buffer.from(escaped.replaceAll('%', ''), 'hex').toString())
  return posix.join(posix.dirname(model.replaceAll('\\', '/')), name)
}

/** The file less all that has no bearing on shapes, so that no material or unknown extension keeps it from loading. */
function shapesOf(json: GLTF.IGLTF): GLTF.IGLTF {
  const accessors = new Map<number, number>()
  const keep = (index: number): number => {
    if (!accessors.has(index)) accessors.set(index, accessors.size)
    return accessors.get(index) as number
  }
  const primitiveOf = ({ attributes, indices, mode, extensions }: GLTF.IMeshPrimitive): GLTF.IMeshPrimitive[] => {
    if (attributes.POSITION === undefined) return []
    const draco = extensions?.[DRACO] as Pick<GLTF.IMeshPrimitive, 'attributes'> | undefined
    const packed = draco && { [DRACO]: { ...draco, attributes: { POSITION: draco.attributes.POSITION } } }
    const kept = { attributes: { POSITION: keep(attributes.POSITION) }, mode, extensions: packed }
    return [indices === undefined ? kept : { ...kept, indices: keep(indices) }]
  }
  const withMeshopt = <T extends GLTF.IProperty>(part: T): T => {
    const meshopt = part.extensions?.[MESHOPT] ?? part.extensions?.[KHR_MESHOPT]
    return { ...part, extensions: meshopt ? { [MESHOPT]: meshopt } : undefined }
  }
  const meshes = json.meshes?.map(({ name, primitives }) => ({ name, primitives: primitives.flatMap(primitiveOf) }))
  const used = json.extensionsUsed?.map((name) => (name === KHR_MESHOPT ? MESHOPT : name))
  const extensions = [DRACO, MESHOPT].filter((name) => used?.includes(name))
  return {
    asset: json.asset,
    extensionsUsed: extensions,
    extensionsRequired: extensions,
    buffers: json.buffers?.map(withMeshopt),
    bufferViews: json.bufferViews?.map(withMeshopt),
    accessors: [...accessors.keys()].map((index) => json.accessors?.[index] as GLTF.IAccessor),
    meshes,
    nodes: json.nodes?.map(({ skin, camera, extensions, weights, ...node }) => node),
    scenes: json.scenes,
    scene: json.scene,
  }
}

/** The library believes the sizes that a file states, and would allocate them. */
function checkSizes(json: GLTF.IGLTF, lengthOf: (uri: string | undefined) => number, limits: Limits): void {
  let unpacked = 0
  for (const view of json.bufferViews ?? []) {
    const packed = view.extensions?.[MESHOPT] as (GLTF.IBufferView & { count: number }) | undefined
    const { buffer, byteOffset = 0, byteLength } = packed ?? view
    if (!(byteOffset + byteLength <= lengthOf(json.buffers?.[buffer]?.uri))) throw new Error('Its data is cut short.')
    if (packed) unpacked += Math.abs(packed.count * (packed.byteStride ?? 0))
  }
  if (!(unpacked <= MOST_GROWTH * limits.fileBytes))
    throw new Error(
      `It unpacks to over ${MOST_GROWTH} times what a file may have: ${limitMessage(limits, 'fileBytes')}.`,
    )
  // A triangle has three indices, and three vertices at most.
  const elements = (json.accessors ?? []).reduce((sum, { count }) => sum + Math.abs(count), 0)
  if (!(elements <= 6 * limits.modelTriangles)) throw tooManyTriangles(limits)
}

export function tooManyTriangles(limits: Limits): Error {
  return new Error(`It has too many triangles: ${limitMessage(limits, 'modelTriangles')}.`)
}
