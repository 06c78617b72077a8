// What an explorer signs for a scene, made with Decentraland's own library.
import { Authenticator } from '@dcl/crypto'
import { createUnsafeIdentity } from '@dcl/crypto/dist/crypto.js'

/** One login to an explorer: a wallet, and the ephemeral key that signs for it. */
export async function explorerLogin(wallet = createUnsafeIdentity()) {
  const identity = await Authenticator.initializeAuthChain(wallet.address, createUnsafeIdentity(), 60, async (text) =>
    Authenticator.createSignature(wallet, text),
  )
  return { wallet, identity, address: wallet.address.toLowerCase() }
}

/** The headers of a signed fetch. `forged` overrides what an honest explorer would sign. */
export function signedHeaders({ identity }, url: string, sceneId: string, forged = {}) {
  const { path = new URL(url).pathname, timestamp = Date.now(), metadata: other } = forged
  const metadata = JSON.stringify(other ?? { sceneId, isGuest: false, signer: 'decentraland-kernel-scene' })
  const chain = Authenticator.signPayload(identity, ['GET', path, timestamp, metadata].join(':').toLowerCase())
  return {
    ...Object.fromEntries(chain.map((link, index) => [`x-identity-auth-chain-${index}`, JSON.stringify(link)])),
    'x-identity-timestamp': String(timestamp),
    'x-identity-metadata': metadata,
  }
}
