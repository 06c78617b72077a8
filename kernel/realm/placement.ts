import type { Parcel } from '../../proto/generated/scenelink/scene_info.js'
import { formatParcel, PARCEL_METRES } from '../../pulse/protocol/parcels.js'
import type { Definition } from '../loading/definition.js'
import type { World } from '../world/world.js'

export interface Placed {
  definition: Definition
  /** An explorer runs it everywhere, and finds it under no parcel. */
  isGlobal: boolean
}

export const baseOf = ({ manifest: { origin } }: Definition): Parcel => ({
  x: origin.x / PARCEL_METRES,
  z: origin.z / PARCEL_METRES,
})

/** Every entity has parcels, so a portable scene names that of its origin. */
export const pointersOf = (scene: Definition): string[] =>
  (scene.manifest.parcels.length > 0 ? scene.manifest.parcels : [baseOf(scene)]).map(formatParcel)

/**
 * The scenes of this kernel as a realm has them, in the order of their loading, and the global ones last. An explorer
 * takes one scene for a parcel, and needs one to stand in.
 */
export function placeScenes(world: World, warn: (scene: string, text: string) => void = () => {}): Placed[] {
  const all = [...world.scenes.values()].flatMap(({ hosted }) => hosted?.definition ?? [])
  const portable = all.filter(({ manifest }) => manifest.parcels.length === 0)
  const grounded = all.filter(({ manifest }) => manifest.parcels.length > 0)
  if (grounded.length === 0) grounded.push(...portable.splice(0, 1))

  const holders = new Map<string, string>()
  const placed: Placed[] = []
  for (const definition of grounded) {
    const pointers = pointersOf(definition)
    const taken = pointers.find((pointer) => holders.has(pointer))
    if (taken) {
      warn(
        definition.name,
        `Explorers do not get this scene: "${holders.get(taken)}" has the parcel ${taken}. Move one.`,
      )
      continue
    }
    for (const pointer of pointers) holders.set(pointer, definition.name)
    placed.push({ definition, isGlobal: false })
  }
  return [...placed, ...portable.map((definition) => ({ definition, isGlobal: true }))]
}
