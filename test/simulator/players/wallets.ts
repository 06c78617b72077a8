// The wallets of the simulator's players.
import { connectText, LINK_HEADER, METADATA_HEADER, TIMESTAMP_HEADER } from '../../../dist/pulse/protocol/auth-chain.js'
import { addressOf, sign } from '../../../dist/pulse/protocol/signatures.js'

const KEYS = [1, 2, 3].map((byte) => new Uint8Array(32).fill(byte))
export const WALLETS = KEYS.map(addressOf)

/** An identity whose wallet signs the challenge itself. One from `createIdentity` makes a login cost twice as much. */
export function identityOf(address, clock) {
  return {
    address,
    signHandshake({ serverId }) {
      const timestamp = String(Math.floor(clock.now()))
      const payload = connectText(serverId, timestamp, '{}')
      const signature = sign(payload, KEYS[WALLETS.indexOf(address)])
      const headers = {
        [`${LINK_HEADER}0`]: JSON.stringify({ type: 'SIGNER', payload: address }),
        [`${LINK_HEADER}1`]: JSON.stringify({ type: 'ECDSA_SIGNED_ENTITY', payload, signature }),
        [TIMESTAMP_HEADER]: timestamp,
        [METADATA_HEADER]: '{}',
      }
      return Buffer.from(JSON.stringify(headers))
    },
  }
}
