// What a player's own client says of their name, look and emotes. Nobody has verified it.
import type { Look, PlayerUpdate } from '../../proto/generated/scenelink/player.js'
import { emoteError } from '../../pulse/protocol/validity.js'
import { PROFILE, type Profile, parseProfile, UNPRINTABLE } from './profile.js'

const LONGEST_NAME = 24
/** Explorers read tags in a name, and `#` begins the mark of a name that is not verified. */
const NOT_NAME = /#[0-9a-f]{4}$|[#<>]/gi

/** Throws for a look that is past a profile's bounds. */
function profileOf({ base, equipped }: Look): Profile {
  return parseProfile(PROFILE, { ...base, ...equipped, name: undefined })
}

export function appearanceError({ look, emote }: Pick<PlayerUpdate, 'look' | 'emote'>): string | undefined {
  try {
    if (look) profileOf(look)
  } catch (error) {
    return `The look is refused: ${(error as Error).message}.`
  }
  const fault = emote?.urn && emoteError(emote.urn, undefined)
  return fault ? `The emote is refused: ${fault}.` : undefined
}

/** The name ends in the wallet's last digits, as in `Ada#1f2e`, which is how Decentraland marks a name that is not owned. */
export function claimOf(address: string, look: Look | undefined, presenceName: unknown): Profile | undefined {
  const claimed = look?.base?.name || (typeof presenceName === 'string' ? presenceName : '')
  const plain = [...claimed.replace(UNPRINTABLE, '').replace(NOT_NAME, '').trim()].slice(0, LONGEST_NAME).join('')
  const name = plain ? `${plain}#${address.slice(-4)}` : undefined
  return look?.base || look?.equipped ? { ...profileOf(look), name } : name ? { name } : undefined
}
