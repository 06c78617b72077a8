import { CAMERA_ENTITY, PLAYER_ENTITY, ROOT_ENTITY } from '../../../crdt/entity.js'
import type { Vector } from '../../../crdt/transform.js'
import type { Identity } from '../../../pulse/client/identity.js'
import {
  components,
  connectAsPlayer,
  createRendererStub,
  type PlayerConnection,
  PlayerError,
  type RendererStub,
} from '../../index.js'
import { playersUrl } from '../address.js'
import type { Button } from '../buttons.js'
import { delay } from '../delay.js'
import { readerOf } from '../reader.js'
import { AVATARS } from '../selection.js'
import { covers } from '../stage/ground.js'
import type { PlayerControls } from '../stage/input.js'
import type { Stage } from '../stage/stage.js'
import { Hud } from '../ui/hud.js'
import { perform } from './actions.js'
import { Messages } from './messages.js'
import type { Profile } from './profile.js'
import { onGrid, Walker } from './walker.js'

const FRAME_MS = 1000 / 30
const RETRY_MS = 1000
/** A kernel that leaves a frame unanswered for this long is reported as away. */
const STALL_MS = 5000
/** Newcomers stand on an arc of this radius, south of their starting point, and so not inside each other. */
const ARRIVAL_METRES = 4

export type Status =
  | { readonly kind: 'connecting' | 'live' }
  | { readonly kind: 'away'; readonly reason: string }
  | { readonly kind: 'ended'; readonly reason: string; readonly code: string }

export interface GuestOptions {
  identity: Identity
  /** In world metres. Default: where the kernel starts its players. */
  position?: Vector
  /** Whether to start a few metres from `position`. */
  standsAside?: boolean
  profile?: Profile
  /** Where the world's scenes are, for a page that can log in before they are loaded. Default: where the kernel starts its players. */
  findStart?(): Vector | undefined
  /** Called when the status, the place or the messages have changed. */
  onChange(): void
  onFrame?(session: Pick<Session, 'connection' | 'stub'>): void
}

interface Session {
  readonly connection: PlayerConnection
  readonly stub: RendererStub
  readonly walker: Walker
  readonly hud: Hud
}

function asideOf({ x, y, z }: Vector): Vector {
  const angle = (Math.random() - 0.5) * Math.PI * 0.8
  return { x: x + ARRIVAL_METRES * Math.sin(angle), y, z: z - ARRIVAL_METRES * Math.cos(angle) }
}

/** The page's visitor as a player: their connection, which feeds the stage and the scenes' UI, and their avatar. */
export class Guest {
  status: Status = { kind: 'connecting' }
  /** The name of the scene in which the guest stands. */
  place: string | undefined
  readonly address: string
  readonly messages: Messages
  private profile: Profile | undefined
  private session: Session | undefined
  /** The scenes whose UI is shown, and which get the keys: those in which the guest stands, and the portable ones. */
  private around: string[] = []
  private lastFrameAt = performance.now()
  /** Of the latest frame. Each login has its own `start` object. */
  private world: { had: boolean; isLost: boolean; login?: Vector; sentTo?: string } = { had: false, isLost: false }
  private isClosed = false

  constructor(
    private readonly stage: Stage,
    private readonly uiContainer: HTMLElement,
    private readonly options: GuestOptions,
  ) {
    this.address = options.identity.address
    this.profile = options.profile
    this.messages = new Messages(options.onChange)
    void this.run()
  }

  get stub(): RendererStub | undefined {
    return this.live?.stub
  }

  get controls(): PlayerControls | undefined {
    const { walker, stub } = this.live ?? {}
    if (!walker || !stub) return undefined
    return {
      position: walker.position,
      walkTo: (point) => walker.walkTo(point),
      press: (button) => {
        const { around } = this
        this.sendKey(around, button, 'down')
        return () => this.sendKey(around, button, 'up')
      },
    }
  }

  setProfile(profile: Profile): void {
    this.profile = profile
    this.session?.connection.setPresence(profile)
  }

  close(): void {
    this.isClosed = true
    this.session?.connection.close()
    this.session?.hud.show([])
    this.stage.follow(undefined)
  }

  private get live(): Session | undefined {
    return this.status.kind === 'live' ? this.session : undefined
  }

  private async run(): Promise<void> {
    while (!this.isClosed && this.status.kind !== 'ended') {
      const nextFrame = delay(FRAME_MS)
      const stall = setTimeout(() => this.setStatus({ kind: 'away', reason: 'The kernel does not answer.' }), STALL_MS)
      const status = await this.frame().then((): Status => ({ kind: 'live' }), statusOf)
      clearTimeout(stall)
      this.setStatus(status)
      await (status.kind === 'live' ? nextFrame : delay(RETRY_MS))
    }
  }

