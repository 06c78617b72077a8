import * as z from 'zod'
import { LOOPBACK } from '../../../platform/http/access.js'
import type { Login } from '../../../proto/generated/scenelink/player.js'
import { proofPath, SCENE_SIGNER } from '../../../pulse/protocol/auth-chain.js'
import { tryParseJson } from '../../../pulse/protocol/parsing.js'
import { type Credentials, Refusal, verifyAuthChain } from '../../../pulse/protocol/verify-auth-chain.js'

/** The nonce makes a proof fresh, so this only has to allow for a player's clock. */
const TIMESTAMP_WINDOW_MS = 60_000

/** The keys are in lower case, as in the text that is signed. */
const METADATA = z.object({ signer: z.string().optional(), sceneid: z.string().optional() })
/** An id of this form may be quoted in a refusal. */
const PLAIN_ID = /^[\w=+/-]{1,200}$/

/**
 * Returns who signed this connection's nonce for this kernel, or throws with the reason. The client signs the address
 * that it dialled, so a kernel that passes another's challenge on gets a proof that is good only for itself.
 */
export function verifyProof(
  { kernel, authChain, script }: Login,
  nonce: string,
  isOwnName: (name: string) => boolean,
  kernelNow: number,
): Credentials {
  if (!isOwnName(kernel))
    throw new Refusal('The proof names another kernel. If that is the address of this one, give it as --public-url.')
  const settings = { serverId: proofPath(kernel, nonce), timestampWindowMs: TIMESTAMP_WINDOW_MS, isFetch: !!script }
  try {
    return verifyAuthChain(authChain, settings, kernelNow)
  } catch (error) {
    // A kernel on a virtual clock also takes players who live by the real one.
    if (Math.abs(Date.now() - kernelNow) < TIMESTAMP_WINDOW_MS) throw error
    return verifyAuthChain(authChain, settings, Date.now())
  }
}

/**
 * Any scene can have its player's explorer sign any path. So the proof of a thin scene must say that this very scene
 * asked for it, or another could see what is hidden for the player, and click in their name.
 */
export function checkSigningScene(
  { metadata }: Credentials,
  kernel: string,
  isThinScene: (id: string) => boolean,
): void {
  const { signer, sceneid: id } = tryParseJson(metadata, METADATA) ?? {}
  // The headless client, which runs a single scene and only from a local realm, names none.
  if (id === undefined && signer !== SCENE_SIGNER && LOOPBACK.test(URL.parse(`ws://${kernel}`)?.hostname ?? '')) return
  if (signer !== SCENE_SIGNER || id === undefined)
    throw new Refusal(`The proof must have the signer "${SCENE_SIGNER}" and a sceneId, as explorers sign for a scene.`)
  if (isThinScene(id)) return
  const what = PLAIN_ID.test(id) ? `"${id}"` : 'its id'
  throw new Refusal(
    `The proof is from another scene. If that is a deployment of this one, add ${what} to "scenelink.deployments" in the scene.json that the kernel runs.`,
  )
}
