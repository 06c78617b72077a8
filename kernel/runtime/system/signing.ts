// The headers of a signed fetch (ADR-44), with the metadata that explorers give a scene's request (ADR-289).
import { createHash } from 'node:crypto'
import { createRequestSigner, type RequestSigner } from '../../../pulse/client/identity.js'
import { SCENE_SIGNER } from '../../../pulse/protocol/auth-chain.js'
import { PARCEL_METRES } from '../../../pulse/protocol/parcels.js'
import type { RunSpec } from '../runner.js'
import { type HttpRequest, IDENTITY_HEADERS } from './http.js'
import { REALM, sceneIdOf } from './realm.js'

/** No other method is signed, since the text for `connect` would be a login to Pulse. */
const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS']

/** Returns a function that gives a request's headers, with a signature by the kernel's wallet in place of any other. */
export function signerFor({ info, signingKey }: RunSpec): (url: URL, request: HttpRequest) => Record<string, string> {
  let sign: RequestSigner | undefined
  const { x = 0, z = 0 } = info.origin ?? {}
  const scene = {
    signer: SCENE_SIGNER,
    sceneId: sceneIdOf(info),
    parcel: `${x / PARCEL_METRES},${z / PARCEL_METRES}`,
    tld: 'org',
    network: 'mainnet',
    isGuest: false,
    realm: { hostname: REALM.baseUrl, protocol: REALM.commsAdapter, serverName: REALM.realmName },
  }

  return (url, { method, headers, body }) => {
    if (!METHODS.includes(method.toUpperCase())) throw new Error(`"method" must be one of ${METHODS.join(', ')}.`)
    sign ??= createRequestSigner(signingKey)
    const hashPayload = body ? createHash('sha256').update(body).digest('hex') : undefined
    const own = Object.entries(headers).filter(([name]) => !name.toLowerCase().startsWith(IDENTITY_HEADERS))
    return { ...Object.fromEntries(own), ...sign(method, url.pathname, JSON.stringify({ ...scene, hashPayload })) }
  }
}
