import type {
  PBAnimator,
  PBAudioSource,
  PBAvatarAttach,
  PBAvatarShape,
  PBGltfContainer,
  PBGltfNodeModifiers_GltfNodeModifier,
  PBMaterial,
  PBMeshRenderer,
  PBPointerEvents_Entry,
  PBTextShape,
  TextureUnion,
} from '@dcl/ecs/dist-cjs/index.js'
import { Color, MathUtils, Matrix4, Quaternion, SRGBColorSpace, Vector3 } from 'three'
import { CAMERA_ENTITY } from '../../../crdt/entity.js'
import { components, type SceneView } from '../../index.js'
import { type Profile, profileOf } from '../player/profile.js'
import { readerOf } from '../reader.js'
import type { Target } from '../selection.js'
import type { Solid } from './batches.js'
import { colliderOutline, triggerOutlines } from './outlines.js'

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
  /** The entity that a billboard faces. */
  readonly facing: number
  readonly solid: Solid | undefined
  /** Present if the solid has a texture, and so is drawn by itself. */
  readonly textured: { material: PBMaterial; uvs: readonly number[]; castsShadow: boolean } | undefined
  /** Its `MeshCollider` and its `TriggerArea`. */
  readonly outlines: readonly Solid[]
  readonly model: PBGltfContainer | undefined
  readonly modifiers: readonly PBGltfNodeModifiers_GltfNodeModifier[]
  readonly animator: PBAnimator | undefined
  readonly attachment: PBAvatarAttach | undefined
  readonly sound: PBAudioSource | undefined
  /** The name of a component that this page cannot play. */
  readonly unplayable: string | undefined
  readonly text: PBTextShape | undefined
  readonly avatar: PBAvatarShape | undefined
  /** What an avatar's player has chosen to be called and to wear. */
  readonly profile: Profile | undefined
  readonly teleports: number
  readonly hasCollider: boolean
  readonly pointerEvents: readonly PBPointerEvents_Entry[]
}

const ALL_AXES = 7
const UNPLAYABLE = [components.AudioStream, components.VideoPlayer, components.NftShape]
/** A box has the most: two for each corner of six faces. */
const MOST_UVS = 48
/** The values of `MaterialTransparencyMode` with which alpha blends. */
const BLENDING = [2, 3, 4]

/** Clamps a value between 0 and `most`. NaN becomes 0. */
export const within = (value: number, most: number): number => MathUtils.clamp(value || 0, 0, most)

export function colourFrom({ r, g, b }: { r: number; g: number; b: number } = { r: 1, g: 1, b: 1 }): Color {
  return new Color().setRGB(within(r, 1), within(g, 1), within(b, 1), SRGBColorSpace)
}

const widened = new Matrix4()
const widths = new Vector3()

/** The matrix with which a solid is drawn. The result is valid until the next call. */
export function matrixOf(solid: Solid, world: Matrix4): Matrix4 {
  return solid.girth ? widened.copy(world).scale(widths.set(solid.girth, 1, solid.girth)) : world
}

export function texturesOf({ material }: PBMaterial): TextureUnion[] {
  const pbr = material?.$case === 'pbr' ? material.pbr : undefined
  const { texture, alphaTexture } = (material?.$case === 'unlit' ? material.unlit : pbr) ?? {}
  return [texture, alphaTexture, pbr?.emissiveTexture, pbr?.bumpTexture].flatMap((it) => (it?.tex ? it : []))
}

function texturedOf(mesh: PBMeshRenderer['mesh'], value: PBMaterial | undefined): Thing['textured'] {
  if (!mesh || !value?.material || texturesOf(value).length === 0) return undefined
  const { castShadows = true } = value.material.$case === 'pbr' ? value.material.pbr : value.material.unlit
  const uvs = mesh.$case === 'box' ? mesh.box.uvs : mesh.$case === 'plane' ? mesh.plane.uvs : []
  return { material: value, uvs: uvs.slice(0, MOST_UVS), castsShadow: castShadows }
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

function formOf(mesh: NonNullable<PBMeshRenderer['mesh']>): Pick<Solid, 'shape' | 'radii' | 'girth'> {
  if (mesh.$case !== 'cylinder') return { shape: mesh.$case }
  const { radiusTop = 0.5, radiusBottom = 0.5 } = mesh.cylinder
  const [top, bottom] = [within(radiusTop, 1e6), within(radiusBottom, 1e6)]
  const girth = 2 * Math.max(top, bottom, 1e-6)
  return { shape: 'cylinder', radii: [top / girth, bottom / girth], girth }
}

/** Reads an entity's drawable components. Undefined if the entity is gone or affects nothing that is drawn. */
export function readThing(view: SceneView, { scene, entity }: Target): Thing | undefined {
  const read = readerOf(view, entity)
  const transform = read(components.Transform)
  const model = read(components.GltfContainer)
  const text = read(components.TextShape)
  const avatar = read(components.AvatarShape) as PBAvatarShape | undefined
  const pointerEvents = read(components.PointerEvents)?.pointerEvents ?? []
  const drawn = read(components.MeshRenderer)?.mesh
  const collider = read(components.MeshCollider)?.mesh as PBMeshRenderer['mesh']
  const mesh = drawn ?? (pointerEvents.length > 0 ? collider : undefined)
  const trigger = read(components.TriggerArea)
  const attachment = read(components.AvatarAttach)
  const sound = read(components.AudioSource)
  const unplayable = UNPLAYABLE.find((component) => view.has(entity, component))?.componentName
  const visibility = read(components.VisibilityComponent)
  const parts = [transform, mesh, text, avatar, model, visibility, collider, trigger, attachment, sound, unplayable]
  if (!parts.some(Boolean)) return undefined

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
  const material = form && (read(components.Material) as PBMaterial | undefined)
  const billboard = read(components.Billboard)
  const visible = visibility && (visibility.visible ?? true)
  return {
    ...{ scene, entity, local, model, text, avatar, pointerEvents, visible, attachment, sound, unplayable },
    parent: transform?.parent ?? 0,
    world: new Matrix4(),
    isShown: true,
    childrenVisible: visibility?.propagateToChildren ? visible : undefined,
    billboard: billboard ? (billboard.billboardMode ?? ALL_AXES) : 0,
    facing: billboard?.targetEntity ?? CAMERA_ENTITY,
    solid: form && { ...form, ...paintOf(material), ...(!drawn && { opacity: 0 }) },
    textured: texturedOf(drawn as PBMeshRenderer['mesh'], material),
    outlines: [
      ...(collider ? [colliderOutline(formOf(collider))] : []),
      ...(trigger ? triggerOutlines(trigger.mesh) : []),
    ],
    modifiers: ((model && read(components.GltfNodeModifiers)?.modifiers) ?? []) as Thing['modifiers'],
    animator: model && (read(components.Animator) as PBAnimator | undefined),
    hasCollider: view.has(entity, components.MeshCollider),
    profile: avatar && profileOf(read(components.Presence)),
    teleports: (avatar && read(components.AvatarMotion)?.teleports) ?? 0,
  }
}
