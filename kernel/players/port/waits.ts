import type { World } from '../../world/world.js'

/** A client that allows more answers than this is still sent no more before it asks again. */
const MOST_WAITS = 32
/** A script in an explorer sees no pings, so an answer without news tells it that the kernel is still there. */
const KEEP_ALIVE_MS = 10_000

/** Answers one connection's waits, one after each frame that has brought news. So an idle player costs next to no traffic. */
export class Waits {
  private open = 0
  private quietSince = 0
  private cancelKeepAlive: (() => void) | undefined

  /** `answer` sends the news, or with `isOverdue` also that there is none, and returns whether it has sent anything. */
  constructor(
    private readonly world: Pick<World, 'events' | 'settings'>,
    private readonly answer: (isOverdue: boolean) => boolean,
  ) {}

  add(count: number): void {
    const before = this.open
    this.open = Math.min(MOST_WAITS, before + count)
    if (before > 0 || count === 0) return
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
    const { clock } = this.world.settings
    const hasAnswered = this.answer(isOverdue)
    if (hasAnswered) this.open = Math.max(0, this.open - 1)
    if (hasAnswered || isOverdue || !this.cancelKeepAlive) this.quietSince = clock.now()
    if (this.open === 0) this.close()
    else this.cancelKeepAlive ??= clock.after(KEEP_ALIVE_MS, this.onKeepAlive)
  }

  /** The timer runs on through answers, since setting it anew for each player and frame costs more than the frame. */
  private readonly onKeepAlive = (): void => {
    const { clock } = this.world.settings
    const leftMs = this.quietSince + KEEP_ALIVE_MS - clock.now()
    this.cancelKeepAlive = leftMs > 0 ? clock.after(leftMs, this.onKeepAlive) : undefined
    if (leftMs <= 0) this.attempt(true)
  }
}
