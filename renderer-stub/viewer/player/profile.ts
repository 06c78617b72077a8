import { UNPRINTABLE } from '../../../scenes/contract/talk.js'
import type { PresenceValue } from '../../index.js'

/** The part of a `Presence` that the pages set and draw. */
export type Profile = {
  readonly name?: string
  /** As `#rrggbb`. */
  readonly colour?: string
}

export const LONGEST_NAME = 24

/** Any client can send any JSON as its presence, so whatever is not a name or a colour is left out. */
export function profileOf(presence: PresenceValue | undefined): Profile {
  const { name, colour } = presence ?? {}
  const printable = typeof name === 'string' ? name.replace(UNPRINTABLE, '').trim() : ''
  return {
    name: [...printable].slice(0, LONGEST_NAME).join('') || undefined,
    colour: typeof colour === 'string' && /^#[0-9a-f]{6}$/i.test(colour) ? colour : undefined,
  }
}
