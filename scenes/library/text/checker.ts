import { ROOT } from './wire.js'
import { Y } from './yjs.js'

/** Why an edit is not applied. One that is not `isFinal` may pass when its writer has caught up. */
export interface Objection {
  reason: string
  isFinal: boolean
}

const MALFORMED: Objection = { reason: 'it is no valid Yjs update of a text', isFinal: true }
const EARLY: Objection = { reason: 'it builds on edits that the owner lacks', isFinal: false }

function isTextual(struct: Y.Item | Y.GC | Y.Skip): boolean {
  if (!(struct instanceof Y.Item)) return true
  const { content, parent, parentSub } = struct
  const isContent = [Y.ContentString, Y.ContentFormat, Y.ContentDeleted].some((kind) => content instanceof kind)
  return isContent && parentSub === null && (parent === null || (parent as unknown) === ROOT)
}

/** Tries others' updates on a twin of the document, since Yjs can fail halfway through one, or keep it for later. */
export class Checker {
  private twin: Y.Doc | undefined
  /** At least the size of the whole document as an update. */
  private bytes = 0

  constructor(
    private readonly doc: Y.Doc,
    private readonly mostBytes: number,
  ) {
    doc.on('update', (update) => {
      this.bytes += update.length
      if (this.twin) Y.applyUpdate(this.twin, update)
    })
  }

  get tooLarge(): Objection {
    return { reason: `the text would be too large: the limit "textBytes" is ${this.mostBytes}`, isFinal: true }
  }

  /** An update that passes has to be applied to the document next. */
  objectionTo(update: Uint8Array): Objection | undefined {
    let objection: Objection | undefined
    try {
      objection = Y.decodeUpdate(update).structs.every(isTextual) ? this.tryOut(update) : MALFORMED
    } catch {
      objection = MALFORMED
    }
    if (objection) this.twin = undefined
    return objection
  }

  private tryOut(update: Uint8Array): Objection | undefined {
    const twin = this.twin ?? this.makeTwin()
    Y.applyUpdate(twin, update)
    if (twin.store.pendingStructs || twin.store.pendingDs) return EARLY
    if (this.bytes + update.length <= this.mostBytes) return undefined
    this.bytes = Y.encodeStateAsUpdate(twin).length
    // A full text can still be shortened.
    return this.bytes <= this.mostBytes || twin.getText(ROOT).length < this.doc.getText(ROOT).length
      ? undefined
      : this.tooLarge
  }

  private makeTwin(): Y.Doc {
    this.twin = new Y.Doc()
    // With a listener Yjs encodes each change, and so meets a value that cannot be encoded again.
    this.twin.on('update', () => {})
    Y.applyUpdate(this.twin, Y.encodeStateAsUpdate(this.doc))
    return this.twin
  }
}
