import { randomUUID } from 'node:crypto'
import type { IncomingMessage } from 'node:http'
import { createRpcServer } from '@dcl/rpc'
import { registerService } from '@dcl/rpc/dist/codegen.js'
import type { WebSocket } from 'ws'
import { presents } from '../../platform/http/access.js'
import type { Access, SocketRoute } from '../../platform/http/routes.js'
import { transportOf } from '../../platform/http/rpc-socket.js'
import {
  ControlRequest_Action as Action,
  DataDetail,
  InspectorServiceDefinition,
  type LookRequest,
  ManageRequest_Action as Manage,
  type ManageRequest,
  type Overview,
  Pace,
  type SceneRow,
} from '../../proto/generated/scenelink/inspector.js'
import { DEFAULT_REALM } from '../../pulse/client/player.js'
import type { Logins } from '../players/port/logins.js'
import type { PulseLinks } from '../players/pulse-links.js'
import type { World } from '../world/world.js'
import { HOST } from '../writes.js'
import { copiesDetail } from './copies.js'
import { dataDetail } from './data.js'
import { entityDetail, sceneDetail } from './entities.js'
import { Journal, shortened } from './journal.js'
import { mirrorRows } from './mirrors.js'
import { hiddenFrom, playerRows } from './players.js'
import { sceneRow } from './scene-row.js'

const DONE = ['reloaded', 'loaded', 'unloaded']
const MOST_UNREAD = 64 * 1024 * 1024

/** Serves `InspectorService`. Each answer is computed on request, so an idle inspector costs only the journal. */
export class Inspector implements SocketRoute {
  readonly maxPayload = 4096
  readonly takesWatchers = true
  private readonly runId = randomUUID()
  private readonly journal: Journal
  private connections = 0
  private hasPaused = false

  constructor(
    private readonly world: World,
    private readonly pulses: PulseLinks,
    private readonly logins: Logins,
    private readonly elsewhere: () => SceneRow[],
  ) {
    this.journal = new Journal(world)
  }

  isAvailable(): boolean {
    return this.connections < this.world.settings.limits.renderers
  }

  serve(socket: WebSocket, { token, load }: Access, upgrade: IncomingMessage): void {
    const { world, logins } = this
    const onlyWatches = !!token && !presents(upgrade, token)
    const asOperator = async <T>(task: () => Promise<T>): Promise<T> => {
      if (onlyWatches) throw new Error('This token may only watch.')
      return task()
    }
    const transport = transportOf(socket, MOST_UNREAD)
    const server = createRpcServer({})
    let ports = 0
    server.setHandler(async (port) => {
      if (++ports > 1) transport.close()
      registerService(port, InspectorServiceDefinition, async () => ({
        look: async (request) => ({ ...this.look(request), onlyWatches, mayLoad: !!load && !onlyWatches }),
        inspectScene: async ({ scene: name, search }) => {
          const scene = world.sceneNamed(name)
          return {
            ...sceneDetail(scene.owner, search),
            players: playerRows(scene, logins),
            playerCount: scene.visitors.present.size,
          }
        },
        inspectEntity: async ({ scene: name, entity }) => {
          const scene = world.sceneNamed(name)
          return { ...entityDetail(scene.owner, entity), hiddenFrom: hiddenFrom(scene, entity) }
        },
        inspectData: async ({ scene }) => {
          const { storage, usesStorage } = world.sceneNamed(scene)
          return storage && usesStorage ? dataDetail(world.storage, storage.data.name) : DataDetail.create()
        },
        inspectCopies: async ({ scene }) => copiesDetail(world, scene),
        control: ({ action }) => asOperator(() => world.inTurn(() => this.control(action))),
        manage: (request) => asOperator(async () => ({ scene: await this.manage(request, load) })),
      }))
    })
    this.connections++
    transport.on('close', () => this.connections--)
    server.attachTransport(transport, {})
  }

  private pace(): Pace {
    // The host program may have restarted the ticker since an inspector paused it.
    this.hasPaused &&= !this.world.ticker.isRunning
    if (this.hasPaused) return Pace.PACE_PAUSED
    return this.world.ticker.isRunning ? Pace.PACE_REAL_TIME : Pace.PACE_HELD
  }

  private look({ logAfter, logOf }: LookRequest): Omit<Overview, 'onlyWatches' | 'mayLoad'> {
    const { world, journal } = this
    const pulse = this.pulses.first
    const rows = [...[...world.scenes.values()].map(sceneRow), ...this.elsewhere()]
    return {
      pace: this.pace(),
      timeMs: world.now(),
      // If a local scene has lost its name to another kernel's, the later row, which is the remote one, replaces it.
      scenes: [...new Map(rows.map((row) => [row.name, row])).values()],
      ...mirrorRows(world),
      refusals: journal.latestRefusals(),
      log: journal.linesAfter(logAfter, logOf),
      realm: pulse && (pulse.realm ?? DEFAULT_REALM),
      serverId: pulse?.serverId ?? '',
      failures: world.loadFailures.all.map((failure) => ({ ...failure, message: shortened(failure.message) })),
      runId: this.runId,
    }
  }

  private async control(action: Action): Promise<object> {
    const { ticker } = this.world
    const pace = this.pace()
    if (pace === Pace.PACE_HELD) throw new Error('The program that hosts this kernel decides when it ticks.')
    if (action === Action.STEP) {
      if (pace !== Pace.PACE_PAUSED) throw new Error('The kernel is ticking in real time. Pause it first.')
      await ticker.step()
    } else if (action === Action.PAUSE && pace === Pace.PACE_REAL_TIME) {
      this.hasPaused = true
      await ticker.stop()
      this.announce('An inspector has paused every scene.')
    } else if (action === Action.RESUME && pace === Pace.PACE_PAUSED) {
      this.hasPaused = false
      ticker.start()
      this.announce('An inspector has resumed every scene.')
    }
    return {}
  }

  /** Resolves with the scene's name. */
  private async manage({ action, target }: ManageRequest, load: Access['load']): Promise<string> {
    const { world } = this
    let name = target
    if (action === Manage.RELOAD) await world.reload(target)
    else if (!load) throw new Error('The program that hosts this kernel decides which scenes it has.')
    else if (action === Manage.LOAD) name = await this.load(target, load)
    else if (action === Manage.UNLOAD) await world.unload(target)
    else throw new Error('That action is not known.')
    this.announce(`An operator has ${DONE[action]} "${name}".`)
    return name
  }

  /** A mistyped folder is told to the operator, and does not leave the kernel not ready. */
  private async load(folder: string, load: NonNullable<Access['load']>): Promise<string> {
    const { loadFailures } = this.world
    const hadFailed = loadFailures.has(folder)
    try {
      return (await load(folder)).name
    } finally {
      if (!hadFailed) loadFailures.forgetSource(folder)
    }
  }

  /** Logs what an inspector did, which would otherwise seem to happen for no reason in the terminal. */
  private announce(text: string): void {
    this.world.onLog({ scene: HOST, level: 'warning', text })
  }
}
