import type { IncomingMessage } from 'node:http'
import Pbf from 'pbf'
import type { WebSocket } from 'ws'
import { heartbeat } from '../../platform/http/heartbeat.js'
import type { SocketRoute } from '../../platform/http/routes.js'
import { TokenBucket } from '../../pulse/protocol/token-bucket.js'
import { type Limits, limitMessage } from '../limits.js'
import type { Listing } from './listing.js'
import type { Realm } from './realm.js'

/** WebSocket's close code for a server that is full. */
const TRY_AGAIN_LATER = 1013
/** How long a refused socket has to take the reason before it is cut. */
const GOODBYE_MS = 2000

/**
 * The socket on which the SDK's preview server tells explorers to load a scene again. A change of code alone is no
 * reason for that: the thin script follows it by itself, and the player stays in the world.
 */
export function hotReloadRoute(realm: Realm, limits: Limits, urlOf: (request: IncomingMessage) => string): SocketRoute {
  let count = 0
  return {
    maxPayload: limits.playerFrameBytes,
    isAvailable: () => true,
    serve(socket, _access, request) {
      socket.on('error', () => {})
      // Explorers have nothing to say here, and ws answers each ping.
      const rate = new TokenBucket(limits.playerFramesPerSecond, limits.playerFramesPerSecond)
      for (const type of ['message', 'ping', 'pong'])
        socket.on(type, () => rate.take(performance.now()) || socket.terminate())
      if (count >= limits.reloadSockets) {
        socket.close(TRY_AGAIN_LATER, `Too many listen: ${limitMessage(limits, 'reloadSockets')}.`)
        setTimeout(() => socket.terminate(), GOODBYE_MS).unref()
        return
      }
      count++
      const stops = [heartbeat(socket, limits.silenceMs), follow(socket, realm, urlOf(request)), () => count--]
      socket.on('close', () => {
        for (const stop of stops) stop()
      })
    },
  }
}

/** Names each entity that has changed or is gone. */
function follow(socket: WebSocket, realm: Realm, url: string): () => void {
  const read = (): Promise<Listing | undefined> => realm.listing({ url, style: 'preview' }).catch(() => undefined)
  let known = read()
  return realm.onChange(async () => {
    const former = known
    known = read()
    const [before, now] = await Promise.all([former, known])
    for (const { id, json } of before?.entities ?? []) if (!now?.byId.get(id)?.json.equals(json)) sendUpdate(socket, id)
  })
}

/** Some explorers read the JSON, and others `WsSceneMessage { update_scene = 1 { scene_id = 1 } }`. */
function sendUpdate(socket: WebSocket, sceneId: string): void {
  socket.send(JSON.stringify({ type: 'SCENE_UPDATE', payload: { sceneId, sceneType: 'scene' } }))
  const message = new Pbf()
  message.writeMessage(1, (id, pbf) => pbf.writeStringField(1, id), sceneId)
  socket.send(message.finish())
}
