import { createVirtualClock } from 'scenelink/pulse'
import { ServerMessage } from '../../../proto/generated/decentraland/pulse/pulse_server.js'
import { placeOf, positionOf } from '../../../pulse/protocol/parcels.js'
import { Counters } from '../../../pulse/server/monitoring/counters.js'
import { parseSettings } from '../../../pulse/server/settings.js'
import { Shedding } from '../../../pulse/server/shedding.js'
import { World } from '../../../pulse/server/simulation/world.js'

/** The simulation alone, for crowds whose signatures would take too long. */
export function crowdAt(positions, settings = {}, clock = createVirtualClock()) {
  const counters = new Counters()
  const world = new World(parseSettings(settings), counters)
  const shedding = new Shedding(parseSettings(settings), clock)
  const players = positions.map((position, id) => {
    const inbox = []
    const { subject, observer } = world.add(id, `wallet ${id}`, {
      send: (bytes) => inbox.push(bytes),
      flush() {},
      backlog: () => 0,
    })
    const place = placeOf(position)
    subject.teleport(place, 0)
    world.locate(subject, place, 'main')
    return { subject, observer, inbox, position: positionOf(place) }
  })
  let now = 0
  function tick({ moving = true } = {}) {
    now += 50
    for (const { subject, inbox } of players) {
      inbox.length = 0
      if (moving) subject.move({ ...subject.ring.state(subject.ring.latest), jumpCount: now }, now)
    }
    world.tick(now, shedding)
  }
  const toldOf = (id) =>
    players[id].inbox.map((bytes) => {
      const { $case, [$case]: body } = ServerMessage.decode(bytes).message
      return body.subjectId ?? body.state.subjectId
    })
  return { world, players, counters, tick, toldOf }
}
