import type { IncomingMessage } from 'node:http'
import * as z from 'zod'
import type { Page } from '../../platform/http/pages.js'
import { tryParseJson } from '../../pulse/protocol/parsing.js'
import { type Limits, limitMessage } from '../limits.js'
import type { Entity, Listing } from './listing.js'

const QUERY = z.object({ pointers: z.array(z.string()).optional(), ids: z.array(z.string()).optional() })

/** Answers `{ pointers }` or `{ ids }` as a Catalyst does: with each entity once, and nothing for what has none. */
export async function activeEntities(
  request: IncomingMessage,
  listing: () => Promise<Listing>,
  limits: Limits,
): Promise<Page> {
  const text = await bodyOf(request, limits.realmRequestBytes)
  if (text === undefined) {
    const body = `The request is too large: ${limitMessage(limits, 'realmRequestBytes')}.\n`
    return { status: 413, headers: { connection: 'close' }, body }
  }
  const { pointers, ids } = tryParseJson(text, QUERY) ?? {}
  const keys = pointers ?? ids
  if (!keys || (pointers && ids)) return { status: 400, body: 'Send { "pointers": ["0,0"] } or { "ids": ["…"] }.\n' }
  if (keys.length > limits.realmPointers)
    return { status: 400, body: `That asks for too many: ${limitMessage(limits, 'realmPointers')}.\n` }

  const { byPointer, byId } = await listing()
  const entities = new Set(keys.flatMap((key) => (pointers ? byPointer : byId).get(key) ?? []))
  return { type: 'application/json', body: jsonListOf([...entities]) }
}

/** In pieces that all answers share, so that a slow reader costs no copy. */
async function* jsonListOf(entities: readonly Entity[]): AsyncIterable<Uint8Array> {
  yield Buffer.from('[')
  for (const [index, { json }] of entities.entries()) {
    if (index > 0) yield Buffer.from(',')
    yield json
  }
  yield Buffer.from(']')
}

/** Undefined as soon as the body is known to be past `maxBytes`. */
async function bodyOf(request: IncomingMessage, maxBytes: number): Promise<string | undefined> {
  if (Number(request.headers['content-length']) > maxBytes) return undefined
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length
    if (size > maxBytes) return undefined
    chunks.push(chunk)
  }
  return Buffer.concat(chunks).toString()
}
