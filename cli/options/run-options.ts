import { Command, InvalidArgumentError, Option } from 'commander'
import { type Limits, limitsWith } from '../../kernel/limits.js'
import type { KernelOptions } from '../../kernel/options.js'
import { parseHosts } from '../../kernel/runtime/system/hosts.js'
import type { Permissions } from '../../kernel/world/world.js'
import { DEFAULT_REALM } from '../../pulse/client/player.js'
import { MAX_PEERS } from '../../pulse/protocol/limits.js'
import { realmError } from '../../pulse/protocol/validity.js'
import { parseSettings } from '../../pulse/server/settings.js'
import { dialUrl } from '../../pulse/transport/dial.js'
import { LOG_FORMATS, LOG_MEANING, type LogFormat } from '../terminal.js'
import type { PlayerFlags } from './player-options.js'

export interface RunOptions extends PlayerFlags {
  ticks?: number
  bots?: number
  dump?: string
  port: number
  host: string
  token?: string
  pulse?: string[]
  pulsePort: number
  listenerKey?: string
  realm: string
  serverId?: string
  trusted?: boolean
  trust?: string[]
  allowHost?: string[]
  watch?: boolean
  log: LogFormat
  threads?: number
  seed?: number
  limit?: Partial<Limits>
}

const DEFAULT_PORT = 7800
const LAST_PORT = 65_535
const MOST_THREADS = 256

function wholeUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text)
    throw new InvalidArgumentError(`Give a whole number from 0 to ${most}.`)
  }
}

/** Makes what `parse` throws a usage error. */
function checked<T>(parse: (text: string, previous: T | undefined) => T): typeof parse {
  return (text, previous) => {
    try {
      return parse(text, previous)
    } catch (error) {
      throw new InvalidArgumentError((error as Error).message)
    }
  }
}

const parseLimit = checked<Partial<Limits>>((text, previous) => {
  const [, name, value] = /^(\w+)=(\d+)$/.exec(text) ?? []
  if (!name) throw new Error('Give a name and a whole number, such as tickMs=5000.')
  const limits = { ...previous, [name]: Number(value) }
  limitsWith(limits)
  return limits
})

const collectUrl = checked<string[]>((url, previous = []) => {
  dialUrl(url)
  return previous.includes(url) ? previous : [...previous, url]
})

const parseRealm = checked<string>((realm) => {
  const fault = realmError(realm)
  if (fault) throw new Error(`It is refused: ${fault}.`)
  return realm
})

const parseServerId = checked<string>((serverId) => parseSettings({ serverId }).serverId)

const collect = (value: string, previous: string[] = []): string[] => [...previous, value]

const collectHost = checked<string[]>((host, previous) => {
  parseHosts([host])
  return collect(host, previous)
})

export function describeRunCommand(): Command {
  return new Command('run')
    .description('host scenes, with an embedded Pulse server and a renderer stub')
    .argument('[DIR...]', 'folders with a scene.json (default: the examples)')
    .addOption(
      new Option('--ticks <N>', 'run N lockstep ticks of 1/30 s on a virtual clock, open no port, then exit')
        .argParser(wholeUpTo(Number.MAX_SAFE_INTEGER))
        .conflicts(['pulse', 'watch']),
    )
    .option(
      '--bots <N>',
      "simulated players in the scenes' parcels (default: 0, or 8 with the examples)",
      wholeUpTo(MAX_PEERS - 1),
    )
    .option('--dump <FILE>', "at exit, write the renderer's CRDT as JSON")
    .option('--watch', 'reload a scene when its files change')
    .addOption(new Option('--log <FORMAT>', LOG_MEANING).choices(LOG_FORMATS).default('auto').env('SCENELINK_LOG'))
    .option(
      '--port <N>',
      'the port for the viewer and renderers; 0 takes any free one',
      wholeUpTo(LAST_PORT),
      DEFAULT_PORT,
    )
    .option('--host <HOST>', 'the address to listen on; off loopback it needs --token', '127.0.0.1')
    .addOption(new Option('--token <TEXT>', 'what every client of that port has to present').env('SCENELINK_TOKEN'))
    .option(
      '--pulse <URL>',
      'take players from an outside Pulse server (udp:// or ws://); repeat it for each island',
      collectUrl,
    )
    .option('--pulse-port <N>', "the embedded Pulse server's port; 0 takes any free one", wholeUpTo(LAST_PORT), 0)
    .addOption(
      new Option('--listener-key <HEX>', 'the private key of a wallet that the outside Pulse lets listen').env(
        'SCENELINK_LISTENER_KEY',
      ),
    )
    .option('--realm <NAME>', 'the realm whose players the scenes see', parseRealm, DEFAULT_REALM)
    .option('--server-id <TEXT>', 'the id that handshakes with Pulse are signed for', parseServerId)
    .option('--trusted', 'run every scene in V8: faster, and no security boundary')
    .option('--trust <SCENE>', 'the same for one scene; can be repeated', collect)
    .option('--allow-host <HOST>', 'let fetch and WebSocket reach this host; can be repeated', collectHost)
    .option('--threads <N>', 'worker threads for the scenes (default: one for each core)', wholeUpTo(MOST_THREADS))
    .option('--seed <N>', 'seed the bots and Math.random (default with --ticks: 1)', wholeUpTo(2 ** 32 - 1))
    .option('--limit <NAME=N>', 'change a limit, such as tickMs=5000; can be repeated', parseLimit)
}

export function kernelOptionsOf(options: RunOptions): KernelOptions {
  const { seed, threads, trusted, allowHost, limit, trust = [], allowEntitlements = [] } = options
  const permissions = new Map<string, Permissions>()
  const allow = (name: string, more: Permissions): unknown =>
    permissions.set(name, { ...permissions.get(name), ...more })
  for (const name of trust) allow(name.normalize(), { trusted: true })
  for (const name of allowEntitlements) allow(name.normalize(), { entitlements: true })
  return {
    seed,
    threads,
    trusted,
    allowedHosts: allowHost,
    limits: limit,
    permissions: Object.fromEntries(permissions),
  }
}
