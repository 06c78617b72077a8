import type { World } from '../../world/world.js'

/** A client that allows more answers than this is still sent no more before it asks again. */
const MOST_WAITS = 4
/** A script in an explorer sees no pings, so an answer without news tells it that the kernel is still there. */
const KEEP_ALIVE_MS = 10_000

/** Answers one connection's waits, one after each frame that has brought news. So an idle player costs next to no traffic. */
export class Waits {
  private open = 0
  private cancelKeepAlive: (() => void) | undefined

  /** `answer` sends the news, or with `isOverdue` also that there is none, and returns whether it has sent anything. */
  constructor(
    private readonly world: Pick<World, 'events' | 'settings'>,
    private readonly answer: (isOverdue: boolean) => boolean,
  ) {}

  add(): void {
    if (this.open === MOST_WAITS || ++this.open > 1) return
    this.world.events.on('frame', this.onFrame)
    // There may be news from while no wait was open, and a paused kernel has no frames.
    this.attempt(false)
  }

  close(): void {
    this.open = 0
    this.world.events.off('frame', this.onFrame)
    this.cancelKeepAlive?.()
    this.cancelKeepAlive = undefined
  }

  private readonly onFrame = (): void => this.attempt(false)

  private attempt(isOverdue: boolean): void {
    if (this.open === 0) return
    if (this.answer(isOverdue)) {
      this.open = Math.max(0, this.open - 1)
      this.cancelKeepAlive?.()
      this.cancelKeepAlive = undefined
    }
    if (this.open === 0) this.close()
    else this.cancelKeepAlive ??= this.world.settings.clock.after(KEEP_ALIVE_MS, () => this.attempt(true))
  }
}
