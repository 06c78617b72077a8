import { setImmediate as nextTurn } from 'node:timers/promises'
import { type Clock, every, type VirtualClock } from '../../platform/clock.js'
import { TICK_RATE } from '../loading/manifest.js'
import { KernelTime } from '../runtime/budget.js'
import type { HostRequester } from './host-requester.js'
import type { Scene } from './scene.js'

export const FRAME_MS = 1000 / TICK_RATE

/** Keeps kernel time, and ticks the scenes: all together on each `step`, or independently in real time. */
export class Ticker {
  /** Kernel time in milliseconds. It stands still unless the kernel is stepped or started. */
  now = 0
  /** The time of the kernel's thread, and who has used it. */
  readonly time: KernelTime = new KernelTime(this)
  private stopTimer: (() => void) | undefined
  private readonly inFlight = new Set<Promise<unknown>>()
  private isHostTicking = false
  private isStepping = false

  constructor(
    private readonly clock: Clock,
    private readonly scenes: () => Scene[],
    private readonly host: () => HostRequester,
    /** A step waits for this, so that what happens in which tick does not depend on the speed of a disk or a start. */
    private readonly beforeStep: () => Promise<void>,
    /** Called when a frame's ticks have all been committed, or when the next frame begins while some still run. */
    private readonly afterTicks: () => void,
  ) {}

  get isRunning(): boolean {
    return this.stopTimer !== undefined
  }

  /** When the current frame began, if frames follow real time. */
  get frameAt(): number | undefined {
    return this.isRunning && !('advance' in this.clock) ? this.now : undefined
  }

  /** The date that scenes see, if the clock is virtual. */
  get virtualNow(): number | undefined {
    return 'advance' in this.clock ? this.clock.now() : undefined
  }

  async step(): Promise<void> {
    if (this.isRunning) throw new Error('The kernel is ticking in real time. Call stop() before step().')
    this.isStepping = true
    try {
      // Real-time ticks may still be running, if the caller did not await `stop`.
      if (this.inFlight.size > 0) await Promise.all(this.inFlight)
      await this.tickTogether()
    } finally {
      this.isStepping = false
    }
  }

  /**
   * Every scene's input is gathered before any scene commits, and commits go in the order of the names. So the result
   * depends neither on the order of loading nor on which thread finishes first.
   */
  private async tickTogether(): Promise<void> {
    this.now += FRAME_MS
    ;(this.clock as Partial<VirtualClock>).advance?.(FRAME_MS)
    // Work that the clock's timers have started, such as an in-memory Pulse's, finishes before the scenes tick.
    await this.beforeStep()
    await nextTurn()
    await this.host().push()

    const due = this.due()
    const inputs = due.map((scene) => ({ scene, input: scene.prepare(this.virtualNow) }))
    const outputs = await Promise.all(
      inputs.map(async ({ scene, input }) => ({ scene, output: await scene.run(input) })),
    )
    for (const { scene, output } of outputs) scene.commit(output)
    await this.host().pull()
    this.afterTicks()
  }

  start(): void {
    const offset = this.now - this.clock.now()
    this.stopTimer ??= every(this.clock, FRAME_MS, () => {
      if (this.isStepping) return
      if (this.inFlight.size > 0) this.afterTicks()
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

  /** Ticks the avatar scene first, as it is quick and reads no other. The rest then see players a frame sooner. */
  private async beginFrame(): Promise<void> {
    const avatars = this.due().find(({ hosted, isIdle }) => !hosted && isIdle)
    if (avatars) await this.tickAlone(avatars)
    if (!this.isRunning) return
    // A scene that runs alone holds up no other, and so never rests.
    const [first, second] = this.scenes().filter(({ hosted, stopped }) => hosted && stopped === undefined)
    if (first && !second) this.time.forgive(first.name)
    for (const scene of this.due())
      if (scene.hosted && scene.isIdle && !scene.mustRest()) this.track(this.tickAlone(scene))
    if (!this.isHostTicking) this.track(this.tickHost())
  }

  private async tickAlone(scene: Scene): Promise<void> {
    const { time } = this
    const account = scene.hosted && scene.name
    const input = time.measure(account, () => scene.prepare(this.virtualNow))
    const output = await scene.run({ ...input, mayMove: time.isEnforced })
    time.measure(account, () => scene.commit(output))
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
      if (this.inFlight.size === 0) this.time.measure(undefined, () => this.afterTicks())
    })
    this.inFlight.add(tracked)
  }
}
