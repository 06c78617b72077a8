import { ToPlayer } from '../../../proto/generated/scenelink/player.js'
import type { SceneUpdate } from '../../../proto/generated/scenelink/renderer.js'

/** The latest frame that began with each shared batch. */
const made = new WeakMap<Uint8Array, { updates: readonly SceneUpdate[]; bytes: Uint8Array }>()

const isSame = (one: SceneUpdate, other: SceneUpdate | undefined): boolean =>
  one.data === other?.data &&
  one.patches === other.patches &&
  one.scene === other.scene &&
  one.reset === other.reset &&
  one.missedEvents === other.missedEvents

/** Encodes a message. Players who are sent the same batches, and nothing besides, get the very same bytes. */
export function encodeShared(message: ToPlayer): Uint8Array {
  const pull = message.id === 0 && !message.mirrors && message.reply?.$case === 'pull' ? message.reply.pull : undefined
  const [first] = pull?.updates ?? []
  const batch = first?.patches ?? first?.data
  if (!pull || !batch?.length || pull.scenes.length + pull.actions.length > 0) return ToPlayer.encode(message).finish()

  const { updates } = pull
  const known = made.get(batch)
  if (known?.updates.length === updates.length && updates.every((update, at) => isSame(update, known.updates[at])))
    return known.bytes
  const bytes = ToPlayer.encode(message).finish()
  made.set(batch, { updates, bytes })
  return bytes
}
