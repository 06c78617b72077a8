// A lounge whose door opens only for players who own a place in it.
import {
  AvatarEmoteCommand,
  AvatarEquippedData,
  EmoteState,
  engine,
  MeshCollider,
  MeshRenderer,
  PlayerIdentityData,
  Transform,
} from '@dcl/sdk/ecs'
import { Vector3 } from '@dcl/sdk/math'
import { type ForeignEntity, getPlayerEntitlement, requestEntities, shareEntities } from 'scenelink/scene'
import { Badge } from '../badge.js'
import { owns, Perk } from '../perks.js'

/** The scene stands at 0,0, so its coordinates are the world's. */
const DOORWAY = Vector3.create(8, 0, 8)
const REACH = 2.5
const CLOSED_Y = 2
const OPEN_Y = 6

export async function main(): Promise<void> {
  const door = engine.addEntity()
  Transform.create(door, { position: { ...DOORWAY, y: CLOSED_Y }, scale: Vector3.create(4, 4, 0.3) })
  MeshRenderer.setBox(door)
  MeshCollider.setBox(door)
  shareEntities({ components: [Transform] })

  const players = await requestEntities({
    scene: 'avatars',
    components: [PlayerIdentityData, Transform, AvatarEquippedData, AvatarEmoteCommand, Badge],
  })
  const addressOf = (player: ForeignEntity): string => players.getComponent(PlayerIdentityData).get(player).address
  const nameOf = (player: ForeignEntity): string =>
    `The ${players.getComponent(Badge).getOrNull(player)?.title ?? 'player'} ${addressOf(player).slice(0, 6)}`

  const owners = new Set<ForeignEntity>()
  players.onEnter(async (player) => {
    if (owns(await getPlayerEntitlement(addressOf(player)), Perk.Lounge)) owners.add(player)
  })
  players.onLeave((player) => owners.delete(player))
  players.getComponent(AvatarEquippedData).onChange((player, equipped) => {
    if (equipped?.wearableUrns.length) console.log(`${nameOf(player)} wears ${equipped.wearableUrns.join(', ')}`)
  })
  players.getComponent(AvatarEmoteCommand).onChange((player, emote) => {
    if (emote?.state === EmoteState.ES_STARTED) console.log(`${nameOf(player)} plays ${emote.emoteUrn}`)
  })

  let atDoor: ForeignEntity[] = []
  engine.addSystem(() => {
    const before = atDoor
    atDoor = [...players.getEntitiesWith(Transform)]
      .filter(([, { position }]) => Vector3.distance(position, DOORWAY) < REACH)
      .map(([player]) => player)
    for (const player of atDoor.filter((it) => !before.includes(it))) {
      console.log(`${nameOf(player)} ${owners.has(player) ? 'passes' : 'is stopped at'} the door`)
    }
    const isOpen = atDoor.length > 0 && atDoor.every((player) => owners.has(player))
    Transform.getMutable(door).position.y = isOpen ? OPEN_Y : CLOSED_Y
  })
}
