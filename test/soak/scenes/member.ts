// A scene of the soak. Each is an owner, and a requester of all the others.
import { engine, PlayerIdentityData, Transform } from '@dcl/sdk/ecs'
import { requestEntities, shareEntities } from 'scenelink/scene'
import { CONTROL, heightOf, MEMBERS, playersIn, type Report } from '../report.js'
import { deeds } from './deeds.js'
import { MISDEEDS } from './misdeeds.js'
import { startOwning } from './owning.js'
import { startVisiting } from './visiting.js'

const FIRST_OWN_NUMBER = 512

export async function join(name: string): Promise<void> {
  let isResting = false
  const owning = startOwning()
  const others = MEMBERS.filter((other) => other !== name)
  const visits = await Promise.all(others.map((owner, index) => startVisiting(owner, index % 2 === 0)))
  const avatars = await requestEntities({ scene: 'avatars', timeoutMs: Number.POSITIVE_INFINITY })
  engine.addSystem(() => {
    if (!isResting) for (const part of [owning, ...visits]) part.act()
  })

  function report(): Report {
    const drawn = [...engine.getEntitiesWith(Transform)].filter(([entity]) => (entity & 0xffff) >= FIRST_OWN_NUMBER)
    return {
      own: owning.view(),
      drawn: Object.fromEntries(drawn.map(([entity, transform]) => [entity, heightOf(transform)])),
      copies: visits.flatMap((visit) => visit.copies()),
      players: playersIn(avatars.getEntitiesWith(PlayerIdentityData, Transform)),
      deeds: deeds.take(),
    }
  }

  const control = shareEntities({ components: [], channels: [CONTROL], with: ['@host'] })
  control.onMessage<string>(CONTROL, (order) => {
    isResting = order === 'rest'
    if (isResting) control.send(CONTROL, report())
    else MISDEEDS[order]?.(owning.share)
  })
}
