import type { IncomingMessage } from 'node:http'
import { isIPv6 } from 'node:net'
import { LOOPBACK } from '../../platform/http/access.js'
import { clientOf, forwardedForReader } from '../../platform/http/proxies.js'
import { PLAY_PATH } from '../../pulse/protocol/auth-chain.js'
import { checkKeys } from '../../scenes/contract/options.js'
import { isEntityOf } from '../realm/entity-id.js'
import { Realm } from '../realm/realm.js'
import { realmRoutes } from '../realm/routes.js'
import type { World } from '../world/world.js'
import { HOST } from '../writes.js'
import { type Endpoint, openPort } from './endpoint.js'
import type { PlayerSockets } from './player-route.js'
import { probesOf } from './readiness.js'
import { PLAY_PAGE } from './viewer-page.js'

export interface PlayersListenOptions {
  /** 0 takes any free port. */
  port: number
  /** Default: 127.0.0.1. */
  host?: string
  /** The address under which players reach the port, such as `wss://play.example.org`, if that is not its own. */
  url?: string
  /** The addresses or ranges of the proxies in front, whose `X-Forwarded-For` is believed. Default: none. */
  proxies?: readonly string[]
}

export interface PlayersEndpoint extends Endpoint {
  /** The address of the play page, which is also that of the realm. `url` is for `connectAsPlayer`. */
  readonly page: string
}

/** Room for those who load the page or are being refused, beside the players. */
const SPARE_SOCKETS = 1024

export function parsePublicUrl(url: string): URL {
  const parsed = URL.canParse(url) ? new URL(url) : undefined
  if (parsed && /^(ws|http)s?:$/.test(parsed.protocol) && !(parsed.username + parsed.search + parsed.hash))
    return parsed
  throw new RangeError(`${JSON.stringify(url)} is no public address. Give one such as wss://play.example.org.`)
}

const nameOf = ({ host, pathname }: URL): string => host + pathname.replace(/\/+$/, '')
const withoutMapping = (address = ''): string => address.replace(/^::ffff:/, '')

export const socketUrlOf = (url: URL): string => `${url.protocol.replace('http', 'ws')}//${nameOf(url)}`

/** The address at which a request came in. */
function arrivalUrlOf({ socket }: IncomingMessage): string {
  const local = withoutMapping(socket.localAddress)
  return `ws://${isIPv6(local) ? `[${local}]` : local}:${socket.localPort}`
}

/** The public address, the one that the connection came in at, or for a client on this machine any loopback name. */
function isOwnName(name: string, request: IncomingMessage, host: string, url: URL | undefined): boolean {
  const { socket } = request
  const local = withoutMapping(socket.localAddress)
  const direct = [local, host].map((it) => `${isIPv6(it) ? `[${it}]` : it.toLowerCase()}:${socket.localPort}`)
  const dialled = URL.canParse(`ws://${name}`) ? new URL(`ws://${name}`) : undefined
  if ((url && name === nameOf(url)) || (dialled && direct.includes(`${dialled.hostname}:${dialled.port || 80}`)))
    return true
  return !!dialled && LOOPBACK.test(dialled.hostname) && LOOPBACK.test(withoutMapping(clientOf(request)))
}

/** Serves each route under the public address's path too, so that a proxy may pass that path on or strip it. */
function alsoUnder<Route>(url: URL | undefined, routes: ReadonlyMap<string, Route>): Map<string, Route> {
  const prefix = url?.pathname.replace(/\/+$/, '') ?? ''
  const paths = (path: string): string[] => (path === '/' && prefix ? [prefix, `${prefix}/`] : [prefix + path])
  const prefixed = [...routes].flatMap(([path, route]) => paths(path).map((it) => [it, route] as const))
  return new Map([...prefixed, ...routes])
}

/** Opens the players' port: the play page, its socket and the realm, for anyone, and nothing of the operator's. */
export async function listenForPlayers(
  players: PlayerSockets,
  world: World,
  options: PlayersListenOptions,
): Promise<PlayersEndpoint> {
  checkKeys('listenForPlayers()', options, ['port', 'host', 'url', 'proxies'])
  const { port, host = '127.0.0.1' } = options
  const { limits } = world.settings
  const given = options.url === undefined ? undefined : parsePublicUrl(options.url)
  const publicUrl = given && socketUrlOf(given)
  let hasWarned = false
  const onRequest = forwardedForReader(options.proxies ?? [], (address) => {
    const fix = 'If that is your proxy, name it with --proxy, or all its players count as one address.'
    if (!hasWarned)
      world.onLog({ scene: HOST, level: 'warning', text: `X-Forwarded-For from ${address} is ignored. ${fix}` })
    hasWarned = true
  })
  const realm = new Realm(world)
  // The Host header is the client's word, and must not get into a script or an answer that a cache gives to others.
  const ofRealm = realmRoutes(realm, limits, (request) => publicUrl ?? arrivalUrlOf(request))
  const play = players.route({
    isOwnName: (name, request) => isOwnName(name, request, host, given),
    isEntityOf: (scene, id) => isEntityOf(world.scenes.get(scene)?.hosted?.definition, id),
  })
  const pages = new Map([...ofRealm.pages, ['/', PLAY_PAGE], ...probesOf(world)])
  const sockets = new Map(ofRealm.sockets).set(PLAY_PATH, play)
  const routes = { pages: alsoUnder(given, pages), sockets: alsoUnder(given, sockets) }
  const maxConnections =
    limits.players + limits.unprovenPlayers + limits.realmRequests + limits.reloadSockets + SPARE_SOCKETS
  const endpoint = await openPort(routes, { host, port, maxConnections, isPublic: true, onRequest })
  const stopFollowing = realm.follow()
  const url = publicUrl ?? endpoint.url
  return {
    ...endpoint,
    url,
    page: `${url.replace(/^ws/, 'http')}/`,
    close() {
      stopFollowing()
      return endpoint.close()
    },
  }
}
