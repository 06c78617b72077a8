// `scenelink/scene/text`: texts that scenes and players edit together. It is an entry point of its own, so that other
// scenes bundle no Yjs. It needs no engine, so a host or a player's client can import it too.
import { invalid, ScenelinkError } from '../../contract/errors.js'
import { readChannelOf } from '../../contract/texts.js'
import type { DeclaredShare } from '../owner/share.js'
import type { Share } from '../owner/types.js'
import type { PairedMirror } from '../requester/mirror.js'
import type { Mirror } from '../requester/types.js'
import type { Values } from '../storage/types.js'
import type { TextEnd, TextSession } from './end.js'
import { type KeptText, keep } from './keep.js'
import { MirroredText } from './mirrored-text.js'
import { OwnedText } from './owned-text.js'
import { Y } from './yjs.js'

export type { Cursor, TextSession } from './end.js'
export type { KeptText } from './keep.js'
export { Y } from './yjs.js'

const opened = new WeakMap<object, Map<string, TextEnd>>()
const ends = new WeakMap<Y.Text, TextEnd>()

function open(source: DeclaredShare | PairedMirror, name: string): TextEnd {
  const { textBytes, textEditsPerSecond = 0, messageBytes } = source.connection.link.limits
  if (!textBytes) throw new ScenelinkError('unsupported', 'This kernel has no shared texts. Update scenelink.')
  if ('options' in source) {
    if (source.options.texts?.includes(name))
      return new OwnedText(source, name, { textBytes, textEditsPerSecond, messageBytes })
    throw invalid(`This share has no text "${name}". Add it to "texts" in shareEntities().`)
  }
  if (source.hasChannel(readChannelOf(name))) return new MirroredText(source, name, textBytes)
  const fix = `Add it to "texts" in its shareEntities(), and ask with components: [].`
  throw new ScenelinkError('denied', `"${source.scene}" has not granted the text "${name}". ${fix}`)
}

function endOf(call: string, text: Y.Text): TextEnd {
  const end = text instanceof Y.Text && ends.get(text)
  if (end) return end
  throw invalid(`${call} takes a text from sharedText().`)
}

/** The text of this name: the owner's own for a share, and a copy for a mirror. Edit it as any `Y.Text`. */
export function sharedText(shareOrMirror: Share | Mirror, name: string): Y.Text {
  if (!Object(shareOrMirror).connection)
    throw invalid('sharedText() takes a share or a mirror. Did you await requestEntities()?')
  const texts = opened.get(shareOrMirror) ?? new Map<string, TextEnd>()
  const end = texts.get(name) ?? open(shareOrMirror as DeclaredShare | PairedMirror, name)
  opened.set(shareOrMirror, texts.set(name, end))
  ends.set(end.text, end)
  return end.text
}

/** Whether a shared text is in sync and may be edited, and the editors' cursors. */
export function sessionOf(text: Y.Text): TextSession {
  return endOf('sessionOf()', text)
}

/** Keeps the owner's text in `storage`, that of `scenelink/scene`. Resolves once what was stored is in the text. */
export async function keepText(text: Y.Text, storage: Pick<Values, 'get' | 'set'>): Promise<KeptText> {
  const end = endOf('keepText()', text)
  if (!(end instanceof OwnedText) || end.isRestoring || end.onTick)
    throw invalid('keepText() is for the owner of a text, once.')
  return keep(end, storage)
}
