import { editChannelOf, readChannelOf } from '../../contract/texts.js'
import type { PairedMirror } from '../requester/mirror.js'
import { TextEnd } from './end.js'
import { Assembly, type Piece, piecesOf, ROOT, type Selection, type ToMirror } from './wire.js'
import { Y } from './yjs.js'

/** A request for the whole text that has no answer is made again after this long. */
const ASK_AGAIN_SECONDS = 2
const CURSOR_AGAIN_SECONDS = 3
/** The owner's own edits know no limit, so a mirror takes a text of this many times `textBytes`. */
const ROOM = 16
const NO_RIGHT = "the mirror has no right to edit it. Ask with mode: 'write', for a role that the share needs"

/** Yjs deletes the formatting marks that a remote edit has made redundant. Only the owner may, since a reader cannot tell others. */
function leavingFormats(doc: Y.Doc): Y.Doc {
  doc.on('afterTransaction', (transaction) => {
    transaction._needFormattingCleanup = false
  })
  return doc
}

/** A mirror's end of a text. Whenever it is in doubt, it asks for the whole text and sends what that lacks. */
export class MirroredText extends TextEnd {
  /** Tells this mirror's refusals from those of its scene's other mirrors. */
  private readonly id = this.doc.clientID
  private readonly updates: Assembly
  private readonly whole: Assembly
  private readonly unsent: Uint8Array[] = []
  private isSending = false
  /** Rises whenever the text stops being in sync, so that the receipts of earlier edits are ignored. */
  private epoch = 0
  private secondsToAsk = 0
  /** Why the local edits are to be undone at the next sync. */
  private refusal: string | undefined
  private cursor: { selection: Selection | null; secondsToSend: number } = { selection: null, secondsToSend: Infinity }
  private couldEdit = false

  constructor(
    private readonly mirror: PairedMirror,
    private readonly name: string,
    textBytes: number,
  ) {
    super(mirror.connection.link)
    this.updates = new Assembly(ROOM * textBytes)
    this.whole = new Assembly(ROOM * textBytes)
    leavingFormats(this.doc).on('update', (update, origin) => origin !== this && this.onLocalEdit(update))
    mirror.onMessage<ToMirror>(readChannelOf(name), (message) => this.receive(message))
    mirror.onStatus(() => this.startOver())
    mirror.addSystem((dt) => this.tick(dt))
    this.tick(0)
  }

  get canEdit(): boolean {
    return this.mirror.status !== 'closed' && this.mirror.hasChannel(editChannelOf(this.name))
  }

  protected sendCursor(selection: Selection | null): void {
    this.cursor = { selection, secondsToSend: 0 }
  }

  private tick(dt: number): void {
    const { mirror, cursor, canEdit } = this
    if (canEdit !== this.couldEdit) this.changeListeners.emit()
    this.couldEdit = canEdit
    // A grant may lose the text and gain it again, and the edits in between are not sent.
    if (!mirror.hasChannel(readChannelOf(this.name))) this.startOver()
    else if (mirror.status === 'live' && !this.isSynced) {
      this.secondsToAsk -= dt
      if (this.secondsToAsk > 0) return
      this.secondsToAsk = ASK_AGAIN_SECONDS
      void this.send(readChannelOf(this.name), [{ sync: true }])
    }
    cursor.secondsToSend -= dt
    if (!this.isSynced || !canEdit || cursor.secondsToSend > 0) return
    cursor.secondsToSend = cursor.selection ? CURSOR_AGAIN_SECONDS : Infinity
    void this.send(editChannelOf(this.name), [{ cursor: cursor.selection, from: this.id }])
  }

  private startOver(): void {
    this.epoch++
    this.isSending = false
    this.secondsToAsk = 0
    this.unsent.length = 0
    if (this.mirror.status !== 'live') this.selections.clear()
    this.setSynced(false)
  }

  private onLocalEdit(update: Uint8Array): void {
    if (!this.canEdit) this.refusal = NO_RIGHT
    if (!this.isSynced) return
    this.unsent.push(update)
    void Promise.resolve().then(() => this.flush())
  }

