import { setImmediate as nextTurn } from 'node:timers/promises'
import { type Clock, every, type VirtualClock } from '../../platform/clock.js'
import { TICK_RATE } from '../loading/manifest.js'
import type { HostRequester } from './host-requester.js'
import type { Scene } from './scene.js'

export const FRAME_MS = 1000 / TICK_RATE

/** A scene whose tick overran its interval rests this many times as long, which leaves its thread to its neighbours. */
const REST_AFTER_OVERRUN = 3

/** Decides when scenes tick: in lockstep, one frame for each `step`, or in real time. It keeps kernel time. */
export class Ticker {
  /** Kernel time in milliseconds. It stands still unless the kernel is stepped or started. */
  now = 0
  /** Called once the ticks of a frame have been committed, or when the next begins without waiting for them. */
  afterTicks: (() => void) | undefined
  private stopTimer: (() => void) | undefined
  private readonly inFlight = new Set<Promise<unknown>>()
  private isHostTicking = false
  private isStepping = false

  constructor(
    private readonly clock: Clock,
    private readonly scenes: () => Scene[],
    private readonly host: () => HostRequester,
  ) {}

  get isRunning(): boolean {
    return this.stopTimer !== undefined
  }

  /** The date that scenes see, if the clock is virtual. */
  get virtualNow(): number | undefined {
    return 'advance' in this.clock ? this.clock.now() : undefined
  }

  async step(): Promise<void> {
    if (this.isRunning) throw new Error('The kernel is ticking in real time. Call stop() before step().')
    this.isStepping = true
    try {
      // Those of real time, if nobody waited for `stop`.
      if (this.inFlight.size > 0) await Promise.all(this.inFlight)
      await this.tickTogether()
    } finally {
      this.isStepping = false
    }
  }

  /**
   * Every scene pulls before any pushes, and they push in the order of their names. So the result depends neither on the
   * order of loading nor on which thread finishes first.
   */
  private async tickTogether(): Promise<void> {
    this.now += FRAME_MS
    ;(this.clock as Partial<VirtualClock>).advance?.(FRAME_MS)
    // Whatever the clock's timers set off, such as an in-memory Pulse, runs its course first.
    await nextTurn()
    await this.host().push()

    const due = this.due()
    const inputs = due.map((scene) => ({ scene, input: scene.prepare(this.virtualNow) }))
    const outputs = await Promise.all(
      inputs.map(async ({ scene, input }) => ({ scene, output: await scene.run(input) })),
    )
    for (const { scene, output } of outputs) scene.commit(output)
    await this.host().pull()
    this.afterTicks?.()
  }

  start(): void {
    const offset = this.now - this.clock.now()
    this.stopTimer ??= every(this.clock, FRAME_MS, () => {
      if (this.isStepping) return
      if (this.inFlight.size > 0) this.afterTicks?.()
      this.now = this.clock.now() + offset
      this.track(this.beginFrame())
    })
  }

  /** Resolves when the ticks that have begun have ended. */
  async stop(): Promise<void> {
    this.stopTimer?.()
    this.stopTimer = undefined
    await Promise.all(this.inFlight)
  }

  private due(): Scene[] {
    const due = this.scenes().filter(({ stopped, dueAt }) => stopped === undefined && dueAt <= this.now + FRAME_MS / 2)
    return due.sort((a, b) => (a.name < b.name ? -1 : 1))
  }

  /** The avatar scene ticks at once and reads nothing, so it goes first. The others then see the players a frame sooner. */
  private async beginFrame(): Promise<void> {
    const avatars = this.due().find(({ hosted, isIdle }) => !hosted && isIdle)
    if (avatars) await this.tickAlone(avatars)
    if (!this.isRunning) return
    for (const scene of this.due()) if (scene.hosted && scene.isIdle) this.track(this.tickAlone(scene))
    if (!this.isHostTicking) this.track(this.tickHost())
  }

  private async tickAlone(scene: Scene): Promise<void> {
    scene.commit(await scene.run(scene.prepare(this.virtualNow)))
    // The first tick runs `main()`, and says nothing about the others.
    if (scene.busyMs > scene.intervalMs && scene.ticks > 1) scene.dueAt = this.now + scene.busyMs * REST_AFTER_OVERRUN
  }

  private async tickHost(): Promise<void> {
    this.isHostTicking = true
    await this.host().push()
    await this.host().pull()
    this.isHostTicking = false
  }

  private track(tick: Promise<void>): void {
    const tracked = tick.finally(() => {
      this.inFlight.delete(tracked)
      if (this.inFlight.size === 0) this.afterTicks?.()
    })
    this.inFlight.add(tracked)
  }
}
