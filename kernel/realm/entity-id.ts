// A thin scene's id begins with a hash of the hosted scene's name and place. By that a kernel knows an id that it gave
// out before its assets changed or it was restarted, so an explorer that still runs that entity gets back in.
// No deployment can have either kind of id, since a deployment's is a SHA-256 in a CID.
import { createHash } from 'node:crypto'
import { CID } from 'multiformats/cid'
import * as raw from 'multiformats/codecs/raw'
import { identity } from 'multiformats/hashes/identity'
import type { Definition } from '../loading/definition.js'

const HALF_BYTES = 16

const halfOf = (text: string): Buffer => createHash('sha256').update(text).digest().subarray(0, HALF_BYTES)
const sceneHalfOf = ({ name, manifest: { origin } }: Definition): Buffer => halfOf(`${origin.x},${origin.z} ${name}`)

/** This id outlasts changes, since a hot reload asks for the same id again. Explorers cache no id with this prefix. */
export const previewIdOf = (scene: Definition): string => `b64-${sceneHalfOf(scene).toString('hex')}`

/** This id is safe to cache: its second half is a hash of the entity. */
export function worldIdOf(scene: Definition, entityJson: string): string {
  return CID.createV1(raw.code, identity.digest(Buffer.concat([sceneHalfOf(scene), halfOf(entityJson)]))).toString()
}

/** Whether a realm gives or gave this id to the thin scene of a hosted one. */
export function isEntityOf(scene: Definition | undefined, id: string): boolean {
  if (!scene) return false
  if (id === previewIdOf(scene)) return true
  try {
    const { code, digest } = CID.parse(id).multihash
    return code === identity.code && sceneHalfOf(scene).equals(digest.subarray(0, HALF_BYTES))
  } catch {
    return false
  }
}
