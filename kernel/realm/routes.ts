// The routes by which an explorer finds the thin scenes of a kernel. docs/explorers.md lists them.
import type { IncomingMessage } from 'node:http'
import { networkOf } from '../../platform/http/access.js'
import { type Answer, type Page, type PageRoute, pathOf } from '../../platform/http/pages.js'
import { clientOf } from '../../platform/http/proxies.js'
import type { Routes } from '../../platform/http/routes.js'
import { type Limits, limitMessage } from '../limits.js'
import { aboutOf } from './about.js'
import { activeEntities } from './active-entities.js'
import { type RealmAddress, STYLE_PATHS, type Style } from './address.js'
import { downloadOf } from './download.js'
import { hotReloadRoute } from './hot-reload.js'
import type { Listing } from './listing.js'
import type { Realm } from './realm.js'

/** Gives the address of the players' port, as the client of a request can reach it. */
type UrlOf = (request: IncomingMessage) => string

const json = (value: object): Page => ({ type: 'application/json', body: JSON.stringify(value) })

export function realmRoutes(realm: Realm, limits: Limits, urlOf: UrlOf): Routes {
  const limited = limiter(limits)
  const get = (answer: Answer): PageRoute => ({ isCrossOrigin: true, get: limited(answer) })
  const pages = new Map<string, PageRoute>()

  for (const [style, path] of Object.entries(STYLE_PATHS) as [Style, string][]) {
    const addressOf = (request: IncomingMessage): RealmAddress => ({ url: urlOf(request), style })
    const listingFor = (request: IncomingMessage): Promise<Listing> => realm.listing(addressOf(request))
    const about: Answer = async (request) => json(aboutOf(await listingFor(request)))
    const active: Answer = (request) => activeEntities(request, () => listingFor(request), limits)
    const sceneJson: Answer = async (request) => {
      const [first] = (await listingFor(request)).entities
      return first ? json(first.metadata) : { status: 404, body: 'This kernel runs no scene at present.\n' }
    }
    const content: Answer = async (request) => {
      const found = await realm.find(addressOf(request), pathOf(request).split('/').at(-1) ?? '')
      return found ? downloadOf(found, request) : { status: 404, body: 'No file has this hash at present.\n' }
    }
    pages
      .set(`${path}/about`, get(about))
      .set(`${path}/scene.json`, get(sceneJson))
      .set(`${path}/content/entities/active`, { isCrossOrigin: true, post: limited(active) })
      .set(`${path}/content/contents/*`, get(content))
  }
  return { pages, sockets: new Map([['/', hotReloadRoute(realm, limits, urlOf)]]) }
}

/** Bounds the requests that are being answered, each of which holds a socket and perhaps a file. */
function limiter(limits: Limits): (answer: Answer) => Answer {
  const byAddress = new Map<string, number>()
  let total = 0
  const refusal = (status: number, name: keyof Limits): Page => ({
    status,
    headers: { 'retry-after': '1' },
    body: `Too many requests are being answered: ${limitMessage(limits, name)}.\n`,
  })
  function count(address: string, change: number): void {
    total += change
    const left = (byAddress.get(address) ?? 0) + change
    if (left > 0) byAddress.set(address, left)
    else byAddress.delete(address)
  }

  return (answer) => async (request, response) => {
    const address = networkOf(clientOf(request))
    if ((byAddress.get(address) ?? 0) >= limits.realmRequestsPerAddress) return refusal(429, 'realmRequestsPerAddress')
    if (total >= limits.realmRequests) return refusal(503, 'realmRequests')
    count(address, 1)
    response.once('close', () => count(address, -1))
    const page = await answer(request, response)
    // Only from here, since the first reading of a large scene takes its time.
    response.setTimeout(limits.silenceMs)
    return page
  }
}
