import { engine, PlayerIdentityData, Transform } from '@dcl/ecs'
import { requestEntities } from 'scenelink/scene'
import type { Sighting } from './sightings.js'

/** Reads every player's Transform on every tick, and logs the player count and the moves of the `timed` wallets. */
export async function watch(timed: string[]): Promise<void> {
  const players = await requestEntities({ scene: 'avatars', components: [PlayerIdentityData, Transform] })
  const last = new Map<number, Sighting>()
  for (const [entity, { address }] of players.getEntitiesWith(PlayerIdentityData)) {
    if (timed.includes(address)) last.set(entity, [address, 0, 0, 0])
  }

  engine.addSystem(() => {
    const sightings: Sighting[] = []
    let count = 0
    for (const [entity, { position }] of players.getEntitiesWith(Transform)) {
      count++
      const before = last.get(entity)
      if (!before || (before[1] === position.x && before[2] === position.z)) continue
      const sighting: Sighting = [before[0], position.x, position.z, Date.now()]
      last.set(entity, sighting)
      sightings.push(sighting)
    }
    console.log(JSON.stringify({ count, sightings }))
  })
}
