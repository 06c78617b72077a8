import * as z from 'zod'
import { PlainError } from '../../platform/errors.js'

/** Each channel is from 0 to 1. */
interface Color {
  r: number
  g: number
  b: number
}

/** A player's name and appearance. Omitted fields come from a default look, derived from the wallet. */
export interface Profile {
  /** If this is below the version that the player announced, the profile is fetched again. */
  version?: number
  name?: string
  bodyShape?: string
  skinColor?: Color
  hairColor?: Color
  eyeColor?: Color
  wearables?: readonly string[]
  emotes?: readonly string[]
}

export interface ProfileRequest {
  /** The wallet, in lower case. */
  address: string
  /** The profile version that the player announced. */
  version: number
  /** Aborts at the deadline, or when the kernel closes. */
  signal: AbortSignal
}

/** Fetches a wallet's profile. Returns undefined for a wallet that has none. */
export type ProfileProvider = (request: ProfileRequest) => Profile | undefined | Promise<Profile | undefined>

const MAX_NAME_LENGTH = 64
const MAX_URN_LENGTH = 512
const MAX_URNS = 64
/** Control and bidirectional characters, which are removed from names because names end up in labels and logs. */
export const UNPRINTABLE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu

const SHADE = z.number().transform((value) => Math.min(1, Math.max(0, value)))
const COLOR = z.object({ r: SHADE, g: SHADE, b: SHADE })
const URN = z.string().max(MAX_URN_LENGTH)
export const URNS = z.array(URN).max(MAX_URNS)
export const URNS_FORM = `a list of up to ${MAX_URNS} texts of up to ${MAX_URN_LENGTH} characters`

/** Validates what a profile provider returns: only the known fields are kept, each within its size limit. */
export const PROFILE = z
  .object({
    version: z.number(),
    name: z
      .string()
      .max(MAX_NAME_LENGTH)
      .transform((name) => name.replace(UNPRINTABLE, '').trim()),
    bodyShape: URN,
    skinColor: COLOR,
    hairColor: COLOR,
    eyeColor: COLOR,
    wearables: URNS,
    emotes: URNS,
  })
  .partial()

export function parseProfile<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value)
  const [issue] = error?.issues ?? []
  if (!issue) return data as T
  throw new PlainError(`${issue.path.join('.') || 'its answer'} is faulty (${issue.message})`)
}
