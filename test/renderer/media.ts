// Models, images and sounds for tests. The models are written by glTF Transform, with the real encoders.
import { crc32, deflateSync } from 'node:zlib'
import { Document, NodeIO } from '@gltf-transform/core'
import { EXTMeshoptCompression, KHRDracoMeshCompression } from '@gltf-transform/extensions'
import draco from 'draco3dgltf'
import { MeshoptEncoder } from 'meshoptimizer'
import { folderOf } from '../command.js'
import { scene } from '../worlds.js'

/** A flat square of `cells` by `cells` pairs of triangles, in the model's own frame. With `isUpright` it faces along z. */
export interface Square {
  name: string
  size?: number
  at?: number[]
  cells?: number
  isUpright?: boolean
  colour?: number[]
  image?: Uint8Array
}

interface ModelOptions {
  /** The seconds of each animation, which moves the first square 4 m up. */
  clips?: Record<string, number>
  compression?: 'draco' | 'meshopt'
}

export function modelOf(squares: Square[], { clips = {} }: ModelOptions = {}): Document {
  const document = new Document()
  const buffer = squares.length > 0 ? document.createBuffer() : null
  const accessor = (type, array) => document.createAccessor().setType(type).setArray(array).setBuffer(buffer)
  const top = document.createScene()
  for (const { name, size = 1, at = [0, 0, 0], cells = 1, isUpright, colour, image } of squares) {
    const side = cells + 1
    const uvs = Array.from({ length: side ** 2 }, (_, n) => [(n % side) / cells, Math.floor(n / side) / cells])
    const points = uvs.flatMap(([u, v]) => (isUpright ? [u - 0.5, v - 0.5, 0] : [u - 0.5, 0, v - 0.5]))
    const indices = Array.from({ length: cells ** 2 }, (_, n) => n + Math.floor(n / cells)).flatMap((n) =>
      [0, side, 1, 1, side, side + 1].map((step) => n + step),
    )
    const material = document.createMaterial().setDoubleSided(true).setMetallicFactor(0)
    if (colour) material.setBaseColorFactor([0, 0, 0, 1]).setEmissiveFactor(colour)
    if (image) {
      const texture = document.createTexture().setImage(image).setMimeType('image/png')
      material.setBaseColorFactor([0, 0, 0, 1]).setEmissiveFactor([1, 1, 1]).setEmissiveTexture(texture)
    }
    const primitive = document
      .createPrimitive()
      .setAttribute(
        'POSITION',
        accessor(
          'VEC3',
          Float32Array.from(points, (it) => it * size),
        ),
      )
      .setAttribute('TEXCOORD_0', accessor('VEC2', Float32Array.from(uvs.flat())))
      .setIndices(accessor('SCALAR', Uint32Array.from(indices)))
      .setMaterial(material)
    top.addChild(document.createNode(name).setMesh(document.createMesh().addPrimitive(primitive)).setTranslation(at))
  }
  for (const [name, seconds] of Object.entries(clips)) {
    const sampler = document
      .createAnimationSampler()
      .setInput(accessor('SCALAR', Float32Array.of(0, seconds)))
      .setOutput(accessor('VEC3', Float32Array.of(0, 0, 0, 0, 4, 0)))
    const channel = document.createAnimationChannel().setSampler(sampler).setTargetPath('translation')
    document.createAnimation(name).addSampler(sampler).addChannel(channel.setTargetNode(top.listChildren()[0]))
  }
  return document
}

export async function glbOf(squares: Square[], options: ModelOptions = {}): Promise<Uint8Array> {
  const document = modelOf(squares, options)
  const io = new NodeIO().registerExtensions([KHRDracoMeshCompression, EXTMeshoptCompression])
  if (options.compression === 'draco') {
    io.registerDependencies({ 'draco3d.encoder': await draco.createEncoderModule() })
    document.createExtension(KHRDracoMeshCompression).setRequired(true)
  } else if (options.compression === 'meshopt') {
    await MeshoptEncoder.ready
    io.registerDependencies({ 'meshopt.encoder': MeshoptEncoder })
    document.createExtension(EXTMeshoptCompression).setRequired(true)
  }
  return io.writeBinary(document)
}

/** A tone, as 8-bit samples at 8 kHz. */
export function wavOf(seconds: number): Buffer {
  const samples = Uint8Array.from({ length: 8000 * seconds }, (_, n) => 128 + 100 * Math.sin(n / 3))
  const words = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer)
  const [oneChannelOfPcm, oneByteASample] = [0x1_0001, 0x8_0001]
  const parts = ['RIFF', words(36 + samples.length), 'WAVEfmt ', words(16, oneChannelOfPcm, 8000, 8000, oneByteASample)]
  return Buffer.concat([...parts, 'data', words(samples.length), samples].map((it) => Buffer.from(it)))
}

/** An image of 4 by 4 pixels in one colour. */
export function pngOf(...rgb: number[]): Buffer {
  const word = (value: number) => Buffer.from(Uint32Array.of(value).buffer).reverse()
  function chunk(type: string, data: Buffer) {
    const body = Buffer.concat([Buffer.from(type), data])
    return [word(data.length), body, word(crc32(body))]
  }
  const header = Buffer.concat([word(4), word(4), Buffer.from([8, 2, 0, 0, 0])])
  const rows = Buffer.from(Array(4).fill([0, rgb, rgb, rgb, rgb]).flat(2))
  const chunks = [chunk('IHDR', header), chunk('IDAT', deflateSync(rows)), chunk('IEND', Buffer.alloc(0))]
  return Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), ...chunks.flat()])
}

/** Away from parcel 0,0, where the scene's frame and the world's would be the same. */
export const AWAY = { base: '10,-5', parcels: ['10,-5'] }
export const inWorld = (x: number, y: number, z: number) => ({ x: 160 + x, y, z: z - 80 })

/** `add({ Transform: …, Raycast: … })` makes an entity, and `set(entity, { … })` changes one. `null` deletes a component. */
export const BUILDER = `
  export function set(entity, components) {
    for (const [name, value] of Object.entries(components))
      value ? ecs[name].createOrReplace(entity, value) : ecs[name].deleteFrom(entity)
    return entity
  }
  export const add = (components) => set(engine.addEntity(), components)
  export const remove = (entity) => void engine.removeEntity(entity)
  export const get = (entity, name) => ecs[name].getOrNull(entity)`

/** The folder of a scene `stage`, with these files. */
export function stageWith(files: object, source = BUILDER, manifest: object = { scene: AWAY }): string {
  const main = { 'scene.json': { main: 'index.ts', ...manifest }, 'index.ts': scene('', source).source }
  return folderOf('stage', { ...main, ...files })
}
