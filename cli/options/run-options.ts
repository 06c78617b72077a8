import { readFileSync } from 'node:fs'
import { Command, InvalidArgumentError, Option } from 'commander'
import { type Limits, limitsWith } from '../../kernel/limits.js'
import { parseVariables, type Variables } from '../../kernel/loading/variables.js'
import type { KernelOptions } from '../../kernel/options.js'
import { SANDBOXES } from '../../kernel/runtime/sandbox/sandbox.js'
import { parseHosts } from '../../kernel/runtime/system/hosts.js'
import { parsePublicUrl } from '../../kernel/server/players-port.js'
import { checkDataName } from '../../kernel/storage/storage.js'
import { type Permissions, realFolder } from '../../kernel/world/permissions.js'
import { RESTART_POLICIES } from '../../kernel/world/restarts.js'
import { compileProxies } from '../../platform/http/proxies.js'
import { DEFAULT_REALM } from '../../pulse/client/player.js'
import { MAX_PEERS } from '../../pulse/protocol/limits.js'
import { realmError } from '../../pulse/protocol/validity.js'
import { parseSettings } from '../../pulse/server/settings.js'
import { dialUrl } from '../../pulse/transport/dial.js'
import { LOG_FORMATS, LOG_MEANING, type LogFormat, say } from '../terminal.js'
import { collect, type PlayerFlags } from './player-options.js'

export interface RunOptions extends PlayerFlags {
  config?: string
  watchToken?: string
  proxy?: string[]
  restart?: KernelOptions['restart']
  ticks?: number
  bots?: number
  dump?: string
  port: number
  host: string
  token?: string
  publicPort?: number
  publicHost?: string
  publicUrl?: string
  pulse?: string[]
  pulsePort: number
  listenerKey?: string
  realm: string
  serverId?: string
  sandbox?: KernelOptions['sandbox']
  trusted?: boolean
  trust?: string[]
  allowHost?: string[]
  signingKey?: string
  watch?: boolean
  log: LogFormat
  threads?: number
  seed?: number
  limit?: Partial<Limits>
  data?: string
  /** By the real path of a scene's folder. */
  dataName?: Map<string, string>
  perPlayer?: boolean
  sleep?: boolean
  iceServer?: string[]
  /** By the real path of a scene's folder. */
  variables?: Map<string, Variables>
}

export const DEFAULT_DATA = '.scenelink'
const DEFAULT_PORT = 7800
const MOST_THREADS = 256

function checked<T>(parse: (text: string, previous: T | undefined) => T): typeof parse {
  return (text, previous) => {
    try {
      return parse(text, previous)
    } catch (error) {
      throw new InvalidArgumentError((error as Error).message)
    }
  }
}

export function wholeUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text)
    throw new InvalidArgumentError(`Give a whole number from 0 to ${most}.`)
  }
}

const parsePort = wholeUpTo(65_535)

export const parseLimit = checked<Partial<Limits>>((text, previous) => {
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
  const problem = realmError(realm)
  if (problem) throw new Error(`It is refused: ${problem}.`)
  return realm
})

const parseUrl = checked<string>((url) => parsePublicUrl(url).href)

const parseServerId = checked<string>((serverId) => parseSettings({ serverId }).serverId)

export const collectHost = checked<string[]>((host, previous) => {
  parseHosts([host])
  return collect(host, previous)
})

const collectProxy = checked<string[]>((proxy, previous) => {
  compileProxies([proxy])
  return collect(proxy, previous)
})

const collectDataName = checked<Map<string, string>>((text, previous) => {
  const [, folder, name] = /^(.+)=(.*)$/.exec(text) ?? []
  if (!folder) throw new Error("Give a scene's folder and a name, such as ./game=chess.")
  return new Map(previous).set(realFolder(folder), checkDataName(name))
})

const collectVariables = checked<Map<string, Variables>>((text, previous) => {
  const [, folder, file] = /^(.+)=(.+)$/.exec(text) ?? []
  if (!folder || !file)
    throw new Error("Give a scene's folder and a file of NAME=value lines, such as ./game=live.env.")
  const variables = parseVariables(readFileSync(file), file, (warning) => say(warning, { level: 'warning' }))
  return new Map(previous).set(realFolder(folder), variables)
})

/** The key is checked with the kernel's options, since commander would print a value that it refuses. */
export function signingKeyOption(): Option {
  return new Option('--signing-key <HEX>', 'the private key that signs signedFetch (default: a new one)').env(
    'SCENELINK_SIGNING_KEY',
  )
}

