import type { Clock } from '../../platform/clock.js'
import type { KernelHooks } from '../../scenes/avatars/hooks.js'
import type { IceServer } from '../../scenes/contract/talk.js'
import type { Engine } from '../storage/engine.js'
import type { LaunchSettings } from './launcher.js'
import type { PermissionPolicy } from './permissions.js'
import type { RestartPolicy } from './restarts.js'

export interface WorldSettings extends LaunchSettings {
  clock: Clock
  hooks: KernelHooks
  /** Other kernels host scenes of the same world. */
  isOneOfMany: boolean
  /** For the scenes whose `scene.json` does not say how they run. */
  perPlayer: boolean
  /** Scenes that nobody needs do not run. */
  sleep: boolean
  restart: RestartPolicy
  iceServers: readonly IceServer[]
  policy: PermissionPolicy
  /** Where scenes' data is stored. */
  engine: Engine
}
