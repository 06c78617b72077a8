import { randomUUID } from 'node:crypto'
import { crc32 } from 'node:zlib'
import type { AvatarScene } from '../../scenes/avatars/avatar-scene.js'
import type { Limits } from '../limits.js'
import type { RunSpec } from '../runtime/runner.js'
import type { SandboxChoice } from '../runtime/sandbox/choice.js'
import { ThreadPool } from '../runtime/threads/pool.js'
import type { Entitlements } from './entitlements.js'
import type { Harness } from './harness.js'
import type { Hosted, Scene } from './scene.js'
import { serveScene } from './scene-services.js'
import type { Ticker } from './ticker.js'

export interface LaunchSettings {
  limits: Limits
  threads: number
  sandboxes: SandboxChoice
  seed: number | undefined
  signingKey: string
}

interface LaunchContext {
  readonly settings: LaunchSettings
  readonly ticker: Ticker
  readonly harness: Harness
  readonly entitlements: Entitlements
  readonly avatarScene: AvatarScene
  readonly everyScene: Scene[]
  readonly isClosed: boolean
}

/** Puts the code of scenes and of their copies into sandboxes. */
export class Launcher {
  /** The scenes whose code is being started. */
  readonly starting = new Set<Scene>()
  private readonly pool: ThreadPool
  private runs = 0

  constructor(private readonly world: LaunchContext) {
    this.pool = new ThreadPool(world.settings.threads, world.settings.limits, world.ticker.time)
  }

  /** Returns the reason if the start fails. `isAlone` gives the scene a thread to itself. */
  async run(scene: Scene, isAlone: boolean): Promise<string | undefined> {
    const { world } = this
    const { limits, seed, sandboxes, signingKey } = world.settings
    const { definition, permissions } = scene.hosted as Hosted
    const { code = '', folder, manifest } = definition
    const { entitlements, trusted, allowedHosts } = permissions
    const sandbox = trusted ? ('trusted' as const) : sandboxes.next(this.processes, (text) => scene.warn(text))
    const spec: RunSpec = {
      ...{ info: { ...scene.info, name: scene.baseName }, account: scene.name, seat: scene.seat?.name },
      ...{ code, folder, metadata: manifest.metadata, roles: manifest.roles },
      ...{ limits, allowedHosts, sandbox, isAlone, signingKey },
      ...{ seed: seed === undefined ? undefined : seed ^ crc32(scene.name), virtualNow: world.ticker.virtualNow },
      ...{ hasFetchStandIn: !!world.harness.fetch, runsTests: !!world.harness.tests },
    }
    const readable = entitlements && !scene.player ? world.entitlements : undefined
    const start = seed === undefined ? randomUUID() : `${seed} ${++this.runs}`
    const runner = this.pool.createRunner(spec, (rpc) => serveScene(scene, rpc, limits, readable, world, start))
    this.starting.add(scene)
    const failure = await scene.start(runner, sandbox)
    this.starting.delete(scene)
    if (world.isClosed) scene.end('the kernel was closed')
    return failure
  }

  close(): Promise<void> {
    return this.pool.close()
  }

  private get processes(): number {
    return [...this.world.everyScene, ...this.starting].filter((it) => it.sandbox === 'process' && !it.stopped).length
  }
}
