import type { TimingsAnswer } from '../runtime/timings.js'
import type { Scene } from '../world/scene.js'
import type { World } from '../world/world.js'
import { difference, parseSnapshot, type Snapshot, type Timing } from './snapshots.js'
import { WINDOW_MS } from './window.js'

const REASON_LENGTH = 300

/** Has every scene record its timings for as long as they are wanted, and reads the totals once a window. */
export class Recorder {
  /** The latest totals of each scene that is recording. A reloaded scene is a new key. */
  private readonly latest = new WeakMap<Scene, Snapshot>()
  /** Scenes whose library breaks the timings contract. Each gets one warning and is not asked again. */
  private readonly silent = new WeakSet<Scene>()
  private until = Number.NEGATIVE_INFINITY
  /** When to ask the scenes for their totals next. Undefined while not recording. */
  private nextAt: number | undefined

  constructor(private readonly world: World) {}

  get isRecording(): boolean {
    return this.nextAt !== undefined
  }

  /** Keeps recording for at least this much kernel time. */
  extend(ms: number): void {
    const now = this.world.now()
    this.until = Math.max(this.until, now + ms)
    if (!this.isRecording) this.ask(now)
  }

  advance(now: number): void {
    if (this.nextAt === undefined || now < this.nextAt) return
    if (now <= this.until) {
      this.ask(now)
      return
    }
    this.nextAt = undefined
    for (const scene of this.world.scenes.values()) this.release(scene)
  }

  /** Returns the timings that a scene has added since its last answer. Its first answer only sets the baseline. */
  receive(scene: Scene, { totals, mismatch }: TimingsAnswer): Timing[] {
    if (!this.isRecording) {
      if (totals !== undefined) this.release(scene)
      return []
    }
    if (totals === undefined && mismatch === undefined) return []
    const snapshot = mismatch === undefined ? parseSnapshot(totals) : describe(mismatch)
    if (typeof snapshot === 'string') {
      if (!this.silent.has(scene)) scene.warn(`Its systems and components are not timed: ${snapshot}.`)
      this.release(scene)
      this.silent.add(scene)
      return []
    }
    const before = this.latest.get(scene)
    this.latest.set(scene, snapshot)
    return before ? difference(before, snapshot) : []
  }

  private ask(now: number): void {
    this.nextAt = now + WINDOW_MS
    for (const scene of this.world.scenes.values())
      if (scene.hosted && !this.silent.has(scene)) scene.timingsRequest = 'read'
  }

  private release(scene: Scene): void {
    this.latest.delete(scene)
    if (scene.hosted && !this.silent.has(scene)) scene.timingsRequest = 'release'
  }
}

function describe(mismatch: unknown): string {
  return typeof mismatch === 'string' ? mismatch.slice(0, REASON_LENGTH) : 'its answer cannot be read'
}
