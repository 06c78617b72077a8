// The states of sounds and videos. Nothing is decoded: a clip is only a length, along which a position moves.
import type { Component } from '../../../crdt/mirror/types.js'
import { ecs } from '../../../scenes/components.js'
import type { News, StubScene } from '../../stub-scene.js'
import { NOT_SIMULATED } from '../not-simulated.js'
import type { Files } from './files.js'

const { AudioEvent, AudioSource, AudioStream, VideoEvent, VideoPlayer } = ecs

/** The values that `MediaState` and `VideoState` share. */
const NONE = 0
const ERROR = 1
const LOADING = 2
const READY = 3
const PLAYING = 4
const PAUSED = 7
const ADDRESS = /^[a-z][a-z\d+.-]*:/i
const STREAM_FILE = { isFound: true, error: '', seconds: undefined }
/** A scene's playing videos report their positions this often, and all at once, so that a test can settle in between. */
const PROGRESS_SECONDS = 1
/** A tolerance for a clip's end, since thirty frames of 1/30 s add up to slightly less than a second. */
export const ROUNDING_SECONDS = 1e-6

/** What a scene asks of a clip. */
interface Request {
  readonly src: string
  readonly isPlaying: boolean
  readonly rate: number
  readonly loops: boolean
  /** In seconds. */
  readonly start: number | undefined
}

interface Clip {
  request: Request
  state: number
  position: number
  /** `Infinity` for a stream, and for a file that does not tell. */
  length: number
}

/** What differs between sounds, streams and videos. */
interface Medium<T> {
  readonly component: Component<T>
  /** The state of a clip that has played and stopped. */
  readonly stopped: number
  readonly reportsProgress?: boolean
  requestOf(value: T): Request
  /** Where a write by the scene moves a clip to, if anywhere. */
  seek(now: Request, clip: Clip): number | undefined
  report(scene: StubScene, entity: number, clip: Clip): void
  onEnd?(scene: StubScene, entity: number, value: T): void
}

// The kernel numbers the events, and fills in the tick.
const reportAudio: Medium<unknown>['report'] = (scene, entity, { state }) =>
  scene.append(entity, AudioEvent, { state, timestamp: 0 })

const SOUND: Medium<ecs.PBAudioSource> = {
  component: AudioSource,
  stopped: READY,
  requestOf: ({ audioClipUrl: src, playing = false, pitch = 1, loop = false, currentTime: start }) => ({
    ...{ src, start },
    ...{ isPlaying: playing, rate: pitch, loops: loop },
  }),
  seek: ({ start }, { state }) => start ?? (state === PLAYING ? undefined : 0),
  report: reportAudio,
  onEnd: (scene, entity, value) => scene.put(entity, AudioSource, { ...value, playing: false }),
}

const STREAM: Medium<ecs.PBAudioStream> = {
  component: AudioStream,
  stopped: PAUSED,
  requestOf: ({ url: src, playing = false }) => ({ src, isPlaying: playing, rate: 1, loops: false, start: undefined }),
  seek: () => undefined,
  report: reportAudio,
}

const VIDEO: Medium<ecs.PBVideoPlayer> = {
  component: VideoPlayer,
  stopped: PAUSED,
  reportsProgress: true,
  requestOf: ({ src, playing = true, playbackRate = 1, loop = false, position: start }) => ({
    ...{ src, start },
    ...{ isPlaying: playing, rate: playbackRate, loops: loop },
  }),
  seek({ start, isPlaying }, { request, position, length }) {
    if (start !== undefined && start !== request.start) return start
    return isPlaying && !request.isPlaying && position >= length ? 0 : undefined
  },
  report(scene, entity, { state, position: currentOffset, length }) {
    const videoLength = Number.isFinite(length) ? length : 0
    scene.append(entity, VideoEvent, { state, currentOffset, videoLength, timestamp: 0, tickNumber: 0 })
  },
}

/** Plays one kind of clip in one scene. */
class Player<T> {
  private readonly clips = new Map<number, Clip>()
  /** The clips that are loading or playing. */
  private readonly active = new Map<number, Clip>()
  private sinceBeat = 0

  constructor(
    private readonly scene: StubScene,
    private readonly files: Files,
    private readonly medium: Medium<T>,
  ) {}

  update(news: News, dt: number): void {
    const written = news.get(this.medium.component.componentId)
    const seconds = this.active.size > 0 ? this.sinceBeat + dt : 0
    const isBeat = seconds >= PROGRESS_SECONDS - ROUNDING_SECONDS
    this.sinceBeat = isBeat ? 0 : seconds
    for (const [entity, clip] of this.active) {
      if (written?.has(entity)) continue
      if (clip.state === LOADING) this.load(entity, clip)
      else this.advance(entity, clip, dt, isBeat)
    }
    for (const entity of written ?? []) this.obey(entity)
  }

  private obey(entity: number): void {
    const { medium, clips } = this
    const value = this.scene.read(entity, medium.component)
    const request = value && medium.requestOf(value)
    const clip = clips.get(entity)
    if (!request?.src) {
      clips.delete(entity)
      this.active.delete(entity)
    } else if (clip?.request.src !== request.src) {
      const fresh = { request, state: NONE, position: request.start ?? 0, length: Infinity }
      clips.set(entity, fresh)
      this.enter(entity, fresh, LOADING)
      this.load(entity, fresh)
    } else {
      clip.position = medium.seek(request, clip) ?? clip.position
      clip.request = request
      if (clip.state === LOADING || clip.state === ERROR) return
      if (request.isPlaying) this.enter(entity, clip, PLAYING)
      else if (clip.state === PLAYING) this.enter(entity, clip, medium.stopped)
    }
  }

  private load(entity: number, clip: Clip): void {
    const { src, isPlaying } = clip.request
    const isStream = ADDRESS.test(src)
    if (isStream) this.scene.warn(NOT_SIMULATED.streams)
    const file = isStream ? STREAM_FILE : this.files.get(src)
    if (!file) return
    const isUsable = file.isFound && !file.error
    clip.length = file.seconds ?? Infinity
    this.enter(entity, clip, isUsable ? READY : ERROR)
    if (isUsable && isPlaying) this.enter(entity, clip, PLAYING)
  }

  private advance(entity: number, clip: Clip, dt: number, isBeat: boolean): void {
    const { scene, medium } = this
    const { length, request } = clip
    const position = Math.max(0, clip.position + dt * request.rate) || 0
    const isOver = position >= length - ROUNDING_SECONDS
    clip.position = !isOver ? position : request.loops ? Math.max(0, position - length) % length || 0 : length
    if (isOver && !request.loops) {
      this.enter(entity, clip, medium.stopped)
      medium.onEnd?.(scene, entity, scene.read(entity, medium.component) as T)
    } else if (medium.reportsProgress && isBeat) {
      medium.report(scene, entity, clip)
    }
  }

  private enter(entity: number, clip: Clip, state: number): void {
    if (state === clip.state) return
    clip.state = state
    if (state === LOADING || state === PLAYING) this.active.set(entity, clip)
    else this.active.delete(entity)
    this.medium.report(this.scene, entity, clip)
  }
}

export function playersOf(scene: StubScene, files: Files): { update(news: News, dt: number): void }[] {
  return [new Player(scene, files, SOUND), new Player(scene, files, STREAM), new Player(scene, files, VIDEO)]
}
