// A Colyseus room that does the benchmark's work, and its players. The state is flat and float32, which is the cheapest.
import { Room, Server } from '@colyseus/core'
import { Encoder, StateView, schema, t } from '@colyseus/schema'
import { Client } from '@colyseus/sdk'
import { WebSocketTransport } from '@colyseus/ws-transport'
import { digestOf, move } from '../../replication/workload.js'
import { readingAt } from '../meter.js'
import { ENTITIES, hudOf, isHudDue, TICK_RATE, WITNESSES } from '../workload.js'

const Thing = schema({ x: t.float32(), y: t.float32(), z: t.float32(), ry: t.float32(), rw: t.float32() }, 'Thing')
const Hud = schema({ text: t.string() }, 'Hud')
const WithViews = schema({ things: t.array(Thing), huds: t.map(Hud).view() }, 'WithViews')
const Plain = schema({ things: t.array(Thing) }, 'Plain')

/** With `usesViews` a HUD is state that one player is shown. Without, it is a message, which a reconnection loses. */
export async function server(_players, usesViews) {
  Encoder.BUFFER_SIZE = 4 * 1024 * 1024
  let tick = 0
  const pose = { position: { x: 0, y: 0, z: 0 }, rotation: { y: 0, w: 1 } }

  class Game extends Room {
    onCreate() {
      this.state = usesViews ? new WithViews() : new Plain()
      for (let index = 0; index < ENTITIES; index++) this.state.things.push(new Thing())
      this.patchRate = null
      this.setSimulationInterval(() => this.step(), 1000 / TICK_RATE)
    }

    onJoin(client) {
      if (!usesViews) return
      const hud = new Hud()
      this.state.huds.set(client.sessionId, hud)
      client.view = new StateView()
      client.view.add(hud)
    }

    step() {
      tick++
      this.state.things.forEach((thing, index) => {
        move(pose, index, tick)
        thing.x = pose.position.x
        thing.y = pose.position.y
        thing.z = pose.position.z
        thing.ry = pose.rotation.y
        thing.rw = pose.rotation.w
      })
      this.clients.forEach((client, index) => {
        if (!isHudDue(index, tick)) return
        const text = hudOf(client.sessionId, tick)
        if (usesViews) this.state.huds.get(client.sessionId).text = text
        else client.send(0, text)
      })
      this.broadcastPatch()
    }
  }

  const transport = new WebSocketTransport()
  const colyseus = new Server({ transport, greet: false, gracefullyShutdown: false })
  colyseus.define('game', Game)
  await colyseus.listen(0, '127.0.0.1')
  return {
    url: () => `ws://127.0.0.1:${transport.server.address().port}`,
    read: () => readingAt(tick),
  }
}

export async function crowd(url, players) {
  const client = new Client(url)
  const rooms = []
  const told = new Map()
  while (rooms.length < players) {
    const room = await client.joinOrCreate('game')
    room.onMessage(0, (text) => told.set(room, text))
    if (rooms.push(room) > WITNESSES) room.serializer.patch = () => {}
  }

  function sightOf(room) {
    const { things, huds } = room.state
    const digests = things.map(({ x, y, z, ry, rw }) => digestOf({ position: { x, y, z }, rotation: { y: ry, w: rw } }))
    const texts = huds ? [...huds.values()].map(({ text }) => text) : [told.get(room)]
    return { sum: digests.reduce((sum, it) => sum + it, 0), tick: Math.floor(things[0].y), huds: texts }
  }
  return { sights: () => new Map(rooms.slice(0, WITNESSES).map((room) => [room.sessionId, sightOf(room)])) }
}
