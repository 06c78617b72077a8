import type { Login } from '../../../proto/generated/scenelink/player.js'
import { proofPath } from '../../../pulse/protocol/auth-chain.js'
import { Refusal, verifyAuthChain } from '../../../pulse/protocol/verify-auth-chain.js'

/** The nonce makes a proof fresh, so this only has to allow for a player's clock. */
const TIMESTAMP_WINDOW_MS = 60_000

/**
 * Returns the wallet that signed this connection's nonce for this kernel, or throws with the reason. The client signs the
 * address that it dialled, so a kernel that passes another's challenge on gets a proof that is good only for itself.
 */
export function verifyProof(
  { kernel, authChain }: Login,
  nonce: string,
  isOwnName: (name: string) => boolean,
  kernelNow: number,
): string {
  if (!isOwnName(kernel))
    throw new Refusal('The proof names another kernel. If that is the address of this one, give it as --public-url.')
  const settings = { serverId: proofPath(kernel, nonce), timestampWindowMs: TIMESTAMP_WINDOW_MS }
  try {
    return verifyAuthChain(authChain, settings, kernelNow).wallet
  } catch (error) {
    // A kernel on a virtual clock also takes players who live by the real one.
    if (Math.abs(Date.now() - kernelNow) < TIMESTAMP_WINDOW_MS) throw error
    return verifyAuthChain(authChain, settings, Date.now()).wallet
  }
}
