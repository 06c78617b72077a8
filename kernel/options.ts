import { randomBytes } from 'node:crypto'
import { availableParallelism } from 'node:os'
import { type Clock, systemClock } from '../platform/clock.js'
import { walletOf } from '../pulse/client/identity.js'
import type { KernelHooks } from '../scenes/avatars/hooks.js'
import { JetStreamEngine } from './cluster/jetstream-engine.js'
import type { NatsOptions, NatsSettings } from './cluster/options.js'
import { type Limits, limitsWith } from './limits.js'
import { SandboxChoice } from './runtime/sandbox/choice.js'
import type { Archive } from './storage/archive.js'
import type { Engine } from './storage/engine.js'
import { LmdbEngine } from './storage/engines/lmdb.js'
import { MemoryEngine } from './storage/engines/memory.js'
import { PermissionPolicy, type Permissions } from './world/permissions.js'
import { RESTART_POLICIES } from './world/restarts.js'
import type { WorldSettings } from './world/settings.js'
import { parseIceServer } from './world/talk/ice-servers.js'

export interface KernelOptions extends Permissions {
  /** Permissions for single scenes, by name. They replace the general ones above, key by key. */
  permissions?: Record<string, Permissions>
  /** Permissions by the path of a scene's folder, which unlike a name no scene can choose. They outrank the above. */
  folderPermissions?: Record<string, Permissions>
  /** With a virtual clock, `step()` moves it on, and scenes see its time as the date. Default: the system's. */
  clock?: Clock
  /** Makes each scene's `Math.random` repeatable. */
  seed?: number
  /**
   * Where scenes run that are not trusted: `process` is V8 in a process for each, and `wasm` is QuickJS, which is
   * denser and slower. Default: `process`, and `wasm` where that is not installed or past the limit `processes`.
   */
  sandbox?: 'process' | 'wasm'
  /** How many worker threads the scenes without a process share. With 0 they run on this one. Default: one for each core. */
  threads?: number
  /** Runs a copy of each scene for each player, as explorers do, unless its `scene.json` says otherwise. Default: false. */
  perPlayer?: boolean
  /** Scenes that no player is near and nobody mirrors do not run, unless their `scene.json` forbids that. Default: false. */
  sleep?: boolean
  /** With `on-failure`, a scene that had to be stopped starts again after 1 s, then 2, 4 and up to 60. Default: `never`. */
  restart?: 'never' | 'on-failure'
  /** For players' calls: `stun:HOST:PORT` or `turn:USER:PASSWORD@HOST:PORT`. Default: none, so calls stay within a network. */
  iceServers?: readonly string[]
  limits?: Partial<Limits>
  /** The private key that signs the scenes' `signedFetch`, as 64 hexadecimal digits. Default: a new one. */
  signingKey?: string
  /** Makes this kernel one of several that host a world together. Default: a kernel on its own. */
  nats?: NatsOptions
  /**
   * The folder for scenes' stored data, made at the first write. Default: JetStream with `nats`, or else memory. Data
   * that is given here, as the `scenes` of an export, is imported into that default before any scene starts.
   */
  data?: string | Archive
  /** Your own code about players: their profiles, and what their entitlements give them. */
  hooks?: KernelHooks
}

export const KERNEL_OPTIONS = Object.keys({
  trusted: true,
  allowedHosts: true,
  entitlements: true,
  variables: true,
  perPlayer: true,
  sleep: true,
  restart: true,
  iceServers: true,
  permissions: true,
  folderPermissions: true,
  clock: true,
  seed: true,
  sandbox: true,
  threads: true,
  limits: true,
  signingKey: true,
  nats: true,
  data: true,
  hooks: true,
} satisfies Record<keyof KernelOptions, true>)

function signingKeyOf({ signingKey }: KernelOptions): string {
  if (signingKey === undefined) return randomBytes(32).toString('hex')
  try {
    walletOf(signingKey)
    return signingKey
  } catch {
    throw new RangeError('The signing key is not a wallet key. Give its 64 hexadecimal digits, with or without 0x.')
  }
}

export function engineFor(data: string | undefined, nats: NatsSettings | undefined, user: 'kernel' | 'tool'): Engine {
  if (data === undefined) return nats ? new JetStreamEngine(nats) : new MemoryEngine()
  if (typeof data !== 'string' || data === '') throw new RangeError('"data" must be the path of a folder.')
  return new LmdbEngine(data, user)
}

export function worldSettingsOf(options: KernelOptions, engine: Engine): WorldSettings {
  const { clock = systemClock, threads = availableParallelism(), hooks = {}, seed, restart = 'never' } = options
  if (!RESTART_POLICIES.includes(restart))
    throw new RangeError(`"restart" must be ${RESTART_POLICIES.join(' or ')}, not ${restart}.`)
  if (!Number.isInteger(threads) || threads < 0)
    throw new RangeError(`"threads" must be a whole number from 0, not ${threads}.`)
  const { trusted, allowedHosts, entitlements, variables, permissions, folderPermissions } = options
  const policy = new PermissionPolicy(
    { trusted, allowedHosts, entitlements, variables },
    permissions,
    folderPermissions,
  )
  const limits = limitsWith(options.limits)
  const sandboxes = new SandboxChoice(options.sandbox, limits)
  const signingKey = signingKeyOf(options)
  const iceServers = [...(options.iceServers ?? [])].map(parseIceServer)
  const how = { isOneOfMany: !!options.nats, perPlayer: !!options.perPlayer, sleep: !!options.sleep }
  return { clock, threads, hooks, seed, policy, engine, limits, sandboxes, signingKey, iceServers, restart, ...how }
}
