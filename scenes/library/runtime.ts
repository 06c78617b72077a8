// Joins the scene's engine to the kernel as soon as the library is imported, so that no change is missed.
import { engine } from '@dcl/ecs'
import { ScenelinkError } from '../contract/errors.js'
import type { Link } from '../contract/link.js'
import { detachedLink } from './detached-link.js'
import { aroundSystems } from './engine-link.js'
import { KernelConnection } from './kernel-connection.js'
import { reportSecondEngine } from './one-engine.js'
import { OwnerRole } from './owner/owner-role.js'
import { publishCustomComponents } from './owner/publisher.js'
import { PlayerCamera } from './players/camera.js'
import { PlayersRole } from './players/players.js'
import { Requester } from './requester/requester.js'
import { probeEngine } from './timings/probes.js'
import { offerTimings } from './timings/recording.js'
import { Watcher } from './watcher.js'

export interface Runtime {
  link: Link
  requester: Requester
  owner: OwnerRole
  watcher: Watcher
  players: PlayersRole
  connection: KernelConnection
}

declare const require: (name: string) => Partial<Link> | undefined

/** The kernel's `~system` module, if this is scenelink. Other runtimes throw on it, or return an empty module. */
function findLink(): Link | undefined {
  try {
    const link = require('~system/SceneCommunication')
    return link?.joinTick ? (link as Link) : undefined
  } catch {
    return undefined
  }
}

function rolesOn(connection: KernelConnection): Runtime {
  const watcher = new Watcher(connection)
  const requester = new Requester(connection, () => engine.componentsIter())
  const owner = new OwnerRole(connection, engine)
  return { link: connection.link, connection, watcher, requester, owner, players: new PlayersRole(connection) }
}

function join(link: Link): Runtime {
  const connection = new KernelConnection(link)
  publishCustomComponents(connection, engine, PlayerCamera.componentId)
  reportSecondEngine(connection)
  link.offerTimings?.(offerTimings((recording) => probeEngine(engine, recording)))
  return rolesOn(connection)
}

/** The library in a runtime with no kernel: nobody asks for a share, and there are no other scenes or players. */
function detach(): Runtime {
  const players = { roles: [], act: async () => ({ success: false }), aimActionsAt() {} }
  const connection = new KernelConnection({ ...detachedLink(), players })
  aroundSystems(
    (dt) => connection.deliver([], { dt, hasEvents: false, feeds: [] }),
    () => connection.collect(),
  )
  connection.link.warn(
    'This runtime has no kernel, so nobody asks for what this scene shares, and it hears of no other scene or player. Run it with scenelink for that.',
  )
  return rolesOn(connection)
}

const link = findLink()
const joined = link && join(link)
let detached: Runtime | undefined

export const hasKernel = joined !== undefined

/** The first call in a runtime with no kernel warns. */
export function runtime(): Runtime {
  if (joined) return joined
  detached ??= detach()
  return detached
}

/** For the calls that cannot answer without a kernel. */
export function needKernel(advice = ''): Runtime {
  if (joined) return joined
  const message = `This runtime has no ~system/SceneCommunication. Run the scene with scenelink${advice}.`
  throw new ScenelinkError('unsupported', message)
}
