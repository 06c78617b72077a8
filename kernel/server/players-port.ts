import type { IncomingMessage } from 'node:http'
import { isIPv6 } from 'node:net'
import { LOOPBACK } from '../../platform/http/access.js'
import type { PageRoute } from '../../platform/http/pages.js'
import { PLAY_PATH } from '../../pulse/protocol/auth-chain.js'
import { checkKeys } from '../../scenes/contract/options.js'
import type { Limits } from '../limits.js'
import { type Endpoint, openPort } from './endpoint.js'
import type { PlayerSockets } from './player-route.js'
import { PLAY_PAGE } from './viewer-page.js'

export interface PlayersListenOptions {
  /** 0 takes any free port. */
  port: number
  /** Default: 127.0.0.1. */
  host?: string
  /** The address under which players reach the port, such as `wss://play.example.org`, if that is not its own. */
  url?: string
}

export interface PlayersEndpoint extends Endpoint {
  /** The address of the play page. `url` is for `connectAsPlayer`. */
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

/** The public address, the one that the connection came in at, or for a client on this machine any loopback name. */
function isOwnName(name: string, { socket }: IncomingMessage, host: string, url: URL | undefined): boolean {
  const local = withoutMapping(socket.localAddress)
  const direct = [local, host].map((it) => `${isIPv6(it) ? `[${it}]` : it.toLowerCase()}:${socket.localPort}`)
  const dialled = URL.canParse(`ws://${name}`) ? new URL(`ws://${name}`) : undefined
  if ((url && name === nameOf(url)) || (dialled && direct.includes(`${dialled.hostname}:${dialled.port || 80}`)))
    return true
  return !!dialled && LOOPBACK.test(dialled.hostname) && LOOPBACK.test(withoutMapping(socket.remoteAddress))
}

/** Opens the players' port: the play page and its socket, for anyone, and nothing of the operator's. */
export async function listenForPlayers(
  sockets: PlayerSockets,
  limits: Limits,
  options: PlayersListenOptions,
): Promise<PlayersEndpoint> {
  checkKeys('listenForPlayers()', options, ['port', 'host', 'url'])
  const { port, host = '127.0.0.1' } = options
  const given = options.url === undefined ? undefined : parsePublicUrl(options.url)
  const pages = new Map<string, PageRoute>().set('/', PLAY_PAGE).set('/health', { get: () => ({ body: 'ok\n' }) })
  const route = sockets.route({ isOwnName: (name, request) => isOwnName(name, request, host, given) })
  const maxConnections = limits.players + limits.unprovenPlayers + SPARE_SOCKETS
  const routes = { pages, sockets: new Map([[PLAY_PATH, route]]) }
  const endpoint = await openPort(routes, { host, port, maxConnections, isPublic: true })
  const url = given ? `${given.protocol.replace('http', 'ws')}//${nameOf(given)}` : endpoint.url
  return { ...endpoint, url, page: `${url.replace(/^ws/, 'http')}/` }
}
