import type { PBAudioSource } from '@dcl/ecs/dist-cjs/index.js'
import { Vector3 } from 'three'
import type { Assets } from '../assets/assets.js'
import { Retained } from './retained.js'
import { type Thing, within } from './thing.js'

/** A sound is at its full volume within this many metres. */
const NEAR_METRES = 4
const HIGHEST_PITCH = 16
const MOST_PLAYING = 64
const UP = new Vector3(0, 1, 0)

const place = new Vector3()

/** One entity's `AudioSource`, with one clip. */
class Voice {
  private readonly gain: GainNode
  private readonly panner: PannerNode
  private value: PBAudioSource | undefined
  private source: AudioBufferSourceNode | undefined

  constructor(
    private readonly output: AudioNode,
    private readonly buffer: AudioBuffer,
  ) {
    this.gain = new GainNode(output.context)
    this.panner = new PannerNode(output.context, { refDistance: NEAR_METRES })
    this.gain.connect(this.panner).connect(output)
  }

  /** `offset` is from the listener, in the listener's frame. */
  update(value: PBAudioSource, offset: Vector3, isAudible: boolean): void {
    const { volume = 1, loop = false, pitch = 1, currentTime } = value
    const before = this.value
    this.value = value
    // A new value plays an ended clip again, or seeks, unless it is there to change how the clip sounds.
    const isAdjusted = before?.volume !== value.volume || before?.loop !== value.loop || before?.pitch !== value.pitch
    if (value !== before && (!this.source || (currentTime !== undefined && !isAdjusted))) this.start(currentTime ?? 0)
    if (this.source) {
      this.source.loop = loop
      this.source.playbackRate.value = within(pitch, HIGHEST_PITCH)
    }
    this.gain.gain.value = isAudible ? within(volume, 1) : 0
    const { positionX, positionY, positionZ } = this.panner
    // Web Audio's listener faces -Z.
    ;[positionX.value, positionY.value, positionZ.value] = value.global ? [0, 0, 0] : [offset.x, offset.y, -offset.z]
  }

  get isPlaying(): boolean {
    return this.source !== undefined
  }

  dispose(): void {
    this.source?.stop()
    this.panner.disconnect()
  }

  private start(seconds: number): void {
    const { buffer } = this
    const source = new AudioBufferSourceNode(this.output.context, { buffer })
    this.source?.stop()
    this.source = source
    source.onended = () => {
      if (this.source === source) this.source = undefined
    }
    source.connect(this.gain)
    source.start(0, within(seconds, buffer.duration))
  }
}

export interface Listener {
  readonly position: Vector3
  /** Radians from north, clockwise. */
  readonly heading: number
}

/** Turns a point of the world into the listener's frame, in place. Undefined if Web Audio could not take the result. */
export function offsetFrom({ position, heading }: Listener, point: Vector3): Vector3 | undefined {
  return Number.isFinite(Math.fround(point.sub(position).applyAxisAngle(UP, -heading).lengthSq())) ? point : undefined
}

/** Plays the scenes' `AudioSource`s, from the visitor's first click or key on: browsers allow no sound before. */
export class Sounds {
  isMuted = false
  private output: GainNode | undefined
  private readonly voices = new Retained<string, Voice>((voice) => voice.dispose())
  private playing = 0
  private isAllowed = false

  constructor(onAllowed: () => void) {
    const allow = (): void => {
      if (!this.isAllowed) onAllowed()
      this.isAllowed = true
      void (this.output?.context as AudioContext | undefined)?.resume()
    }
    for (const type of ['click', 'keydown']) addEventListener(type, allow, { capture: true })
  }

  /** Called in each frame for every sound that is to go on. */
  play(thing: Thing, assets: Assets, listener: Listener, isAudible: boolean): void {
    const { sound, world, entity, scene } = thing
    if (!sound?.playing || !this.isAllowed) return
    if (!this.output) {
      this.output = new GainNode(new AudioContext())
      this.output.connect(this.output.context.destination)
    }
    const { output } = this
    const buffer = assets.sound(sound.audioClipUrl, output.context)
    if (!buffer) return
    if (this.playing >= MOST_PLAYING) {
      assets.warn(`Only ${MOST_PLAYING} sounds play at once.`)
      return
    }
    if (!offsetFrom(listener, place.setFromMatrixPosition(world))) return
    const voice = this.voices.get(JSON.stringify([scene, entity, sound.audioClipUrl]), () => new Voice(output, buffer))
    voice.update(sound, place, isAudible)
    if (voice.isPlaying) this.playing++
  }

  /** Stops the sounds that this frame did not play. */
  endFrame(): void {
    this.voices.sweep()
    this.playing = 0
    if (this.output) this.output.gain.value = this.isMuted ? 0 : 1
  }
}
