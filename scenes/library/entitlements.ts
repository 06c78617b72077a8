import type { GetPlayerEntitlementResponse } from '../../proto/generated/scenelink/entitlements.js'
import { invalid, ScenelinkError } from '../contract/errors.js'
import { needKernel } from './runtime.js'

declare const require: (name: '~system/Entitlements') => {
  getPlayerEntitlement(request: { address: string }): Promise<GetPlayerEntitlementResponse>
}

/**
 * The entitlement that the lobby gave the player with this wallet, or `undefined` if the player had no ticket. It
 * resolves within the tick, and rejects as `denied` unless the operator lets this scene read entitlements.
 */
export async function getPlayerEntitlement(address: string): Promise<Uint8Array | undefined> {
  needKernel()
  if (typeof address !== 'string') throw invalid('getPlayerEntitlement() takes the address in PlayerIdentityData.')
  const { entitlement, refusal } = await require('~system/Entitlements').getPlayerEntitlement({ address })
  if (refusal) throw new ScenelinkError('denied', refusal)
  return entitlement
}
