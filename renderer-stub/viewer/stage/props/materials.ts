import type { PBMaterial, TextureUnion } from '@dcl/ecs/dist-cjs/index.js'
import {
  ClampToEdgeWrapping,
  DataTexture,
  EquirectangularReflectionMapping,
  LinearFilter,
  type Material,
  MeshBasicMaterial,
  MeshStandardMaterial,
  MirroredRepeatWrapping,
  NearestFilter,
  RepeatWrapping,
  SRGBColorSpace,
  Texture,
} from 'three'
import type { Assets } from '../../assets/assets.js'
import { Retained } from '../retained.js'
import { colourFrom, texturesOf, within } from '../thing.js'

/** By `TextureWrapMode`. */
const WRAPPINGS = [RepeatWrapping, ClampToEdgeWrapping, MirroredRepeatWrapping]
const POINT_FILTER = 0
/** The values of `MaterialTransparencyMode`. */
const [OPAQUE, ALPHA_TEST, ALPHA_BLEND, TEST_AND_BLEND, AUTO] = [0, 1, 2, 3, 4]
const SKY = { width: 64, height: 32, below: [70, 66, 72, 255], above: [170, 185, 210, 255] }

/** What metals reflect. Without it they would be black. */
const sky = new DataTexture(
  Uint8Array.from({ length: SKY.width * SKY.height * 4 }, (_, at) => {
    const isAbove = at >= SKY.width * SKY.height * 2
    return (isAbove ? SKY.above : SKY.below)[at % 4] as number
  }),
  SKY.width,
  SKY.height,
)
Object.assign(sky, { mapping: EquirectangularReflectionMapping, colorSpace: SRGBColorSpace, needsUpdate: true })

export function reflectSky(material: Material): void {
  if (material instanceof MeshStandardMaterial) material.envMap = sky
}

function dispose(material: Material): void {
  for (const value of Object.values(material)) if (value instanceof Texture && value !== sky) value.dispose()
  material.dispose()
}

/** The three.js materials of one scene's `Material` values. Equal values share one. */
export class Materials extends Retained<string, Material> {
  private readonly keys = new WeakMap<PBMaterial, string>()

  constructor(private readonly assets: Assets) {
    super(dispose)
  }

  /** A model's texture coordinates start at the top of an image, and a primitive's at the bottom. */
  of(value: PBMaterial, isForModel: boolean): Material {
    if (!this.keys.has(value)) this.keys.set(value, JSON.stringify(value))
    const loaded = texturesOf(value).map((texture) => !!this.imageOf(texture))
    return this.get(`${isForModel} ${loaded} ${this.keys.get(value)}`, () => this.create(value, isForModel))
  }

  private imageOf({ tex }: TextureUnion): Texture | undefined {
    if (tex?.$case === 'texture') return this.assets.image(tex.texture.src) ?? undefined
    if (tex) this.assets.warn('This page has no avatar or video textures.')
    return undefined
  }

  private create({ material }: PBMaterial, isForModel: boolean): Material {
    const {
      texture,
      alphaTexture,
      alphaTest = 0.5,
    } = (material?.$case === 'unlit' ? material.unlit : material?.pbr) ?? {}
    const main = texture?.tex?.$case === 'texture' ? texture.tex.texture : undefined
    const { offset = { x: 0, y: 0 }, tiling = { x: 1, y: 1 } } = main ?? {}

    const mapOf = (union: TextureUnion | undefined, isColour: boolean): Texture | null => {
      const image = union && this.imageOf(union)
      if (!image || union.tex?.$case !== 'texture') return null
      const { wrapMode = 1, filterMode } = union.tex.texture
      const wrap = WRAPPINGS[wrapMode] ?? ClampToEdgeWrapping
      // A clone would have the image sent to the graphics card again.
      const map = Object.assign(new Texture(), {
        source: image.source,
        flipY: false,
        wrapS: wrap,
        wrapT: wrap,
      })
      Object.defineProperty(map, 'version', { get: () => image.version })
      map.magFilter = filterMode === POINT_FILTER ? NearestFilter : LinearFilter
      map.anisotropy = filterMode === POINT_FILTER ? 1 : 4
      if (isColour) map.colorSpace = SRGBColorSpace
      map.repeat.set(tiling.x, isForModel ? tiling.y : -tiling.y)
      map.offset.set(offset.x, 1 - offset.y - (isForModel ? tiling.y : 0))
      return map
    }
    const maps = { map: mapOf(texture, true), alphaMap: mapOf(alphaTexture, false) }

    if (material?.$case === 'unlit') {
      const { diffuseColor } = material.unlit
      const cutout = maps.alphaMap ? { transparent: true } : { alphaTest: within(alphaTest, 1) }
      return new MeshBasicMaterial({ ...maps, ...cutout, color: colourFrom(diffuseColor) })
    }
    const {
      albedoColor,
      emissiveColor,
      emissiveIntensity = 2,
      metallic = 0.5,
      roughness = 0.5,
      ...pbr
    } = material?.pbr ?? {}
    const opacity = within(albedoColor?.a ?? 1, 1)
    const { transparencyMode: asked = AUTO } = pbr
    const mode = asked !== AUTO ? asked : maps.alphaMap || opacity < 1 ? ALPHA_BLEND : OPAQUE
    const transparent = mode === ALPHA_BLEND || mode === TEST_AND_BLEND
    return new MeshStandardMaterial({
      ...maps,
      color: colourFrom(albedoColor),
      emissive: colourFrom(emissiveColor ?? { r: 0, g: 0, b: 0 }),
      emissiveIntensity: within(emissiveIntensity, 100),
      emissiveMap: mapOf(pbr.emissiveTexture, true),
      normalMap: mapOf(pbr.bumpTexture, false),
      metalness: within(metallic, 1),
      roughness: within(roughness, 1),
      envMap: sky,
      opacity,
      transparent,
      depthWrite: !transparent,
      alphaTest: mode === ALPHA_TEST || mode === TEST_AND_BLEND ? within(alphaTest, 1) : 0,
    })
  }
}
