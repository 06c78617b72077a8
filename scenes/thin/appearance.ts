import { compareValues } from '../../crdt/bytes.js'
import { FIELD, type FieldWriter, readMessage, writeMessage } from '../explorer/frames.js'
import { AVATAR_BASE, AVATAR_EMOTE_COMMAND, AVATAR_EQUIPPED_DATA } from './component-ids.js'

/** Not every explorer says when an emote ends. One that does not loop lasts this long at most. */
const LONGEST_EMOTE_SECONDS = 10
/** A move this soon after an emote's start is the end of the walk or teleport before it. */
const SETTLING_SECONDS = 0.5
/** In the order of their fields in `Look`. */
const LOOK_IDS = [AVATAR_BASE, AVATAR_EQUIPPED_DATA]

/** Values of `EmoteState`. */
export const EMOTE_STARTED = 0
const EMOTE_INTERRUPTED = 2

export function readEmoteCommand(value: Uint8Array): { urn: string; loops: boolean; state: number } {
  return readMessage(value, { urn: [1, FIELD.string, ''], loops: [2, FIELD.bool, false], state: [5, FIELD.uint, 0] })
}

/** Tells the kernel the look and the emotes that an explorer gives its own player, so that others can draw them. */
export class Appearance {
  private readonly look: (Uint8Array | undefined)[] = []
  private isLookDue = false
  private playing: { readonly loops: boolean; playedSeconds: number } | undefined

  /** `update` sends the fields of a `PlayerUpdate`. */
  constructor(private readonly update: (write: FieldWriter) => void) {}

  /** Takes any component of the player's entity. */
  observe(componentId: number, value: Uint8Array): void {
    const part = LOOK_IDS.indexOf(componentId)
    if (part >= 0 && compareValues(value, this.look[part]) !== 0) {
      this.look[part] = value
      this.isLookDue = true
    } else if (componentId === AVATAR_EMOTE_COMMAND) {
      const { urn, loops, state } = readEmoteCommand(value)
      this.sendEmote(state === EMOTE_STARTED ? urn : '', state === EMOTE_INTERRUPTED, loops)
    }
  }

  onWelcome(): void {
    this.isLookDue = this.look.length > 0
  }

  /** An explorer ends its player's emote when they walk. */
  flush(seconds: number, isWalking: boolean): void {
    const { playing } = this
    if (playing) {
      playing.playedSeconds += seconds
      if (isWalking && playing.playedSeconds > SETTLING_SECONDS) this.sendEmote('', true)
      else if (!playing.loops && playing.playedSeconds > LONGEST_EMOTE_SECONDS) this.sendEmote('', false)
    }
    if (!this.isLookDue) return
    this.isLookDue = false
    const look: FieldWriter = (pbf) => {
      for (const [part, value] of this.look.entries()) if (value) pbf.writeBytesField(part + 1, value)
    }
    this.update((pbf) => writeMessage(pbf, 3, look))
  }

  private sendEmote(urn: string, isCancelled: boolean, loops = false): void {
    this.playing = urn ? { loops, playedSeconds: 0 } : undefined
    const emote: FieldWriter = (pbf) => {
      pbf.writeStringField(1, urn)
      pbf.writeBooleanField(2, isCancelled)
    }
    this.update((pbf) => writeMessage(pbf, 4, emote))
  }
}
