// Which meshes of a glTF model are colliders, and on which layers, as the desktop and Bevy explorers decide it.

/** The bits of `ColliderLayer` that have a meaning of their own. */
export const LAYERS = { pointer: 1, physics: 2, player: 4, mainPlayer: 8 } as const

/** The layers of a `MeshCollider`, and of a model's invisible meshes, unless the scene names others. */
export const DEFAULT_MASK: number = LAYERS.pointer | LAYERS.physics

/** A model's coordinates are multiplied by this to be its entity's, since glTF is right-handed and scenes are not. */
export const MODEL_SCALE = [-1, 1, 1] as const

/** The names that a file gives a node with a mesh, that mesh, and the node's parent. */
export interface MeshNames {
  node: string
  mesh?: string
  parent?: string
}

/** The fields of a `GltfContainer` that choose layers. */
export interface ModelMasks {
  visibleMeshesCollisionMask?: number
  invisibleMeshesCollisionMask?: number
}

/** The name by which a mesh is a collider and is not drawn. Undefined for a visible mesh. */
export function colliderNameOf({ node, mesh, parent }: MeshNames): string | undefined {
  return [node, mesh, parent].find((name) => name?.toLowerCase().includes('_collider'))
}

/** The layers of one mesh of a model. With 0 it is no collider. A skinned mesh has none unless the scene asks. */
export function maskOf(masks: ModelMasks, mesh: { isInvisible: boolean; isSkinned: boolean }): number {
  if (!mesh.isInvisible) return masks.visibleMeshesCollisionMask ?? 0
  return masks.invisibleMeshesCollisionMask ?? (mesh.isSkinned ? 0 : DEFAULT_MASK)
}
