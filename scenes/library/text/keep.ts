import type { Values } from '../storage/types.js'
import type { OwnedText } from './owned-text.js'
import { fromBase64, toBase64 } from './wire.js'
import { Y } from './yjs.js'

const SAVE_MS = 1000

export interface KeptText {
  /** Resolves when all edits that the owner has up to now are saved. */
  saved(): Promise<void>
}

/** Restores a text, and then saves the whole of it, without what was deleted, after each second in which it changed. */
export async function keep(end: OwnedText, storage: Pick<Values, 'get' | 'set'>): Promise<KeptText> {
  const key = `scenelink/text/${end.name}`
  end.isRestoring = true
  try {
    const stored = await storage.get<string>(key)
    if (stored !== undefined) end.restore(fromBase64(stored))
  } finally {
    end.isRestoring = false
  }

  let isChanged = true
  let saving: Promise<void> | undefined
  let dueAt = 0
  async function saved(): Promise<void> {
    while (saving) await saving.catch(() => {})
    if (!isChanged) return
    isChanged = false
    const write = async (): Promise<void> => storage.set(key, toBase64(Y.encodeStateAsUpdate(end.doc)))
    saving = write()
    try {
      await saving
    } catch (error) {
      isChanged = true
      throw error
    } finally {
      saving = undefined
    }
  }

  end.doc.on('update', () => {
    isChanged = true
  })
  end.onTick = (now) => {
    if (saving || !isChanged || now < dueAt) return
    dueAt = now + SAVE_MS
    saved().catch(({ message }) => end.link.warn(`The text "${end.name}" is not being saved. ${message}`))
  }
  return { saved }
}
