import { PlayerIdentityData } from '@dcl/sdk/ecs'
import { type Mirror, Presence, requestEntities } from 'scenelink/scene'

const LONGEST_NAME = 16

let avatars: Mirror | undefined

export async function watchNames(): Promise<void> {
  avatars = await requestEntities({ scene: 'avatars', components: [PlayerIdentityData, Presence] })
}

/** A player's own client sets their `Presence`, so the name may be anything. Explorers read `<` as the start of a tag. */
export function nameOf(player: string): string {
  for (const [, { address }, { name }] of avatars?.getEntitiesWith(PlayerIdentityData, Presence) ?? []) {
    if (address !== player || typeof name !== 'string') continue
    const plain = name.replace(/[<>\n]/g, '').trim()
    if (plain) return plain.slice(0, LONGEST_NAME)
  }
  return player.slice(0, 8)
}