  private setStatus(status: Status): void {
    if (status.kind !== 'live' && this.session) this.session.walker.restrictions = { disableAll: true }
    if (this.isClosed || JSON.stringify(status) === JSON.stringify(this.status)) return
    this.status = status
    this.options.onChange()
  }

  private async frame(): Promise<void> {
    this.session ??= await this.connect()
    const { session, stage, lastFrameAt } = this
    if (!session) return
    this.lastFrameAt = performance.now()
    session.stub.setViewpoint(stage.viewpoint())
    await session.stub.update((this.lastFrameAt - lastFrameAt) / 1000)
    if (this.isClosed) return
    stage.showScenes(session.connection.scenes)
    this.followWorld(session)
    this.lookAround(session)
    this.options.onFrame?.(session)
  }

  /** Resolves to nothing if the guest has left in the meantime. */
  private async connect(): Promise<Session | undefined> {
    const { stage, messages, profile } = this
    const { identity, position, standsAside } = this.options
    const login = { identity, position: position && onGrid(position), presence: profile, stream: true }
    const connection = await connectAsPlayer(playersUrl(), login)
    if (this.isClosed) {
      connection.close()
      return undefined
    }
    if (this.profile !== profile) connection.setPresence(this.profile ?? null)

    const { push } = connection
    connection.push = async (scene, bytes) => {
      const reasons = await push(scene, bytes)
      if (reasons.length > 0) messages.say(`Your input was refused: ${reasons[0]}.`)
      return reasons
    }
    const stub = createRendererStub(connection, { drive: false })
    const walker = new Walker(connection)
    const hud = new Hud(this.uiContainer, { stub, readFile: connection.readFile, warn: (it) => messages.sayOnce(it) })
    stub.onChange((change) => {
      if (this.isClosed) return
      stage.apply(connection, change, stub.scene(change.scene))
      hud.apply(change)
    })
    connection.onAction((action) => perform(action, { walker, lens: stage.lens, messages }))
    if (standsAside) walker.teleport(asideOf(walker.position))
    stage.follow(walker)
    return { connection, stub, walker, hud }
  }

  /** A guest who had scenes, and has none after a new login, goes to where players now start. */
  private followWorld({ connection, walker }: Session): void {
    const hasScenes = connection.scenes.some(({ parcels }) => parcels.length > 0)
    const { had, login, sentTo } = this.world
    const isLost = !hasScenes && (this.world.isLost || (had && login !== connection.start))
    const start = isLost ? (this.options.findStart ? this.options.findStart() : connection.start) : undefined
    if (start && `${start.x},${start.z}` !== sentTo) walker.teleport(asideOf(start))
    this.world = { had: hasScenes, login: connection.start, isLost, sentTo: start && `${start.x},${start.z}` }
  }

  /** Finds the scenes around the guest, and takes their UI and their rules. */
  private lookAround({ connection, stub, walker, hud }: Session): void {
    const running = connection.scenes.filter(({ name, loaded }) => loaded && name !== AVATARS)
    const here = running.filter((scene) => covers(scene, walker.position))
    this.around = [...here, ...running.filter(({ parcels }) => parcels.length === 0)].map(({ name }) => name)
    hud.show(this.around)

    walker.restrictions = {}
    for (const view of this.around.map((name) => stub.scene(name))) {
      const { standard = {} } = readerOf(view, PLAYER_ENTITY)(components.InputModifier)?.mode ?? {}
      Object.assign(walker.restrictions, Object.fromEntries(Object.entries(standard).filter(([, isSet]) => isSet)))
      if (readerOf(view, CAMERA_ENTITY)(components.MainCamera)?.virtualCameraEntity)
        this.messages.sayOnce('A scene asked for a virtual camera, which this page cannot show.')
    }
    if (this.place === here[0]?.name) return
    this.place = here[0]?.name
    this.options.onChange()
  }

  private sendKey(scenes: readonly string[], button: Button, gesture: 'down' | 'up'): void {
    for (const scene of scenes) {
      try {
        this.stub?.click(scene, ROOT_ENTITY, { button, gesture })
      } catch {
        // The scene has gone since the key went down.
      }
    }
  }
}

function statusOf(error: Error): Status {
  if (error instanceof PlayerError && error.isFinal) return { kind: 'ended', reason: error.message, code: error.code }
  return { kind: 'away', reason: error.message }
}
