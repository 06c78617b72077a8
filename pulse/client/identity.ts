import { secp256k1 } from '@noble/curves/secp256k1.js'
import { hexToBytes, utf8ToBytes } from '@noble/hashes/utils.js'
import { type Clock, systemClock } from '../../platform/clock.js'
import type { Random } from '../../platform/random.js'
import {
  type AuthLink,
  connectText,
  delegationText,
  LINK_HEADER,
  METADATA_HEADER,
  TIMESTAMP_HEADER,
} from '../protocol/auth-chain.js'
import { addressOf, sign } from '../protocol/signatures.js'

export interface Identity {
  /** The wallet, in lower case. */
  readonly address: string
  /** Returns the `auth_chain` for one handshake. A server accepts each chain only once. */
  signHandshake(options?: { serverId?: string; metadata?: string }): Uint8Array
}

export interface IdentityOptions {
  clock?: Clock
  /** Makes the keys repeatable, and so guessable: for tests and bots only. */
  random?: Random
  /** The wallet's key, as 64 hexadecimal digits. By default a new wallet is generated. */
  privateKey?: string
}

const DELEGATION_MS = 24 * 60 * 60 * 1000
const SEED_BYTES = 48

function generateKey(random: Random | undefined): Uint8Array {
  const seed = random && Uint8Array.from({ length: SEED_BYTES }, () => random() * 256)
  return secp256k1.utils.randomSecretKey(seed)
}

function parseKey(text: string): Uint8Array {
  const digits = /^(?:0x)?([0-9a-f]{64})$/i.exec(text)?.[1]
  const key = digits && hexToBytes(digits)
  if (key && secp256k1.utils.isValidSecretKey(key)) return key
  throw new Error('The private key is not a wallet key. Give its 64 hexadecimal digits, with or without 0x.')
}

function signedHeaders(
  { walletKey, ephemeralKey }: Record<'walletKey' | 'ephemeralKey', Uint8Array>,
  request: string,
  timestamp: string,
  metadata: string,
): Record<string, string> {
  const delegation = delegationText(addressOf(ephemeralKey), Number(timestamp) + DELEGATION_MS)
  const chain: AuthLink[] = [
    { type: 'SIGNER', payload: addressOf(walletKey), signature: '' },
    { type: 'ECDSA_EPHEMERAL', payload: delegation, signature: sign(delegation, walletKey) },
    { type: 'ECDSA_SIGNED_ENTITY', payload: request, signature: sign(request, ephemeralKey) },
  ]
  const links = Object.fromEntries(chain.map((link, index) => [LINK_HEADER + index, JSON.stringify(link)]))
  return { ...links, [TIMESTAMP_HEADER]: timestamp, [METADATA_HEADER]: metadata }
}

/** Gives the headers of a signed fetch (ADR-44), dated by the system's clock, which is what servers go by. */
export type RequestSigner = (method: string, path: string, metadata: string) => Record<string, string>

export function createRequestSigner(privateKey: string): RequestSigner {
  const keys = { walletKey: parseKey(privateKey), ephemeralKey: generateKey(undefined) }
  return (method, path, metadata) => {
    const timestamp = String(Date.now())
    return signedHeaders(keys, [method, path, timestamp, metadata].join(':').toLowerCase(), timestamp, metadata)
  }
}

export const walletOf = (privateKey: string): string => addressOf(parseKey(privateKey))

/** A wallet that signs through an ephemeral key, as Decentraland's clients do. */
export function createIdentity({ clock = systemClock, random, privateKey }: IdentityOptions = {}): Identity {
  const walletKey = privateKey === undefined ? generateKey(random) : parseKey(privateKey)
  const ephemeralKey = generateKey(random)
  const address = addressOf(walletKey)
  let lastSignedAt = 0

  return {
    address,
    signHandshake({ serverId = '', metadata = '{}' } = {}) {
      // Timestamps must rise: a server takes two handshakes with the same timestamp for a replay.
      lastSignedAt = Math.max(lastSignedAt + 1, Math.floor(clock.now()))
      const timestamp = String(lastSignedAt)
      const request = connectText(serverId, timestamp, metadata)
      return utf8ToBytes(JSON.stringify(signedHeaders({ walletKey, ephemeralKey }, request, timestamp, metadata)))
    },
  }
}