export function describeRunCommand(): Command {
  return new Command('run')
    .description('host scenes, with an embedded Pulse server and a renderer stub')
    .argument('[DIR...]', 'folders with a scene.json (default: the examples)')
    .option('--config <FILE>', 'a JSON file with "scenes" and any of these flags, named in camelCase')
    .addOption(
      new Option('--ticks <N>', 'run N lockstep ticks of 1/30 s on a virtual clock, open no port, then exit')
        .argParser(wholeUpTo(Number.MAX_SAFE_INTEGER))
        .conflicts(['pulse', 'watch', 'publicPort', 'publicHost', 'publicUrl']),
    )
    .option(
      '--bots <N>',
      "simulated players in the scenes' parcels (default: 0, or 8 with the examples)",
      wholeUpTo(MAX_PEERS - 1),
    )
    .option('--dump <FILE>', "at exit, write the renderer's CRDT as JSON")
    .option(
      '--data <DIR>',
      `where scenes' data is stored (default: ${DEFAULT_DATA}; JetStream with --nats; memory with --ticks)`,
    )
    .option(
      '--data-name <DIR=NAME>',
      "store a scene's data under this name, not its folder's; can be repeated",
      collectDataName,
    )
    .option('--per-player', 'run a copy of each scene for each player, for syncEntity and MessageBus')
    .option(
      '--variables <DIR=FILE>',
      "variables for a scene's server, above those of its .env; can be repeated",
      collectVariables,
    )
    .option('--sleep', 'do not run the scenes that no player is near and nobody mirrors')
    .addOption(
      new Option(
        '--restart <POLICY>',
        'on-failure starts a stopped scene again, after 1 to 60 s (default: never)',
      ).choices(RESTART_POLICIES),
    )
    .option('--watch', 'reload a scene when its files change')
    .addOption(new Option('--log <FORMAT>', LOG_MEANING).choices(LOG_FORMATS).default('auto').env('SCENELINK_LOG'))
    .option('--port <N>', 'the port for the viewer and renderers; 0 takes any free one', parsePort, DEFAULT_PORT)
    .option('--host <HOST>', 'the address to listen on; off loopback it needs --token', '127.0.0.1')
    .addOption(new Option('--token <TEXT>', 'what every client of that port has to present').env('SCENELINK_TOKEN'))
    .addOption(
      new Option('--watch-token <TEXT>', 'a second token, which sees all and changes nothing').env(
        'SCENELINK_WATCH_TOKEN',
      ),
    )
    .option(
      '--public-port <N>',
      "open the players' port, for anyone (default: closed, or 7801 with the examples)",
      parsePort,
    )
    .option('--public-host <HOST>', 'the address on which that port listens (default: 127.0.0.1)')
    .option('--public-url <URL>', 'the address under which players reach it, if it has a name or a proxy', parseUrl)
    .option(
      '--proxy <ADDRESS>',
      'a proxy in front of that port, whose X-Forwarded-For is believed; can be repeated',
      collectProxy,
    )
    .option('--ice-server <URL>', "a STUN or TURN server for players' calls; can be repeated (default: none)", collect)
    .option(
      '--pulse <URL>',
      'take players from an outside Pulse server (udp:// or ws://); repeat it for each island',
      collectUrl,
    )
    .option('--pulse-port <N>', "the embedded Pulse server's port; 0 takes any free one", parsePort, 0)
    .addOption(
      new Option('--listener-key <HEX>', 'the private key of a wallet that the outside Pulse lets listen').env(
        'SCENELINK_LISTENER_KEY',
      ),
    )
    .option('--realm <NAME>', 'the realm whose players the scenes see', parseRealm, DEFAULT_REALM)
    .option('--server-id <TEXT>', 'the id that handshakes with Pulse are signed for', parseServerId)
    .addOption(
      new Option(
        '--sandbox <KIND>',
        'process: V8, in a process for each scene (the default); wasm: denser and slower',
      ).choices(SANDBOXES),
    )
    .option('--trusted', "run every scene in the kernel's own process: no security boundary")
    .option('--trust <SCENE>', 'the same for one scene, by its folder (./gate) or name; can be repeated', collect)
    .option('--allow-host <HOST>', 'let fetch and WebSocket reach this host; can be repeated', collectHost)
    .addOption(signingKeyOption())
    .option(
      '--threads <N>',
      'worker threads for scenes without a process (default: one for each core)',
      wholeUpTo(MOST_THREADS),
    )
    .option('--seed <N>', 'seed the bots and Math.random (default with --ticks: 1)', wholeUpTo(2 ** 32 - 1))
    .option('--limit <NAME=N>', 'change a limit, such as tickMs=5000; can be repeated', parseLimit)
}

/** A value of `--trust` or `--allow-entitlements` is a name, unless it is written as a path to one of the run's folders. */
export function isFolderOf(folders: string[], value: string): boolean {
  return /[\\/]|^\.\.?$/.test(value) && folders.some((folder) => realFolder(folder) === realFolder(value))
}

export function kernelOptionsOf(options: RunOptions, folders: string[]): KernelOptions {
  const { seed, threads, trusted, allowHost: allowedHosts, limit: limits, trust = [], allowEntitlements = [] } = options
  const permissions: Record<string, Permissions> = Object.create(null)
  const folderPermissions: typeof permissions = Object.create(null)
  function allow(value: string, more: Permissions): void {
    const [table, key] = isFolderOf(folders, value) ? [folderPermissions, value] : [permissions, value.normalize()]
    table[key] = { ...table[key], ...more }
  }
  for (const value of trust) allow(value, { trusted: true })
  for (const value of allowEntitlements) allow(value, { entitlements: true })
  for (const [folder, variables] of options.variables ?? []) allow(folder, { variables })
  const { data, sandbox, signingKey, sleep, perPlayer, restart } = options
  const allowed = { trusted, allowedHosts, permissions, folderPermissions }
  return {
    data,
    seed,
    sandbox,
    iceServers: options.iceServer,
    signingKey,
    sleep,
    restart,
    perPlayer,
    threads,
    limits,
    ...allowed,
  }
}
