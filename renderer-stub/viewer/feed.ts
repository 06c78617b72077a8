import { connectRenderer, createRendererStub, type RendererConnection, type RendererStub } from '../index.js'
import { socketUrl, token } from './address.js'
import { delay } from './delay.js'
import type { Stage } from './stage/stage.js'

const FRAME_MS = 1000 / 30
const RETRY_MS = 500

/** Each change of role makes a new object, and so a new connection, which gets the whole state again. */
interface Role {
  /** The guest's wallet, while the visitor has joined as a guest. */
  readonly player?: string
}

/**
 * Connects the page to the kernel as a renderer. An onlooker only watches, and leaves simulating to the kernel's stub.
 * For a guest it drives every scene that it may, since only a driver's player becomes a scene's `PlayerEntity`, and
 * draws nothing, since the stage then shows the guest's own view.
 */
export class Feed {
  /** Kernel time in milliseconds, while the kernel does not run in real time. */
  stillAt: number | undefined
  failure: string | undefined
  private role: Role = {}
  private session: { connection: RendererConnection; stub: RendererStub; role: Role } | undefined
  private last: { at: number; stillAt?: number } = { at: performance.now() }

  constructor(private readonly stage: Stage) {}

  get stub(): RendererStub | undefined {
    return this.session?.stub
  }

  get firstParcel(): { x: number; z: number } | undefined {
    return this.failure
      ? undefined
      : this.session?.connection.scenes.find(({ parcels }) => parcels.length > 0)?.parcels[0]
  }

  setPlayer(player: string | undefined): void {
    this.role = { player }
  }

  async run(): Promise<never> {
    for (;;) {
      const nextFrame = delay(FRAME_MS)
      const isIdle = document.hidden && !this.role.player && !this.session?.role.player
      if (!isIdle)
        this.failure = await this.frame().then(
          () => undefined,
          ({ message }: Error) => message,
        )
      await (isIdle || this.failure ? delay(RETRY_MS) : nextFrame)
    }
  }

  private async frame(): Promise<void> {
    const { stage, role } = this
    const { player } = role
    const isDrawing = (): boolean => !player && role === this.role
    if (this.session?.role !== role) {
      const connection = await connectRenderer(socketUrl(''), { token, player })
      const stub = createRendererStub(connection, { drive: player !== undefined, waitsForFiles: false })
      stub.onChange((change) => isDrawing() && stage.apply(connection, change, stub.scene(change.scene)))
      this.session?.connection.close()
      this.session = { connection, stub, role }
    }
    const { connection, stub } = this.session
    if (player) stub.setViewpoint(stage.viewpoint())
    await stub.update(this.secondsPassed())
    if (isDrawing()) stage.showScenes(connection.scenes)
  }

  /** The frame's `dt`. While the kernel is paused it follows kernel time, so tweens advance only with each step. */
  private secondsPassed(): number {
    const { last, stillAt } = this
    this.last = { at: performance.now(), stillAt }
    const ms = stillAt === undefined ? this.last.at - last.at : stillAt - (last.stillAt ?? stillAt)
    return Math.max(0, ms) / 1000
  }
}
