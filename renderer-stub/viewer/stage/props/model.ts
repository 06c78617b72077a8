import type { PBGltfNodeModifiers_GltfNodeModifier } from '@dcl/ecs/dist-cjs/index.js'
import { DoubleSide, Group, type Material, Mesh, MeshBasicMaterial, SkinnedMesh } from 'three'
import { clone } from 'three/addons/utils/SkeletonUtils.js'
import { MODEL_SCALE, maskOf } from '../../../../scenes/contract/collider-rules.js'
import type { ModelAsset } from '../../assets/gltf.js'
import type { NodeFacts } from '../../assets/gltf-json.js'
import { COLLIDER_COLOUR } from '../outlines.js'
import type { Thing } from '../thing.js'
import { Animations } from './animations.js'
import { type Materials, reflectSky } from './materials.js'

/** The `userData` of a drawn mesh: whose it is, and the collision layers of a model's mesh. */
export interface MeshOwner {
  readonly scene: string
  readonly entity: number
  mask?: number
  readonly isInvisible?: boolean
}

interface Part extends NodeFacts {
  readonly mesh: Mesh
  readonly own: Material | Material[]
  outline?: Mesh
}

/** A collider is not drawn, but the pointer still meets it. */
const UNSEEN = new MeshBasicMaterial({ visible: false, side: DoubleSide })
const OUTLINE = new MeshBasicMaterial({ color: COLLIDER_COLOUR, wireframe: true })

/** A modifier names a node by its path, with or without the root's name. An empty path means every node. */
function modifies({ path }: PBGltfNodeModifiers_GltfNodeModifier, part: Part): boolean {
  return path === '' || path === part.path || path === part.path.slice(part.path.indexOf('/') + 1)
}

/** One entity's copy of a model. It shares geometry and materials with the others. */
export class Model extends Group {
  private readonly parts: Part[] = []
  private readonly clips: Animations

  constructor(asset: ModelAsset, { scene, entity }: Thing, onMissingClip: (clip: string) => void) {
    super()
    const root = clone(asset.root)
    root.scale.set(...MODEL_SCALE)
    root.traverse((mesh) => {
      if (!(mesh instanceof Mesh)) return
      const facts = mesh.userData as NodeFacts
      for (const material of [mesh.material].flat()) reflectSky(material)
      this.parts.push({ ...facts, mesh, own: facts.isCollider ? UNSEEN : mesh.material })
      mesh.userData = { scene, entity, isInvisible: facts.isCollider } satisfies MeshOwner
      mesh.receiveShadow = true
      // The bounds of a skin are those of its first pose.
      mesh.frustumCulled = !(mesh instanceof SkinnedMesh)
    })
    this.clips = new Animations(root, asset.clips, onMissingClip)
    this.matrixAutoUpdate = false
    this.add(root)
  }

  /** Returns whether it is still moving. */
  update(thing: Thing, materials: Materials, dt: number, showsColliders: boolean): boolean {
    this.matrix.copy(thing.world)
    this.matrixWorldNeedsUpdate = true
    this.visible = thing.isShown
    for (const part of this.parts) {
      const { mesh, isCollider } = part
      const modifier = isCollider ? undefined : thing.modifiers.findLast((it) => modifies(it, part))
      mesh.material = modifier?.material ? materials.of(modifier.material, true) : part.own
      mesh.castShadow = modifier?.castShadows ?? true
      const mask = maskOf(thing.model ?? {}, { isInvisible: isCollider, isSkinned: mesh instanceof SkinnedMesh })
      mesh.userData.mask = mask
      if (showsColliders && mask !== 0) part.outline ??= outlineOf(mesh)
      if (part.outline) part.outline.visible = showsColliders && mask !== 0
    }
    return this.clips.update(thing.animator, dt) && thing.isShown
  }

  override dispose(): void {
    this.removeFromParent()
    for (const { mesh } of this.parts) if (mesh instanceof SkinnedMesh) mesh.skeleton.dispose()
  }
}

function outlineOf(mesh: Mesh): Mesh {
  const outline = new Mesh(mesh.geometry, OUTLINE)
  outline.raycast = () => {}
  mesh.add(outline)
  return outline
}
