import type { Timing } from './snapshots.js'

export class SceneActivity {
  /** How long the scene's own code ran in each tick. */
  readonly ticksMs: number[] = []
  pushedBytes = 0
  exceptions = 0
  stops = 0
  readonly timings: Timing[] = []
  /** The traffic of this scene's mirrors, by the name of the owner scene. */
  readonly mirrors = new Map<string, MirrorActivity>()

  mirrorOf(owner: string): MirrorActivity {
    const mirror = this.mirrors.get(owner) ?? { updates: 0, bytes: 0, refusedWrites: 0 }
    this.mirrors.set(owner, mirror)
    return mirror
  }
}

export interface MirrorActivity {
  updates: number
  bytes: number
  refusedWrites: number
}

/** What the scenes did in about a second of kernel time. Ticks write here, which is cheaper than to the series. */
export class MetricsWindow {
  readonly scenes = new Map<string, SceneActivity>()

  constructor(readonly startedAt: number) {}

  of(scene: string): SceneActivity {
    let activity = this.scenes.get(scene)
    if (!activity) {
      activity = new SceneActivity()
      this.scenes.set(scene, activity)
    }
    return activity
  }
}

export const WINDOW_MS = 1000

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0)
