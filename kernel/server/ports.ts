import type { PageRoute } from '../../platform/http/pages.js'
import type { Routes, SocketRoute } from '../../platform/http/routes.js'
import { METRICS_TYPE } from '../../platform/metrics/exposition.js'
import type { SceneRow } from '../../proto/generated/scenelink/inspector.js'
import { Inspector } from '../inspector/service.js'
import type { Meter } from '../metrics/meter.js'
import type { PulseLinks } from '../players/pulse-links.js'
import type { RendererService } from '../renderer/service.js'
import type { World } from '../world/world.js'
import { type Endpoint, type ListenOptions, listen } from './endpoint.js'
import { pulseRelay } from './pulse-relay.js'
import { VIEWER_PAGE } from './viewer-page.js'

interface Served {
  world: World
  renderers: RendererService
  pulses: PulseLinks
  meter: Meter
  elsewhere(): SceneRow[]
}

export function createPorts(served: Served): { open(at: ListenOptions): Promise<Endpoint>; close(): Promise<unknown> } {
  const endpoints: Promise<Endpoint | undefined>[] = []
  let routes: Routes | undefined
  return {
    async open(options) {
      served.world.checkOpen()
      // Made late, because the inspector keeps a journal, which a kernel without a port has no use for.
      routes ??= routesOf(served)
      const opening = listen(routes, options)
      endpoints.push(opening.catch(() => undefined))
      const endpoint = await opening
      served.world.checkOpen()
      return endpoint
    },
    close: () => Promise.all(endpoints.map(async (endpoint) => (await endpoint)?.close())),
  }
}

function routesOf({ world, renderers, pulses, meter, elsewhere }: Served): Routes {
  const sockets = new Map<string, SocketRoute>()
    .set('/', renderers.route())
    .set('/pulse', pulseRelay(pulses, world.settings.limits))
    .set('/inspector', new Inspector(world, pulses, elsewhere))
  const pages = new Map<string, PageRoute>()
    .set('/health', { isPublic: true, get: () => ({ body: 'ok\n' }) })
    .set('/', VIEWER_PAGE)
    .set('/metrics', { get: async () => ({ type: METRICS_TYPE, body: await meter.scrape() }) })
  return { sockets, pages }
}
