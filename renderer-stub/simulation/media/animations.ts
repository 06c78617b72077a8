import { ecs } from '../../../scenes/components.js'
import type { News, StubScene } from '../../stub-scene.js'
import type { Files } from './files.js'
import { ROUNDING_SECONDS } from './playback.js'

const { Animator, GltfContainer } = ecs

/** The most states read from one `Animator`. */
const MOST_STATES = 256

interface Playhead {
  /** How much of the clip has been played, in either direction. */
  seconds: number
  isPlaying: boolean
}

const endsByItself = ({ playing, loop = true }: ecs.PBAnimationState): boolean => !!playing && !loop

/** As the desktop explorer does, clears `playing` in an `Animator` when a clip that does not loop has ended. */
export class Animations {
  /** For each entity, by the clip's name. */
  private readonly playheads = new Map<number, Map<string, Playhead>>()
  /** The entities with a clip that will end, or whose states have yet to be checked against their model. */
  private readonly active = new Set<number>()

  constructor(
    private readonly scene: StubScene,
    private readonly files: Files,
  ) {}

  update(news: News, dt: number): void {
    const { scene, active } = this
    if (!scene.uses(Animator)) return
    const written = new Set([Animator, GltfContainer].flatMap((it) => [...(news.get(it.componentId) ?? [])]))
    for (const entity of written) active.add(entity)
    for (const entity of active) if (!this.advance(entity, written.has(entity) ? 0 : dt)) active.delete(entity)
  }

  /** Returns whether the entity needs another frame. */
  private advance(entity: number, dt: number): boolean {
    const { scene } = this
    const animator = scene.read(entity, Animator)
    const src = scene.read(entity, GltfContainer)?.src
    const model = animator && src !== undefined ? this.files.get(src) : undefined
    if (!animator || !model?.isModel) {
      this.playheads.delete(entity)
      return !!animator && src !== undefined && !model
    }

    const former = this.playheads.get(entity)
    const playheads = new Map<string, Playhead>()
    const ended = new Set<ecs.PBAnimationState>()
    let isRunning = false
    for (const state of animator.states.slice(0, MOST_STATES)) {
      const { clip: name, playing = false, speed = 1, shouldReset } = state
      const clip = model.clips.find((it) => it.name === name)
      if (!clip && playing) scene.warn(`The model "${src}" has no animation "${name}".`)
      if (!clip) continue
      const head = former?.get(name) ?? { seconds: 0, isPlaying: false }
      if (playing && !head.isPlaying && shouldReset) head.seconds = 0
      else if (endsByItself(state) && head.isPlaying) head.seconds += dt * Math.abs(speed)
      head.isPlaying = playing
      if (endsByItself(state) && head.seconds >= clip.seconds - ROUNDING_SECONDS) ended.add(state)
      else playheads.set(name, head)
      isRunning ||= endsByItself(state) && !ended.has(state)
    }
    this.playheads.set(entity, playheads)
    if (ended.size > 0)
      scene.put(entity, Animator, {
        states: animator.states.map((it) => (ended.has(it) ? { ...it, playing: false } : it)),
      })
    return isRunning
  }
}
