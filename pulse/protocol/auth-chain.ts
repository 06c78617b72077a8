// A handshake carries the headers of a Decentraland signed fetch, as one JSON object.

export interface AuthLink {
  type: string
  payload: string
  signature: string
}

export const LINK_HEADER = 'x-identity-auth-chain-'
export const TIMESTAMP_HEADER = 'x-identity-timestamp'
export const METADATA_HEADER = 'x-identity-metadata'
/** The `signer` in the metadata of a request that an explorer has signed for a scene. */
export const SCENE_SIGNER = 'decentraland-kernel-scene'

const DELEGATION = /^Decentraland Login\r?\nEphemeral address: (0x[0-9a-fA-F]{40})\r?\nExpiration: (.+)$/

export function delegationText(delegate: string, expiresAt: number): string {
  return `Decentraland Login\nEphemeral address: ${delegate}\nExpiration: ${new Date(expiresAt).toISOString()}`
}

export function parseDelegation(text: string): { delegate: string; expiresAt: number } | undefined {
  const [, delegate, date = ''] = DELEGATION.exec(text) ?? []
  const expiresAt = Date.parse(date)
  return delegate && !Number.isNaN(expiresAt) ? { delegate: delegate.toLowerCase(), expiresAt } : undefined
}

/** The text that the last link of an auth chain signs. */
export function connectText(serverId: string, timestamp: string, metadata: string): string {
  return `connect:/${serverId}:${timestamp}:${metadata}`
}

/** The text that an explorer signs for a scene that calls `getHeaders` for this path, but for its lower case. */
export function fetchText(path: string, timestamp: string, metadata: string): string {
  return `get:/${path}:${timestamp}:${metadata}`
}

/** What a gateway signs in place of a server's id, so that no server takes the handshake for the gateway's own login. */
export function gatewayPath(serverId: string): string {
  return `${serverId}/gateway`
}

/** The path of the players' WebSocket on a kernel's port. */
export const PLAY_PATH = '/play'

/** What a player signs in place of a server's id. `kernel` is the host and path that they dialled. */
export function proofPath(kernel: string, nonce: string): string {
  return `scenelink/${kernel}/${nonce}`
}
