import * as z from 'zod'
import { PlainError } from '../../platform/errors.js'
import { HTTP_URL_FORM, isHttpUrl, requestJson } from '../../platform/http/requests.js'
import { ADDRESS } from '../../pulse/protocol/signatures.js'
import { type Profile, type ProfileProvider, parseProfile } from '../../scenes/avatars/profile.js'

const MAX_ANSWER_BYTES = 256 * 1024

/** The Catalyst API requires no field, and many clients write profiles, so any field may be missing or null. */
const optional = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  schema.nullish().transform((value) => value ?? undefined)

const TEXT = optional(z.string())
const SHADE = optional(z.number()).transform((value) => value ?? 0)
const TINTED = optional(z.object({ color: optional(z.object({ r: SHADE, g: SHADE, b: SHADE })) }))
const AVATAR = z.object({
  name: TEXT,
  version: optional(z.number()),
  avatar: optional(
    z.object({
      bodyShape: TEXT,
      skin: TINTED,
      hair: TINTED,
      eyes: TINTED,
      wearables: optional(z.array(z.string())),
      emotes: optional(z.array(z.object({ urn: TEXT, slot: optional(z.number()) }))),
    }),
  ),
})
const ANSWER = z.object({ avatars: optional(z.array(AVATAR)) })

function profileOf({ name, version, avatar }: z.output<typeof AVATAR>): Profile {
  return {
    version,
    name,
    bodyShape: avatar?.bodyShape,
    skinColor: avatar?.skin?.color,
    hairColor: avatar?.hair?.color,
    eyeColor: avatar?.eyes?.color,
    wearables: avatar?.wearables,
    emotes: avatar?.emotes?.toSorted((a, b) => (a.slot ?? 0) - (b.slot ?? 0)).flatMap(({ urn }) => urn || []),
  }
}

/** A `fetchProfile` hook that asks the Catalyst at this address, which may end in `/lambdas` or not. */
export function catalystProfiles(url: string): ProfileProvider {
  if (!isHttpUrl(url)) throw new RangeError(`A Catalyst's address must be ${HTTP_URL_FORM}.`)
  const { origin, pathname } = new URL(url)
  const base = origin + pathname.replace(/\/+$/, '').replace(/\/lambdas$/, '')

  return async ({ address, signal }) => {
    // A Pulse server can send any text as an address, and the address goes into a URL path.
    if (!ADDRESS.test(address)) return undefined
    const init = { signal, headers: { accept: 'application/json' } }
    const { status, body } = await requestJson(`${base}/lambdas/profiles/${address}`, init, MAX_ANSWER_BYTES)
    if (status === 404) return undefined
    if (status !== 200) throw new PlainError(`it answered with status ${status}`)
    const [first] = parseProfile(ANSWER, body).avatars ?? []
    return first && profileOf(first)
  }
}
