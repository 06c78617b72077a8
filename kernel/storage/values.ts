// The JSON values of a scene and of its players.
import { createHash } from 'node:crypto'
import { WALLET } from '../../scenes/contract/players.js'
import { CHANGED, LONGEST_KEY } from '../../scenes/contract/storage.js'
import { type Limits, limitMessage } from '../limits.js'
import { AREA, type Place, StorageError } from './engine.js'
import type { Transaction } from './transaction.js'

/** Whatever is stored has to pass through an export and an import, which both recurse. */
export const DEEPEST_VALUE = 100

const invalid = (message: string): StorageError => new StorageError(message, 'invalid-request')

/** The area of a player's values, or without a player that of the scene's own. */
export function areaOf(player: string | undefined): string {
  if (!player) return AREA.values
  if (WALLET.test(player)) return player.toLowerCase()
  throw invalid(`${JSON.stringify(player.slice(0, 60))} is no wallet address: that is 0x and 40 hexadecimal digits.`)
}

export function placeOf(player: string | undefined, key: unknown): Place {
  if (typeof key === 'string' && key.length <= LONGEST_KEY) return { area: areaOf(player), key }
  throw invalid(`A key is text of ${LONGEST_KEY} characters at most.`)
}

/** Checks that a value is JSON of a size that every engine takes. */
export function bytesOfValue(json: string, limits: Limits): Uint8Array {
  const bytes = Buffer.from(json)
  if (bytes.length > limits.storedValueBytes)
    throw new StorageError(
      `The value has ${bytes.length} bytes as JSON: ${limitMessage(limits, 'storedValueBytes')}.`,
      'limit',
    )
  let level = [parseValue(json)]
  for (let depth = 0; level.length > 0; depth++) {
    level = level.filter((it) => typeof it === 'object' && it !== null)
    if (depth === DEEPEST_VALUE && level.length > 0)
      throw invalid(`A value may be nested ${DEEPEST_VALUE} levels deep.`)
    level = level.flatMap((it) => Object.values(it as object))
  }
  return bytes
}

export function parseValue(json: string): unknown {
  try {
    return JSON.parse(json)
  } catch {
    throw invalid('A value must be JSON, in which text has double quotes around it.')
  }
}

export const textOf = (bytes: Uint8Array): string => new TextDecoder().decode(bytes)

/** Tells one value from another, and from none. */
export function tagOf(value: Uint8Array | undefined): string {
  return value ? createHash('sha256').update(value).digest('base64url') : ''
}

export async function writeValue(
  transaction: Transaction,
  place: Place,
  value: Uint8Array | undefined,
  ifTag?: string,
): Promise<void> {
  if (ifTag !== undefined && ifTag !== tagOf(await transaction.get(place)))
    throw new StorageError('The value has changed since it was read.', CHANGED)
  await transaction.set(place, value)
}

export interface Page {
  prefix?: string
  offset?: number
  limit?: number
}

/** Keys with their JSON, in the order of the keys. */
export async function listValues(transaction: Transaction, area: string, page: Page = {}): Promise<[string, string][]> {
  const { prefix = '', offset = 0, limit = Number.POSITIVE_INFINITY } = page
  const keys = (await transaction.keys(area)).filter((key) => key.startsWith(prefix)).slice(offset, offset + limit)
  const entries: [string, string][] = []
  for (const key of keys) {
    const value = await transaction.get({ area, key })
    if (value) entries.push([key, textOf(value)])
  }
  return entries
}
