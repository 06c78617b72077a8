import type { SceneListenerAoi } from '../../../proto/generated/decentraland/pulse/pulse_client.js'
import { PARCEL_COUNT, parcelIndexOf } from '../../protocol/parcels.js'

export class ListenerArea {
  private marks?: Map<string, Uint8Array>

  constructor(private readonly announced: SceneListenerAoi[]) {}

  /** For each realm, a byte per parcel that is 1 if watched. Built lazily, so rapid area updates stay cheap. */
  get realms(): Map<string, Uint8Array> {
    this.marks ??= this.mark()
    return this.marks
  }

  private mark(): Map<string, Uint8Array> {
    const realms = new Map<string, Uint8Array>()
    for (const { realm, parcelRects } of this.announced) {
      const marked = realms.get(realm) ?? new Uint8Array(PARCEL_COUNT)
      realms.set(realm, marked)
      for (const { minX, minZ, maxX, maxZ } of parcelRects) {
        for (let z = minZ; z <= maxZ; z++) marked.fill(1, parcelIndexOf(minX, z), parcelIndexOf(maxX, z) + 1)
      }
    }
    return realms
  }
}
