import { availableParallelism } from 'node:os'
import { type Clock, systemClock } from '../platform/clock.js'
import type { KernelHooks } from '../scenes/avatars/hooks.js'
import type { NatsOptions } from './cluster/options.js'
import { type Limits, limitsWith } from './limits.js'
import { PermissionPolicy, type Permissions } from './world/permissions.js'
import type { WorldSettings } from './world/world.js'

export interface KernelOptions extends Permissions {
  /** Permissions for single scenes, by name. They replace the general ones above, key by key. */
  permissions?: Record<string, Permissions>
  /** Permissions by the path of a scene's folder, which unlike a name no scene can choose. They outrank the above. */
  folderPermissions?: Record<string, Permissions>
  /** With a virtual clock, `step()` moves it on, and scenes see its time as the date. Default: the system's. */
  clock?: Clock
  /** Makes each scene's `Math.random` repeatable. */
  seed?: number
  /** How many worker threads the scenes share. With 0 they run on this one. Default: one for each core. */
  threads?: number
  limits?: Partial<Limits>
  /** Makes this kernel one of several that host a world together. Default: a kernel on its own. */
  nats?: NatsOptions
  /** Your own code about players: their profiles, and what their entitlements give them. */
  hooks?: KernelHooks
}

export const KERNEL_OPTIONS = Object.keys({
  trusted: true,
  allowedHosts: true,
  entitlements: true,
  permissions: true,
  folderPermissions: true,
  clock: true,
  seed: true,
  threads: true,
  limits: true,
  nats: true,
  hooks: true,
} satisfies Record<keyof KernelOptions, true>)

export function worldSettingsOf(options: KernelOptions): WorldSettings {
  const { clock = systemClock, threads = availableParallelism(), hooks = {}, seed } = options
  if (!Number.isInteger(threads) || threads < 0)
    throw new RangeError(`"threads" must be a whole number from 0, not ${threads}.`)
  const { trusted, allowedHosts, entitlements, permissions, folderPermissions } = options
  const policy = new PermissionPolicy({ trusted, allowedHosts, entitlements }, permissions, folderPermissions)
  return { clock, threads, hooks, seed, policy, limits: limitsWith(options.limits), isOneOfMany: !!options.nats }
}
