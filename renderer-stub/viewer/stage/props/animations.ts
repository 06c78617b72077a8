import type { PBAnimationState, PBAnimator } from '@dcl/ecs/dist-cjs/index.js'
import { type AnimationAction, type AnimationClip, AnimationMixer, LoopOnce, LoopRepeat, type Object3D } from 'three'
import { within } from '../thing.js'

/** Plays a model's clips as its `Animator` says. With no `Animator` the first clip loops, as in explorers. */
export class Animations {
  private readonly mixer: AnimationMixer
  private animator: PBAnimator | undefined | null = null
  /** The actions that the scene has playing, those that have reached their end too. */
  private playing = new Set<AnimationAction>()

  constructor(
    root: Object3D,
    private readonly clips: AnimationClip[],
    private readonly onMissing: (clip: string) => void,
  ) {
    this.mixer = new AnimationMixer(root)
  }

  /** Returns whether a clip is still running. */
  update(animator: PBAnimator | undefined, dt: number): boolean {
    const isChanged = animator !== this.animator
    this.animator = animator
    if (isChanged)
      this.apply(animator?.states ?? this.clips.slice(0, 1).map(({ name }) => ({ clip: name, playing: true })))
    const isRunning = [...this.playing].some((action) => action.isRunning())
    if (isRunning || isChanged) this.mixer.update(isChanged ? 0 : dt)
    return isRunning
  }

  private apply(states: readonly PBAnimationState[]): void {
    const before = this.playing
    this.playing = new Set()
    const resets = new Set<AnimationAction>()
    for (const { clip: name, playing, weight = 1, speed = 1, loop = true, shouldReset } of states) {
      const clip = this.clips.find((it) => it.name === name)
      if (!clip && playing) this.onMissing(name)
      if (!clip) continue
      const action = this.mixer.clipAction(clip)
      if (shouldReset) resets.add(action)
      if (!playing) continue
      const [first, last] = speed < 0 ? [clip.duration, 0] : [0, clip.duration]
      if (!before.has(action) && (shouldReset || action.time === last)) action.reset().time = first
      Object.assign(action, { paused: false, clampWhenFinished: true, timeScale: Number.isFinite(speed) ? speed : 1 })
      this.playing.add(
        action
          .setLoop(loop ? LoopRepeat : LoopOnce, Infinity)
          .setEffectiveWeight(within(weight, 1))
          .play(),
      )
    }

    // A clip that has stopped holds its pose, until another plays.
    for (const action of this.clips.flatMap((clip) => this.mixer.existingAction(clip) ?? [])) {
      if (this.playing.has(action)) continue
      if (resets.has(action) && action.isRunning() && action.loop === LoopRepeat) action.time = 0
      action.paused = true
      if (this.playing.size > 0) action.setEffectiveWeight(0)
    }
  }
}
