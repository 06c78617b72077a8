import { Routes } from '../../platform/http/routes.js'
import { METRICS_TYPE } from '../../platform/metrics/exposition.js'
import type { SceneRow } from '../../proto/generated/scenelink/inspector.js'
import { Inspector } from '../inspector/service.js'
import type { Meter } from '../metrics/meter.js'
import type { PulseLinks } from '../players/pulse-links.js'
import type { RendererService } from '../renderer/service.js'
import type { World } from '../world/world.js'
import { type Endpoint, type ListenOptions, listen } from './endpoint.js'
import { GuestRelay } from './pulse-relay.js'
import { VIEWER_PAGE } from './viewer-page.js'

interface Served {
  world: World
  renderers: RendererService
  pulses: PulseLinks
  meter: Meter
  /** The scenes that run on other kernels. */
  elsewhere(): SceneRow[]
}

/** What a kernel serves over the network, and the ports on which it does. */
export class Ports {
  private routes: Routes | undefined
  private readonly endpoints: Promise<Endpoint | undefined>[] = []

  constructor(private readonly served: Served) {}

  async open(options: ListenOptions): Promise<Endpoint> {
    const { world } = this.served
    world.checkOpen()
    // The inspector keeps a journal, which a kernel without a port has no use for.
    this.routes ??= routesOf(this.served)
    const opening = listen(this.routes, options)
    this.endpoints.push(opening.catch(() => undefined))
    const endpoint = await opening
    world.checkOpen()
    return endpoint
  }

  async close(): Promise<void> {
    await Promise.all(this.endpoints.map(async (endpoint) => (await endpoint)?.close()))
  }
}

function routesOf({ world, renderers, pulses, meter, elsewhere }: Served): Routes {
  const routes = new Routes()
  routes.sockets
    .set('/', renderers.route())
    .set('/pulse', new GuestRelay(pulses, world.settings.limits))
    .set('/inspector', new Inspector(world, pulses, elsewhere))
  routes.pages
    .set('/', VIEWER_PAGE)
    .set('/metrics', { get: async () => ({ type: METRICS_TYPE, body: await meter.scrape() }) })
  return routes
}
