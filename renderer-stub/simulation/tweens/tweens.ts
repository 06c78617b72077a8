import { ecs } from '../../../scenes/components.js'
import type { News, StubScene } from '../../stub-scene.js'
import { type Placement, putTransform } from '../geometry/space.js'
import { ease } from './easing.js'
import { isContinuous, tweened } from './tween-modes.js'

const { Transform, Tween, TweenState } = ecs

/** The values of `TweenStateStatus`. */
const ACTIVE = 0
const COMPLETED = 1
const PAUSED = 2
/** A tolerance for a tween's end, since thirty frames of 1/30 s add up to slightly less than a second. */
const ROUNDING_MS = 1e-6

interface Run {
  readonly tween: ecs.PBTween
  /** `Infinity` for a tween that never ends. */
  readonly durationMs: number
  elapsedMs: number
  /** The entity's Transform when the tween first placed it. */
  first?: Placement
}

const isPlaying = ({ playing = true }: ecs.PBTween): boolean => playing

/** Whether `tween` only pauses or resumes `former`. Any other write restarts a tween, even an identical write. */
function isToggled(former: ecs.PBTween, tween: ecs.PBTween): boolean {
  const rest = (it: ecs.PBTween): string => JSON.stringify({ ...it, playing: undefined })
  return isPlaying(former) !== isPlaying(tween) && rest(former) === rest(tween)
}

function runOf(tween: ecs.PBTween, progress = 0): Run {
  const hasDuration = tween.duration > 0 && Number.isFinite(tween.duration)
  if (!hasDuration) return { tween, durationMs: isContinuous(tween.mode) ? Number.POSITIVE_INFINITY : 0, elapsedMs: 0 }
  return { tween, durationMs: tween.duration, elapsedMs: tween.duration * Math.min(1, Math.max(0, progress || 0)) }
}

/** Plays each `Tween` into its entity's Transform and `TweenState`. The SDK builds tween sequences on those states. */
export class Tweens {
  private readonly runs = new Map<number, Run>()
  private readonly playing = new Map<number, Run>()
  /** The entities that had a tween before this stub began to drive the scene. The first frame takes them over. */
  private readonly inherited: number[]

  constructor(private readonly scene: StubScene) {
    this.inherited = scene.holdersOf(Tween)
  }

  /** Advances all tweens by `dt` seconds. Returns whether any tween of finite duration is playing. */
  update(news: News, dt: number): boolean {
    const written = news.get(Tween.componentId)
    let isUnderWay = false
    this.scene.together(() => {
      for (const [entity, run] of this.playing) {
        if (!written?.has(entity)) this.advance(entity, run, dt * 1000)
        isUnderWay ||= Number.isFinite(run.durationMs)
      }
    })
    for (const entity of this.inherited.splice(0)) this.begin(entity, this.scene.read(entity, TweenState))
    for (const entity of written ?? []) this.begin(entity)
    return isUnderWay
  }

  /** Starts, pauses or removes an entity's tween. With a `state`, it resumes where another renderer left off. */
  private begin(entity: number, state?: ecs.PBTweenState): void {
    const tween = this.scene.read(entity, Tween)
    const former = this.runs.get(entity)
    this.playing.delete(entity)
    if (!tween) {
      this.runs.delete(entity)
      this.scene.delete(entity, TweenState)
      return
    }
    const isSame = former && isToggled(former.tween, tween)
    const run = isSame ? { ...former, tween } : runOf(tween, state?.currentTime ?? tween.currentTime)
    this.runs.set(entity, run)
    // A completed tween is not applied again, since the scene may have moved the entity in the meantime.
    if (state?.state === COMPLETED || (isSame && this.scene.read(entity, TweenState)?.state === COMPLETED)) return

    if (isPlaying(tween)) {
      this.playing.set(entity, run)
      this.advance(entity, run, 0)
      return
    }
    if (!isSame && !state && tween.currentTime !== undefined) this.place(entity, run, 0)
    this.scene.put(entity, TweenState, { state: PAUSED, currentTime: run.elapsedMs / run.durationMs || 0 })
  }

  private advance(entity: number, run: Run, ms: number): void {
    const before = run.elapsedMs
    const isOver = before + ms >= run.durationMs - ROUNDING_MS
    run.elapsedMs = isOver ? run.durationMs : before + ms
    if (isOver) this.playing.delete(entity)
    const currentTime = this.place(entity, run, run.elapsedMs - before)
    this.scene.put(entity, TweenState, { state: isOver ? COMPLETED : ACTIVE, currentTime })
  }

  /** Writes the tween's current Transform, and returns its progress from 0 to 1. */
  private place(entity: number, run: Run, ms: number): number {
    const { tween, durationMs, elapsedMs } = run
    const progress = durationMs === 0 ? 1 : elapsedMs / durationMs
    const current = this.scene.read(entity, Transform) ?? Transform.schema.create()
    run.first ??= current
    const change = tweened(tween.mode, run.first, current, ease(tween.easingFunction, progress), ms / 1000)
    const { position = current.position, rotation = current.rotation, scale = current.scale } = change ?? {}
    if (change) putTransform(this.scene, entity, { position, rotation, scale, parent: current.parent })
    return progress
  }
}
