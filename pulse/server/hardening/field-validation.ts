import type { PlayerInitialState, SceneListenerAoi } from '../../../proto/generated/decentraland/pulse/pulse_client.js'
import { areaOf, GRID_TEXT, isOnGrid } from '../../protocol/parcels.js'
import { emoteError, realmError, stateError } from '../../protocol/validity.js'
import type { Settings } from '../settings.js'

// Validation that only the server does. The checks that clients also make are in protocol/validity.ts.

export function initialStateError({ state, realm, emoteId, emoteDurationMs }: PlayerInitialState): string | undefined {
  return stateError(state) ?? realmError(realm) ?? (emoteId ? emoteError(emoteId, emoteDurationMs) : undefined)
}

export function areaError(aoi: SceneListenerAoi[], settings: Settings): string | undefined {
  const { maxListenerRealms, maxListenerParcels } = settings
  if (aoi.length > maxListenerRealms) return `a listener may watch ${maxListenerRealms} realms, not ${aoi.length}`

  let parcels = 0
  for (const { realm, parcelRects } of aoi) {
    const fault = realmError(realm)
    if (fault) return fault
    for (const rect of parcelRects) {
      const { minX, minZ, maxX, maxZ } = rect
      if (minX > maxX || minZ > maxZ || !isOnGrid(minX, minZ) || !isOnGrid(maxX, maxZ)) {
        return `${minX},${minZ} to ${maxX},${maxZ} is not a rectangle within ${GRID_TEXT}`
      }
      parcels += areaOf(rect)
    }
  }
  return parcels > maxListenerParcels ? `a listener may watch ${maxListenerParcels} parcels, not ${parcels}` : undefined
}
