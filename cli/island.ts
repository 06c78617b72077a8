import type { Kernel } from '../kernel/kernel.js'
import type { Hooks } from '../kernel/loading/hooks-file.js'
import type { Clock } from '../platform/clock.js'
import { seededRandom } from '../platform/random.js'
import { startBots } from '../pulse/client/bots.js'
import { createIdentity } from '../pulse/client/identity.js'
import { isOnGrid } from '../pulse/protocol/parcels.js'
import { createPulseServer, type PulseServer } from '../pulse/server/server.js'
import { dialUrl } from '../pulse/transport/dial.js'
import { lobbySettingsOf } from './options/player-options.js'
import type { RunOptions } from './options/run-options.js'
import { say } from './terminal.js'

export type Closer = () => unknown

/**
 * Gives a kernel its players: outside Pulse servers or an embedded one, and bots. `joined` is returned and not
 * awaited, because with `--ticks` joining makes progress only while the clock moves.
 */
export async function populate(
  kernel: Kernel,
  options: RunOptions,
  hooks: Hooks,
  clock: Clock,
  closers: Closer[],
): Promise<{ joined: Promise<unknown>; server?: PulseServer }> {
  const { realm, serverId, bots: count = 0, seed, pulse, ticks } = options
  const random = seed === undefined ? undefined : seededRandom(seed)
  let isClosing = false
  const onStatus = (text: string): void => {
    if (!isClosing) say(`Pulse: ${text}`, { level: 'warning' })
  }
  if (ticks !== undefined && count === 0) return { joined: Promise.resolve() }

  // The seed never makes this key, since whoever knew it could listen too.
  const listener = createIdentity({ clock, privateKey: options.listenerKey })
  // The embedded server's gateway has a key that only this process knows, since a gateway may log in as anyone.
  const identity = pulse || options.listenerKey === undefined ? listener : createIdentity({ clock })
  const listeners = [listener.address, identity.address]
  const allowed = { listeners, entitlementReaders: listeners, gateways: [identity.address] }
  const server = pulse
    ? undefined
    : createPulseServer({ clock, serverId, hooks, onStatus, ...allowed, ...lobbySettingsOf(options) })
  closers.push(() => {
    // The kernel is about to lose its server, which is not worth a warning.
    isClosing = true
    return server?.close()
  })
  const where = { host: options.host, port: options.pulsePort, metricsToken: options.token }
  const urls = server && ticks === undefined ? [(await server.listen(where)).url] : (pulse ?? [])
  const dials = server && urls.length === 0 ? [server.dial] : urls.map((url) => dialUrl(url))
  for (const url of urls) say(`${server ? 'Pulse listens on' : 'joining Pulse at'} ${url}`)

  const own = kernel.scenes.flatMap((scene) => scene.parcels).filter(({ x, z }) => isOnGrid(x, z))
  const parcels = own.length > 0 ? own : [{ x: 0, z: 0 }]
  const islands = dials.map((dial, index) => {
    const report = dials.length > 1 ? (text: string): void => onStatus(`${urls[index]}: ${text}`) : onStatus
    const shared = { realm, serverId, onStatus: report }
    const listening = kernel.joinPulse({
      ...shared,
      server: server?.dial ?? dial,
      identity,
      area: server ? 'island' : 'scenes',
      lobbyKeys: options.lobbyKeys,
      trustRedeemed: server ? true : options.trustRedeemed,
    })
    // The bots are spread evenly over the islands.
    const share = Math.ceil((count - index) / dials.length)
    const bots = startBots({ ...shared, dial, count: Math.max(0, share), parcels, clock, random })
    closers.push(() => bots.close())
    return { listening, bots }
  })
  const botsJoined = Promise.all(islands.map(({ bots }) => bots.ready))
  const announced = botsJoined.then(() => count > 0 && say(`${count} ${count > 1 ? 'bots have' : 'bot has'} joined`))
  return { server, joined: Promise.all([...islands.map(({ listening }) => listening), announced]) }
}
