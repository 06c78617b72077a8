// A signed ticket is a JSON Web Token (RFC 7519) with an Ed25519 signature (RFC 8037), so any language can issue one.
// No JWT library is used: those verify asynchronously, and a listener must finish before it reads the next message.

import { createPrivateKey, createPublicKey, type KeyObject, randomBytes, sign, verify } from 'node:crypto'
import { ed25519 } from '@noble/curves/ed25519.js'
import * as z from 'zod'
import { type Clock, systemClock } from '../../platform/clock.js'
import { tryParseJson } from '../protocol/parsing.js'
import { ADDRESS } from '../protocol/signatures.js'

/** The largest entitlement that fits in a signed ticket of the maximum length. */
const MAX_SIGNED_BYTES = 512
/** The largest entitlement that fits in one message from Pulse to a listener. */
export const MAX_ENTITLEMENT_BYTES = 4000

const KEY = /^[0-9a-f]{64}$/i
export const LOBBY_KEY_FORM = 'an Ed25519 public key, as 64 hexadecimal digits'
const DEFAULT_LIFE_MS = 60_000
const NONCE_BYTES = 16
const JWT = /^([\w-]+)\.([\w-]+)\.([\w-]+)$/

const HEADER = z.object({ alg: z.enum(['EdDSA', 'Ed25519']), crit: z.never().optional() })
const CLAIMS = z.object({
  sub: z.string().regex(ADDRESS).toLowerCase(),
  exp: z.number(),
  nbf: z.number().optional(),
  aud: z.union([z.string(), z.array(z.string())]).optional(),
  jti: z.string().min(1).max(64),
  ent: z.base64url(),
})

export interface SignedTicket {
  wallet: string
  /** `validFrom` and `expiresAt` are in milliseconds since 1970. */
  validFrom: number
  expiresAt: number
  /** The ids of the servers that may accept the ticket. */
  audience: string[]
  nonce: string
  entitlement: Uint8Array
}

export interface TicketOptions {
  /** The only wallet that can use the ticket. */
  address: string
  entitlement: Uint8Array
  /** The id of the server that the ticket is for, if that server has one. */
  serverId?: string
  /** How long the ticket stays valid for logging in. Default: a minute. */
  lifeMs?: number
}

export interface TicketSigner {
  /** The key to list in the `lobbyKeys` of servers and kernels. */
  readonly publicKey: string
  /** Returns a signed ticket, good for one login. */
  sign(ticket: TicketOptions): string
}

const base64url = (bytes: Uint8Array): string => Buffer.from(bytes).toString('base64url')
const encodePart = (value: object): string => base64url(Buffer.from(JSON.stringify(value)))

function decodePart<T>(part: string, schema: z.ZodType<T>): T | undefined {
  return tryParseJson(Buffer.from(part, 'base64url').toString(), schema)
}

/** Whether a ticket has the header of a signed ticket. The signature is not checked here. */
export function isSignedTicket(ticket: string): boolean {
  return decodePart(JWT.exec(ticket)?.[1] ?? '', HEADER) !== undefined
}

/** Whether text is a usable Ed25519 key. Anybody can sign for a small-order point, such as a key of all zeros. */
export function isLobbyKey(text: string): boolean {
  try {
    return KEY.test(text) && !ed25519.Point.fromHex(text).isSmallOrder()
  } catch {
    return false
  }
}

export class LobbyKeys {
  private readonly keys: KeyObject[]

  constructor(keys: readonly string[]) {
    if (!Array.isArray(keys) || !keys.every(isLobbyKey)) {
      throw new RangeError(`"lobbyKeys" must be a list, each ${LOBBY_KEY_FORM}.`)
    }
    this.keys = keys.map((key) =>
      createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: base64url(Buffer.from(key, 'hex')) } }),
    )
  }

  get isEmpty(): boolean {
    return this.keys.length === 0
  }

  /** Verifies a ticket's signature and then parses its claims. Returns the reason as a string if either fails. */
  open(ticket: string): SignedTicket | string {
    const [, header = '', payload = '', signature = ''] = JWT.exec(ticket) ?? []
    const signed = Buffer.from(`${header}.${payload}`)
    const isBy = (key: KeyObject): boolean => verify(null, signed, key, Buffer.from(signature, 'base64url'))
    if (!isSignedTicket(ticket) || !this.keys.some(isBy)) return 'is not signed by a lobby that is trusted here'

    const claims = decodePart(payload, CLAIMS)
    if (!claims) return 'lacks one of the claims sub, exp, jti and ent, or has one in the wrong form'
    return {
      wallet: claims.sub,
      validFrom: (claims.nbf ?? 0) * 1000,
      expiresAt: claims.exp * 1000,
      audience: [claims.aud ?? ''].flat(),
      nonce: claims.jti,
      entitlement: new Uint8Array(Buffer.from(claims.ent, 'base64url')),
    }
  }
}

/** Creates a lobby's ticket signer. `privateKey` is 64 hexadecimal digits; by default a new key is generated. */
export function createTicketSigner(options: { privateKey?: string; clock?: Pick<Clock, 'now'> } = {}): TicketSigner {
  const { privateKey = randomBytes(32).toString('hex'), clock = systemClock } = options
  if (!KEY.test(privateKey)) throw new RangeError("A lobby's private key must be 64 hexadecimal digits.")
  const secret = Buffer.from(privateKey, 'hex')
  const point = ed25519.getPublicKey(secret)
  const key = createPrivateKey({
    format: 'jwk',
    key: { kty: 'OKP', crv: 'Ed25519', d: base64url(secret), x: base64url(point) },
  })

  return {
    publicKey: Buffer.from(point).toString('hex'),
    sign({ address, entitlement, serverId, lifeMs = DEFAULT_LIFE_MS }) {
      if (!ADDRESS.test(address)) throw new RangeError('A ticket needs a wallet: 0x and 40 hexadecimal digits.')
      if (!Number.isFinite(lifeMs)) throw new RangeError(`"lifeMs" must be a number of milliseconds, not ${lifeMs}.`)
      if (!(entitlement instanceof Uint8Array) || entitlement.length > MAX_SIGNED_BYTES) {
        throw new RangeError(
          `A signed ticket holds a Uint8Array of up to ${MAX_SIGNED_BYTES} bytes. A redeemed one can give ${MAX_ENTITLEMENT_BYTES}.`,
        )
      }
      const claims = {
        sub: address.toLowerCase(),
        aud: serverId || undefined,
        exp: Math.ceil((clock.now() + lifeMs) / 1000),
        jti: base64url(randomBytes(NONCE_BYTES)),
        ent: base64url(entitlement),
      }
      const signed = `${encodePart({ alg: 'EdDSA' })}.${encodePart(claims)}`
      return `${signed}.${base64url(sign(null, Buffer.from(signed), key))}`
    },
  }
}
