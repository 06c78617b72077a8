import type { IceServer } from '../../../scenes/contract/talk.js'

const ADDRESS = /^(stuns?|turns?):(?:([^:@\s]+):(\S+)@)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(\?transport=(?:udp|tcp))?$/i

/** Reads `stun:HOST[:PORT]` or `turn:USER:PASSWORD@HOST[:PORT]`. An error does not repeat it, since it may hold a password. */
export function parseIceServer(text: string): IceServer {
  const [, scheme = '', username, credential, host, port = '', transport = ''] = ADDRESS.exec(text) ?? []
  const isTurn = /^turn/i.test(scheme)
  if (!host || isTurn !== (username !== undefined) || (transport && !isTurn))
    throw new RangeError('An ICE server is written as stun:HOST:PORT, or as turn:USER:PASSWORD@HOST:PORT.')
  return { urls: `${scheme.toLowerCase()}:${host}${port}${transport}`, username, credential }
}