  /** One update is on its way at a time, so a slow owner gets a few large ones and no queue. */
  private async flush(): Promise<void> {
    const { unsent, epoch } = this
    if (this.isSending || unsent.length === 0) return
    if (!this.canEdit) {
      this.refusal = NO_RIGHT
      this.startOver()
      return
    }
    this.isSending = true
    const pieces = piecesOf(Y.mergeUpdates(unsent.splice(0)), this.link.limits.messageBytes)
    const hasArrived = await this.send(
      editChannelOf(this.name),
      pieces.map((piece) => [...piece, this.id]),
    )
    if (epoch !== this.epoch) return
    this.isSending = false
    if (hasArrived) await this.flush()
    else this.startOver()
  }

  private async send(channel: string, values: unknown[]): Promise<boolean> {
    try {
      return (await Promise.all(values.map((value) => this.mirror.send(channel, value)))).every(Boolean)
    } catch {
      // The mirror has lost the channel, or has too many messages on their way.
      return false
    }
  }

  private receive(message: ToMirror): void {
    try {
      if ('update' in message) this.takeUpdate(message.update)
      else if ('whole' in message) this.takeWhole(message.whole)
      else if ('cursor' in message) message.from !== this.id && this.noteCursor(message.of, message.cursor)
      else {
        // The owner ignores all mirrors of this scene until they have the whole text again.
        if (message.isFinal && message.refused === this.id) this.refusal = message.reason
        this.startOver()
      }
    } catch (error) {
      this.link.warn(`"${this.mirror.scene}" sent something of its text "${this.name}" that cannot be read: ${error}`)
      this.setSynced(false)
    }
  }

  private takeUpdate(piece: unknown): void {
    // The whole text, which is yet to come, has it too.
    const update = this.isSynced ? this.updates.add(piece) : undefined
    if (update && Y.decodeUpdate(update)) this.apply(update)
  }

  private takeWhole(piece: Piece): void {
    // Another mirror of this scene may have asked before this one was there.
    const whole = piece[0] === 0 || this.whole.isStarted ? this.whole.add(piece) : undefined
    if (!whole || this.isSynced || this.mirror.status !== 'live') return
    // Updates of an owner's next run can arrive before the news that it has reloaded, and then wait in the document.
    Object.assign(this.doc.store, { pendingStructs: null, pendingDs: null })
    const theirs = leavingFormats(new Y.Doc())
    Y.applyUpdate(theirs, whole)
    if (this.refusal === undefined) this.applyWhole(whole)
    const isAhead = !Y.equalSnapshots(Y.snapshot(this.doc), Y.snapshot(theirs))
    if (this.refusal !== undefined || (isAhead && !this.canEdit)) this.replaceBy(whole)
    else if (isAhead) {
      const own = Y.encodeStateAsUpdate(this.doc, Y.encodeStateVector(theirs))
      if (own.length <= this.whole.mostBytes / ROOM) this.unsent.push(own)
      else this.replaceBy(whole, 'it is too large for the limit "textBytes"')
    }
    this.setSynced(true)
    void this.flush()
  }

  /** Yjs cannot take an edit back, so the document is emptied in place, which its observers see as a deletion. */
  private replaceBy(whole: Uint8Array, reason = this.refusal): void {
    const { doc, text } = this
    this.refusal = undefined
    try {
      doc.transact(() => text.delete(0, text.length), this)
    } catch (error) {
      this.link.reportError(error)
    }
    Object.assign(doc.store, { clients: new Map() })
    Object.assign(doc.getText(ROOT), { _start: null, _length: 0, _searchMarker: [], _hasFormatting: false })
    doc.clientID = new Y.Doc().clientID
    this.applyWhole(whole)
    if (reason) this.link.warn(`An edit of the text "${this.name}" of "${this.mirror.scene}" was undone: ${reason}.`)
    this.resetListeners.emit(reason)
  }
}
