import { STYLE_PATHS } from './address.js'
import type { Entity, Listing } from './listing.js'

/** The desktop explorer asks Decentraland about a realm that is named `main`, after a Catalyst, or `*.dcl.eth`. */
const REALM_NAME = 'scenelink'

/** The answer to `/about` (ADR-110). */
export function aboutOf({ url, style, entities, byPointer }: Listing): object {
  const base = url.replace(/^ws/, 'http') + STYLE_PATHS[style]
  const urnOf = ({ id }: Entity): string => `urn:decentraland:entity:${id}?=&baseUrl=${base}/content/contents/`
  const scenesUrn = entities.filter(({ isGlobal }) => !isGlobal).map(urnOf)
  return {
    healthy: true,
    acceptingUsers: true,
    bff: { healthy: false, publicUrl: base },
    content: { healthy: true, publicUrl: `${base}/content` },
    lambdas: { healthy: true, publicUrl: `${base}/lambdas` },
    comms: { healthy: true, protocol: 'v3', fixedAdapter: 'offline:offline' },
    configurations: {
      realmName: REALM_NAME,
      networkId: 1,
      globalScenesUrn: entities.filter(({ isGlobal }) => isGlobal).map(urnOf),
      ...(style === 'world' ? { scenesUrn } : { scenesUrn: [], localSceneParcels: [...byPointer.keys()] }),
    },
  }
}
