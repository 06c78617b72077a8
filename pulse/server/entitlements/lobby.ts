import * as z from 'zod'
import { PlainError } from '../../../platform/errors.js'
import { requestJson } from '../../../platform/http/requests.js'
import type { RedeemRequest, Redemption } from '../../entitlements/hooks.js'

const MAX_ANSWER_BYTES = 16_384
const ACCEPTED = z.object({ address: z.string().toLowerCase(), entitlement: z.union([z.base64(), z.base64url()]) })
const REFUSED = z.object({ refused: z.enum(['unknown', 'expired', 'used', 'wrong-wallet']).catch('unknown') })

/** Redeems a ticket with a lobby over HTTP. Throws if the lobby neither accepts nor refuses the ticket. */
export async function redeemAt(
  url: string,
  secret: string,
  { signal, ...request }: RedeemRequest,
): Promise<Redemption> {
  const headers = { 'content-type': 'application/json', ...(secret && { authorization: `Bearer ${secret}` }) }
  const init = { method: 'POST', headers, body: JSON.stringify(request), signal }
  const { status, body } = await requestJson(url, init, MAX_ANSWER_BYTES)

  // A 403 without a `refused` field more likely comes from a proxy than from the lobby.
  const isRefusal = status === 403 && typeof body === 'object' && body !== null && 'refused' in body
  if (isRefusal) return REFUSED.parse(body)
  if (status !== 200) throw new PlainError(`it answered with status ${status}`)
  const { data } = ACCEPTED.safeParse(body)
  if (!data) throw new PlainError('its answer is not JSON with "address" and a base64 "entitlement"')
  if (data.address !== request.address) return { refused: 'wrong-wallet' }
  return { entitlement: Buffer.from(data.entitlement, 'base64') }
}
