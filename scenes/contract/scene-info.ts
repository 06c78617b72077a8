import type { Vector } from '../../crdt/transform.js'
import type * as proto from '../../proto/generated/scenelink/scene_info.js'

export interface SceneInfo {
  /** A name keeps its id for as long as the kernel runs. */
  readonly id: number
  readonly name: string
  /** The corner of the base parcel, in world metres. Positions in the scene are relative to this point. */
  readonly origin: Readonly<Vector>
  /** Empty for a portable scene. */
  readonly parcels: readonly { readonly x: number; readonly z: number }[]
  readonly loaded: boolean
}

export function sceneInfoOf({ id, name, origin, parcels, loaded }: proto.SceneInfo): SceneInfo {
  return { id, name, origin: origin ?? { x: 0, y: 0, z: 0 }, parcels, loaded }
}

/** The name of the built-in scene that holds the players. */
export const AVATARS = 'avatars'
