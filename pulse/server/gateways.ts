import * as z from 'zod'
import { GatewayFeed } from '../../proto/generated/scenelink/gateway.js'
import { tryParseJson } from '../protocol/parsing.js'
import { ADDRESS } from '../protocol/signatures.js'
import { type Credentials, Refusal } from '../protocol/verify-auth-chain.js'
import type { Connection } from '../transport/connection.js'
import type { Settings } from './settings.js'

// A gateway is a listener that may log players in on its own word, each on a connection of its own: a relay.

const VOUCHING = z.object({ player: z.string().regex(ADDRESS).toLowerCase() })

/** The wallet that a gateway's handshake names. Throws a `Refusal` unless the signer may vouch for it. */
export function vouchedWallet({ wallet, metadata }: Credentials, { gateways }: Settings): string {
  if (!gateways.includes(wallet)) {
    throw new Refusal(`The wallet ${wallet} is not a gateway here. Add it to the server's "gateways".`)
  }
  const player = tryParseJson(metadata, VOUCHING)?.player
  if (!player) throw new Refusal(`A gateway's metadata must name a wallet as "player".`)
  return player
}

/** A listener that is no gateway is told of required tickets too, so that its kernel lets nobody in past them. */
export function sendTerms(listener: Connection, wallet: string, { gateways, ticketRequired }: Settings): void {
  const terms = { mayVouch: gateways.includes(wallet), ticketRequired }
  if (terms.mayVouch || ticketRequired) send(listener, { $case: 'terms', terms })
}

export function sendAdmitted(listener: Connection, player: string): void {
  send(listener, { $case: 'admitted', admitted: player })
  listener.flush()
}

function send(listener: Connection, message: GatewayFeed['message']): void {
  listener.send(GatewayFeed.encode({ message }).finish(), true)
}
