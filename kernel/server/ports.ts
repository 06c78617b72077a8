import type { PageRoute } from '../../platform/http/pages.js'
import type { Routes, SocketRoute } from '../../platform/http/routes.js'
import { METRICS_TYPE } from '../../platform/metrics/exposition.js'
import type { SceneRow } from '../../proto/generated/scenelink/inspector.js'
import { PLAY_PATH } from '../../pulse/protocol/auth-chain.js'
import { Inspector } from '../inspector/service.js'
import type { Meter } from '../metrics/meter.js'
import type { Logins } from '../players/port/logins.js'
import type { PulseLinks } from '../players/pulse-links.js'
import type { RendererService } from '../renderer/service.js'
import type { World } from '../world/world.js'
import { type Endpoint, type ListenOptions, listen } from './endpoint.js'
import type { PlayerSockets } from './player-route.js'
import { listenForPlayers, type PlayersEndpoint, type PlayersListenOptions } from './players-port.js'
import { pulseRelay } from './pulse-relay.js'
import { probesOf } from './readiness.js'
import { VIEWER_PAGE } from './viewer-page.js'

interface Served {
  world: World
  renderers: RendererService
  pulses: PulseLinks
  players: PlayerSockets
  logins: Logins
  meter: Meter
  elsewhere(): SceneRow[]
}

interface Ports {
  open(at: ListenOptions): Promise<Endpoint>
  openForPlayers(at: PlayersListenOptions): Promise<PlayersEndpoint>
  close(): Promise<unknown>
}

export function createPorts(served: Served): Ports {
  const { world, players } = served
  const endpoints: Promise<Endpoint | undefined>[] = []
  let routes: Routes | undefined

  async function track<T extends Endpoint>(open: () => Promise<T>): Promise<T> {
    world.checkOpen()
    const opening = open()
    endpoints.push(opening.catch(() => undefined))
    const endpoint = await opening
    world.checkOpen()
    return endpoint
  }

  return {
    open: (options) =>
      track(() => {
        // Made late, because the inspector keeps a journal, which a kernel without a port has no use for.
        routes ??= routesOf(served)
        return listen(routes, options)
      }),
    openForPlayers: (options) => track(() => listenForPlayers(players, world, options)),
    close: () => Promise.all(endpoints.map(async (endpoint) => (await endpoint)?.close())),
  }
}

function routesOf({ world, renderers, pulses, players, logins, meter, elsewhere }: Served): Routes {
  const sockets = new Map<string, SocketRoute>()
    .set('/', renderers.route())
    .set('/pulse', pulseRelay(pulses, world.settings.limits))
    // The viewer's guests. The port has checked their token or their Host, so the name that they dialled is its own.
    .set(PLAY_PATH, players.route({ isOwnName: () => true }))
    .set('/inspector', new Inspector(world, pulses, logins, elsewhere))
  const pages = new Map<string, PageRoute>(probesOf(world))
    .set('/', VIEWER_PAGE)
    .set('/metrics', { get: async () => ({ type: METRICS_TYPE, body: await meter.scrape() }) })
  return { sockets, pages }
}
