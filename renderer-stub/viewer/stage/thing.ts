import type {
  PBAvatarShape,
  PBMaterial,
  PBMeshRenderer,
  PBPointerEvents_Entry,
  PBTextShape,
} from '@dcl/ecs/dist-cjs/index.js'
import { Color, MathUtils, Matrix4, Quaternion, SRGBColorSpace, Vector3 } from 'three'
import { components, type SceneView } from '../../index.js'
import { type Profile, profileOf } from '../player/profile.js'
import { readerOf } from '../reader.js'
import type { Target } from '../selection.js'
import type { Solid } from './batches.js'

export interface Thing extends Target {
  readonly parent: number
  readonly local: Matrix4
  /** The matrix with the parents and the scene's origin applied. `Scenery.place` updates it, and `isShown` too. */
  readonly world: Matrix4
  isShown: boolean
  /** What `VisibilityComponent` says of the entity, and of its children. */
  readonly visible: boolean | undefined
  readonly childrenVisible: boolean | undefined
  /** The bits of `BillboardMode`. */
  readonly billboard: number
  readonly solid: Solid | undefined
  /** The horizontal scale of a cylinder, whose `solid` has its radii normalised to at most 0.5. Otherwise 1. */
  readonly girth: number
  readonly model: string | undefined
  readonly text: PBTextShape | undefined
  readonly avatar: PBAvatarShape | undefined
  /** What an avatar's player has chosen to be called and to wear. */
  readonly profile: Profile | undefined
  readonly teleports: number
  readonly hasCollider: boolean
  readonly pointerEvents: readonly PBPointerEvents_Entry[]
}

const ALL_AXES = 7
const PLACEHOLDER: Solid = { shape: 'box', colour: new Color('#9fb4d8'), opacity: 0.4 }
/** The values of `MaterialTransparencyMode` with which alpha blends. */
const BLENDING = [2, 3, 4]

/** Clamps a value between 0 and `most`. NaN becomes 0. */
export const within = (value: number, most: number): number => MathUtils.clamp(value || 0, 0, most)

export function colourFrom({ r, g, b }: { r: number; g: number; b: number } = { r: 1, g: 1, b: 1 }): Color {
  return new Color().setRGB(within(r, 1), within(g, 1), within(b, 1), SRGBColorSpace)
}

function paintOf({ material }: PBMaterial = {}): Omit<Solid, 'shape'> {
  if (material?.$case === 'unlit') return { colour: colourFrom(material.unlit.diffuseColor), isUnlit: true }
  const { albedoColor, emissiveColor, emissiveIntensity = 2, transparencyMode = 4 } = material?.pbr ?? {}
  const opacity = BLENDING.includes(transparencyMode) ? within(albedoColor?.a ?? 1, 1) : 1
  const glow = emissiveColor && colourFrom(emissiveColor).multiplyScalar(within(emissiveIntensity, 1))
  // An instance has only one colour, so an emissive material is drawn unlit in its emissive colour.
  if (glow && Math.max(glow.r, glow.g, glow.b) > 0.25) return { colour: glow, opacity, isUnlit: true }
  return { colour: colourFrom(albedoColor), opacity }
}

function formOf(mesh: NonNullable<PBMeshRenderer['mesh']>): Pick<Solid, 'shape' | 'radii'> & { girth: number } {
  if (mesh.$case !== 'cylinder') return { shape: mesh.$case, girth: 1 }
  const { radiusTop = 0.5, radiusBottom = 0.5 } = mesh.cylinder
  const [top, bottom] = [within(radiusTop, 1e6), within(radiusBottom, 1e6)]
  const girth = 2 * Math.max(top, bottom, 1e-6)
  return { shape: 'cylinder', radii: [top / girth, bottom / girth], girth }
}

/** Reads an entity's drawable components. Undefined if the entity is gone or affects nothing that is drawn. */
export function readThing(view: SceneView, { scene, entity }: Target): Thing | undefined {
  const read = readerOf(view, entity)
  const transform = read(components.Transform)
  const model = read(components.GltfContainer)?.src
  const text = read(components.TextShape)
  const avatar = read(components.AvatarShape) as PBAvatarShape | undefined
  const pointerEvents = read(components.PointerEvents)?.pointerEvents ?? []
  const drawn = read(components.MeshRenderer)?.mesh
  const mesh = drawn ?? (pointerEvents.length > 0 && !model ? read(components.MeshCollider)?.mesh : undefined)
  const visibility = read(components.VisibilityComponent)
  if (!transform && !mesh && !text && !avatar && !model && !visibility) return undefined

  const local = new Matrix4()
  if (transform) {
    const { position, rotation, scale } = transform
    local.compose(
      new Vector3().copy(position),
      new Quaternion().copy(rotation as Quaternion).normalize(),
      new Vector3().copy(scale),
    )
  }
  const form = mesh && formOf(mesh as NonNullable<PBMeshRenderer['mesh']>)
  const paint = form && paintOf(read(components.Material))
  const billboard = read(components.Billboard)
  const visible = visibility && (visibility.visible ?? true)
  return {
    ...{ scene, entity, local, model, text, avatar, pointerEvents, visible },
    parent: transform?.parent ?? 0,
    world: new Matrix4(),
    isShown: true,
    childrenVisible: visibility?.propagateToChildren ? visible : undefined,
    billboard: billboard ? (billboard.billboardMode ?? ALL_AXES) : 0,
    solid: form && paint ? { ...form, ...paint, ...(!drawn && { opacity: 0 }) } : model ? PLACEHOLDER : undefined,
    hasCollider: view.has(entity, components.MeshCollider),
    girth: form?.girth ?? 1,
    profile: avatar && profileOf(read(components.Presence)),
    teleports: (avatar && read(components.AvatarMotion)?.teleports) ?? 0,
  }
}
