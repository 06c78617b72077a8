import { Listeners } from '../../../crdt/mirror/listeners.js'
import type { Unsubscribe } from '../../../crdt/mirror/types.js'
import type { Link } from '../../contract/link.js'
import { fromBase64, ROOT, type Selection, toBase64 } from './wire.js'
import { Y } from './yjs.js'

/** A selection, as offsets into the text. A caret has the two equal. */
export interface Cursor {
  anchor: number
  head: number
}

/** What there is to know about a shared text beside its content. */
export interface TextSession {
  /** Whether the text has the owner's content, and gets its edits. */
  readonly isSynced: boolean
  /** Resolves when `isSynced` is first true. */
  readonly synced: Promise<void>
  /** Without this right, a local edit is undone. */
  readonly canEdit: boolean
  /** The other editors' cursors, by wallet or by the name of a scene. */
  cursors(): Map<string, Cursor>
  setCursor(cursor: Cursor | null): void
  /** Calls back when any of the above has changed. */
  onChange(callback: () => void): Unsubscribe
  /** Calls back when the text has been replaced by the owner's, with the reason if an edit was refused. Clear undo stacks. */
  onReset(callback: (reason: string | undefined) => void): Unsubscribe
}

/** What the owner's and a mirror's end of a shared text have in common. */
export abstract class TextEnd implements TextSession {
  readonly doc = new Y.Doc()
  readonly text = this.doc.getText(ROOT)
  readonly synced: Promise<void>
  isSynced = false
  abstract readonly canEdit: boolean
  protected readonly selections = new Map<string, Selection>()
  protected readonly changeListeners: Listeners<[]>
  protected readonly resetListeners: Listeners<[string | undefined]>
  private resolveSynced = (): void => {}

  constructor(readonly link: Link) {
    this.changeListeners = new Listeners(link.reportError)
    this.resetListeners = new Listeners(link.reportError)
    this.synced = new Promise((resolve) => {
      this.resolveSynced = resolve
    })
  }

  protected abstract sendCursor(selection: Selection | null): void

  cursors(): Map<string, Cursor> {
    const cursors = new Map<string, Cursor>()
    for (const [name, selection] of this.selections) {
      const [anchor, head] = selection.map((end) => this.offsetOf(end))
      if (anchor !== undefined && head !== undefined) cursors.set(name, { anchor, head })
    }
    return cursors
  }

  setCursor(cursor: Cursor | null): void {
    const encode = (at: number): string =>
      toBase64(Y.encodeRelativePosition(Y.createRelativePositionFromTypeIndex(this.text, at)))
    this.sendCursor(cursor && [encode(cursor.anchor), encode(cursor.head)])
  }

  onChange(callback: () => void): Unsubscribe {
    return this.changeListeners.add(callback)
  }

  onReset(callback: (reason: string | undefined) => void): Unsubscribe {
    return this.resetListeners.add(callback)
  }

  protected setSynced(isSynced: boolean): void {
    if (isSynced === this.isSynced) return
    this.isSynced = isSynced
    if (isSynced) this.resolveSynced()
    this.changeListeners.emit()
  }

  protected noteCursor(name: string, selection: Selection | null): void {
    if (selection) this.selections.set(name, selection)
    else this.selections.delete(name)
    this.changeListeners.emit()
  }

  /** Applies an update that is known to be valid. What an observer of the text throws is that observer's fault. */
  protected apply(update: Uint8Array): void {
    try {
      Y.applyUpdate(this.doc, update, this)
    } catch (error) {
      this.link.reportError(error)
    }
  }

  /** Applies a whole text. A seeded run on a virtual clock draws the ids of the run that wrote it, so one that is taken is given up. */
  protected applyWhole(whole: Uint8Array): void {
    const { doc } = this
    const writers = Y.decodeStateVector(Y.encodeStateVectorFromUpdate(whole))
    while (writers.has(doc.clientID) && !doc.store.clients.has(doc.clientID)) doc.clientID = (doc.clientID + 1) >>> 0
    this.apply(whole)
  }

  /** A position is another editor's word, and may be malformed or name another root, which Yjs would then create. */
  private offsetOf(encoded: string): number | undefined {
    try {
      const position = Y.decodeRelativePosition(fromBase64(encoded))
      return (position.tname ?? ROOT) === ROOT
        ? Y.createAbsolutePositionFromRelativePosition(position, this.doc)?.index
        : undefined
    } catch {
      return undefined
    }
  }
}
