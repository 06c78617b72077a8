// Three hooks that read a player's entitlement, and one that provides profiles. `--hooks` takes a file like this.
import type { Hooks } from 'scenelink'
import { Badge } from './badge.js'
import { CROWN, FIREWORKS, owns, Perk } from './perks.js'

export const playerComponents = [Badge]

export const seedPlayer: Hooks['seedPlayer'] = ({ entitlement, set }) => {
  set(Badge, { title: owns(entitlement, Perk.Lounge) ? 'owner' : 'guest' })
}

export const clampWearables: Hooks['clampWearables'] = ({ entitlement, wearables }) =>
  wearables.filter((urn) => urn !== CROWN || owns(entitlement, Perk.Crown))

export const allowEmote: Hooks['allowEmote'] = ({ entitlement, emote }) =>
  emote !== FIREWORKS || owns(entitlement, Perk.Fireworks)

/** Players write their own profiles, and here every one of them has put on a crown. */
export const fetchProfile: Hooks['fetchProfile'] = () => ({ wearables: ['urn:example:shirt', CROWN] })
