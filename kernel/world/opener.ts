import { crc32 } from 'node:zlib'
import { copyName } from '../../scenes/contract/copies.js'
import { AVATARS } from '../../scenes/contract/scene-info.js'
import type { SceneStatus } from '../events.js'
import type { Definition } from '../loading/definition.js'
import { LoadError } from '../loading/load-error.js'
import { SLOW_START } from '../runtime/runner.js'
import { SUSPENDED } from '../runtime/sandbox/on-thread.js'
import { type Network, Room } from './copies/room.js'
import { refusalFor } from './copies/rules.js'
import type { Harness } from './harness.js'
import type { Launcher } from './launcher.js'
import { type Hosted, Scene, type SceneContext } from './scene.js'
import type { WorldSettings } from './settings.js'
import { ASLEEP, ONLY_COPIES } from './stand-in.js'
import { Talk } from './talk/talk.js'

interface OpenerContext extends SceneContext {
  readonly settings: WorldSettings
  readonly scenes: ReadonlyMap<string, Scene>
  readonly avatars: Scene
  readonly networks: ReadonlyMap<string, Network>
  readonly harness: Harness
  readonly reading: Promise<unknown>
  readonly admit: ((name: string) => Promise<void>) | undefined
  checkOpen(): void
  enlist(scene: Scene): void
}

/** Turns a definition into a running scene, or into a player's copy of one: its id, permissions, room and sandbox. */
export class Opener {
  private readonly ids = new Map<string, number>()

  constructor(
    private readonly world: OpenerContext,
    private readonly launcher: Launcher,
  ) {}

  /** Starts a scene, and ends the running scene of that name if there is one. `isAlone` gives it a thread to itself. */
  async open(definition: Definition, isAlone: boolean, room = this.roomFor(definition)): Promise<SceneStatus> {
    const { name, manifest } = definition
    const { policy } = this.world.settings
    if (this.world.admit) await this.world.admit(name)
    // A scene that is loaded at the same time may claim this name too.
    if (policy.byName.has(name)) await this.world.reading
    this.world.checkOpen()
    const former = this.world.scenes.get(name)
    const isAsleep = definition.code === undefined
    former?.end(isAsleep ? 'it fell asleep' : 'it was reloaded')

    const warnings: string[] = []
    const permissions = policy.grant(definition, (text) => warnings.push(text))
    const hasCode = !room || room.hasServer
    if (!hasCode && manifest.shares.length > 0) room.notice(refusalFor(room, 'share entities'))
    const info = { id: this.idOf(name), name, origin: manifest.origin, parcels: manifest.parcels, loaded: true }
    const variables = room?.hasServer ? { ...definition.variables, ...permissions.variables } : undefined
    const hosted = { definition, avatars: this.world.avatars.store, permissions, room, variables }
    const scene = new Scene(this.world, info, hasCode ? manifest.shares : [], hosted)
    for (const text of warnings) scene.warn(text)
    const failure = await (hasCode && !isAsleep
      ? this.launcher.run(scene, isAlone)
      : scene.start(isAsleep ? ASLEEP : ONLY_COPIES))
    if (failure === SLOW_START || failure === SUSPENDED) {
      scene.warn(`The scene starts again, because ${failure}.`)
      return this.open(definition, isAlone || failure === SLOW_START, room)
    }

    if (scene.stopped === undefined) this.world.broker.join(scene.connection)
    // A first load that fails leaves nothing behind. A reload that fails leaves the scene stopped.
    if (failure === undefined || former) {
      former?.talk?.follow(scene)
      scene.talk = former?.talk ?? new Talk(name, scene, this.world)
      this.world.enlist(scene)
    }
    if (failure !== undefined) throw new LoadError(`"${name}" (${manifest.main}) could not start, because ${failure}`)
    return scene.status
  }

  openCopy(original: Scene, player: string, isAlone: boolean): { copy: Scene; started: Promise<unknown> } {
    const info = { ...original.info, name: copyName(original.name, player) }
    const copy = new Scene(this.world, info, [], {
      ...(original.hosted as Hosted),
      variables: undefined,
      files: original.files,
    })
    const started = this.launcher.run(copy, isAlone).then((failure) => failure && this.world.onStopped(copy))
    return { copy, started }
  }

  /** Among several kernels an id comes from the name, so that all kernels agree on it without a message. */
  idOf(name: string): number {
    const known = this.ids.get(name)
    if (known !== undefined) return known
    const taken = new Set(this.ids.values())
    let id = this.world.settings.isOneOfMany && name !== AVATARS ? (crc32(name) >>> 2) + 1 : taken.size + 1
    while (taken.has(id)) id++
    this.ids.set(name, id)
    return id
  }

  private roomFor({ name, manifest, code }: Definition): Room | undefined {
    const { limits, perPlayer } = this.world.settings
    // A scene's own tests have no players, so no copy would run them.
    if (code === undefined || this.world.harness.tests || (manifest.runs ? manifest.runs === 'once' : !perPlayer))
      return undefined
    const warn = (text: string): void => this.world.onLog({ scene: name, level: 'warning', text })
    return new Room(
      { limits, totals: this.world.totals, networks: this.world.networks, now: () => this.world.now(), warn },
      manifest.isAuthoritative,
    )
  }
}
