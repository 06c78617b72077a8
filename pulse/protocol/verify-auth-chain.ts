import * as z from 'zod'
import {
  type AuthLink,
  connectText,
  fetchText,
  LINK_HEADER,
  METADATA_HEADER,
  parseDelegation,
  SCENE_SIGNER,
  TIMESTAMP_HEADER,
} from './auth-chain.js'
import { tryParseJson } from './parsing.js'
import { Reason } from './reasons.js'
import { ADDRESS, signerOf } from './signatures.js'

/** An error that refuses a login. The message goes to the client, so it must never quote what the client sent. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly reason: Reason = Reason.AuthFailed,
  ) {
    super(message)
  }
}

export interface Credentials {
  wallet: string
  timestamp: number
  /** Signed text of the client's choosing. */
  metadata: string
  /** What the wallet signed for: the server's id, or `otherPath`. */
  path: string
  /** The address of the key that signed the request: the wallet's own, or that of one login to an explorer. */
  key: string
}

interface Expectation {
  serverId: string
  timestampWindowMs: number
  /** Expects the headers of an explorer's signed fetch, in place of a client's handshake. */
  isFetch?: boolean
}

/** Clients send three links. The number is capped because each signed link costs a slow key recovery. */
const MAX_LINKS = 4
const HEADERS = z.record(z.string(), z.string())
const OF_A_SCENE = z.union([z.object({ signer: z.literal(SCENE_SIGNER) }), z.object({ sceneid: z.string() })])
const LINK = z.object({
  type: z.string(),
  payload: z.string(),
  signature: z
    .string()
    .nullish()
    .transform((text) => text ?? ''),
})

function linksOf(headers: Map<string, string>): AuthLink[] {
  const links: AuthLink[] = []
  for (let text = headers.get(`${LINK_HEADER}0`); text !== undefined; text = headers.get(LINK_HEADER + links.length)) {
    const link = tryParseJson(text, LINK)
    if (!link) throw new Refusal('Each link of the auth chain must be JSON with a type, a payload and a signature.')
    links.push(link)
  }
  if (links.length >= 2 && links.length <= MAX_LINKS) return links
  throw new Refusal(`The auth chain must have 2 to ${MAX_LINKS} links, from ${LINK_HEADER}0 on.`)
}

function delegateOf(link: AuthLink, now: number): string {
  if (link.type !== 'ECDSA_EPHEMERAL') {
    throw new Refusal('Only ECDSA_EPHEMERAL links can delegate. A contract wallet cannot be verified here.')
  }
  const delegation = parseDelegation(link.payload)
  if (!delegation) throw new Refusal('The ephemeral link is not a Decentraland login.')
  if (delegation.expiresAt <= now) throw new Refusal('The ephemeral key has expired. Log in again.')
  return delegation.delegate
}

/** Verifies that a wallet has just signed a request to connect here, or throws a `Refusal`. Cheap checks go first. */
export function verifyAuthChain(
  json: string,
  { serverId, timestampWindowMs, isFetch }: Expectation,
  now: number,
  otherPath: string = serverId,
): Credentials {
  const object = tryParseJson(json, HEADERS)
  if (!object) throw new Refusal('The auth chain must be a JSON object of strings.')
  const headers = new Map(Object.entries(object).map(([name, value]) => [name.toLowerCase(), value]))
  const [signer, ...signed] = linksOf(headers) as [AuthLink, ...AuthLink[]]
  if (signer.type !== 'SIGNER' || !ADDRESS.test(signer.payload) || signer.signature !== '') {
    throw new Refusal('The first link must be a SIGNER with an address and no signature.')
  }
  const wallet = signer.payload.toLowerCase()
  const authorities = [wallet, ...signed.slice(0, -1).map((link) => delegateOf(link, now))]

  const timestamp = headers.get(TIMESTAMP_HEADER) ?? ''
  const metadata = headers.get(METADATA_HEADER) ?? ''
  if (!/^\d{1,16}$/.test(timestamp) || Math.abs(Number(timestamp) - now) > timestampWindowMs) {
    throw new Refusal(
      `The timestamp is not within ${timestampWindowMs / 1000} s of the server's time. Check your clock.`,
    )
  }
  // Any scene can have its player's explorer sign any method and path, but not keep itself out of the metadata.
  if (!isFetch && tryParseJson(metadata.toLowerCase(), OF_A_SCENE))
    throw new Refusal('A handshake that a scene has had signed is no login.')
  const textFor = isFetch ? fetchText : connectText
  const fold = (text = ''): string => (isFetch ? text.toLowerCase() : text)
  const path = [serverId, otherPath].find(
    (it) => fold(signed.at(-1)?.payload) === fold(textFor(it, timestamp, metadata)),
  )
  if (path === undefined) {
    throw new Refusal(`The last link must sign "${textFor(serverId, '<timestamp>', '<metadata>')}".`)
  }
  if (!signed.every((link, index) => signerOf(link.payload, link.signature) === authorities[index])) {
    throw new Refusal('A signature in the auth chain is not from the key before it.')
  }
  return { wallet, timestamp: Number(timestamp), metadata: fold(metadata), path, key: authorities.at(-1) as string }
}
