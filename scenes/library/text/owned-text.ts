import { TokenBucket } from '../../../pulse/protocol/token-bucket.js'
import type { Frame, ToScene } from '../../contract/link.js'
import { playerBehind } from '../../contract/players.js'
import { editChannelOf, readChannelOf } from '../../contract/texts.js'
import type { Role } from '../kernel-connection.js'
import type { DeclaredShare } from '../owner/share.js'
import { Checker, type Objection } from './checker.js'
import { TextEnd } from './end.js'
import { Assembly, type Piece, piecesOf, type Selection, type ToMirror } from './wire.js'
import { Y } from './yjs.js'

/** What one tick sends at most of the whole text. The other mirrors that ask get it in the next ticks. */
const SYNC_BYTES_PER_TICK = 1024 * 1024
const MESSAGES_PER_TICK = 64
/** A mirror gets the whole text once in this long, since each time costs as much as the text is large. */
const SYNC_MS = 500
/** A mirror repeats its cursor more often than this, so one that is silent for so long has gone. */
const FORGOTTEN_MS = 10_000
const LONGEST_POSITION = 64

/** What the owner remembers of one requester. */
interface Peer {
  readonly assembly: Assembly
  readonly rate: TokenBucket
  heardAt: number
  syncedAt: number
  /** After a refusal its edits are ignored until it has the whole text again, since they build on the refused one. */
  isRefused: boolean
}

const isSelection = (value: unknown): value is Selection =>
  Array.isArray(value) &&
  value.length === 2 &&
  value.every((end) => typeof end === 'string' && end.length <= LONGEST_POSITION)

/** The owner's end of a text, and its authority: an edit counts once it has passed here, and goes to all from here. */
export class OwnedText extends TextEnd implements Role {
  readonly canEdit = true
  /** Set while the stored text is being read, so that no mirror is given one without it. */
  isRestoring = false
  /** Called in each tick with the time in milliseconds. */
  onTick: ((now: number) => void) | undefined
  private readonly checker: Checker
  private readonly peers = new Map<string, Peer>()
  private readonly unsent: Uint8Array[] = []
  private readonly waiting = new Set<string>()
  private readonly movedCursors = new Map<string, { cursor: Selection | null; from: number }>()
  private readonly outbox: { message: ToMirror; to?: string }[] = []
  private now = 0

  constructor(
    private readonly share: DeclaredShare,
    readonly name: string,
    private readonly limits: { textBytes: number; textEditsPerSecond: number; messageBytes: number },
  ) {
    super(share.connection.link)
    this.checker = new Checker(this.doc, limits.textBytes)
    this.doc.on('update', (update) => this.unsent.push(update))
    share.onMessage(editChannelOf(name), (value: unknown, scene: string) => this.takeEdit(value, scene))
    share.onMessage(
      readChannelOf(name),
      (value: { sync?: unknown } | null, scene: string) => value?.sync && this.waiting.add(scene),
    )
    share.connection.roles.push(this)
    this.setSynced(true)
  }

  begin(_events: readonly ToScene[], { dt }: Frame): void {
    this.now += dt * 1000
    for (const [scene, { heardAt }] of this.peers) {
      if (this.now - heardAt < FORGOTTEN_MS) continue
      this.peers.delete(scene)
      this.moveCursor(playerBehind(scene) ?? scene, null)
    }
    this.onTick?.(this.now)
  }

  /** One queue keeps the order, so an update never overtakes the whole text that it builds on. */
  end(): void {
    const { outbox, share } = this
    if (share.isWithdrawn) for (const queue of [outbox, this.unsent]) queue.length = 0
    else if (outbox.length === 0) this.fillOutbox()
    const room = Math.min(MESSAGES_PER_TICK, this.link.limits.pendingMessages - share.sent)
    for (const { message, to } of outbox.splice(0, room)) share.send(readChannelOf(this.name), message, to)
  }

  restore(update: Uint8Array): void {
    Y.decodeUpdate(update)
    this.applyWhole(update)
  }

  protected sendCursor(selection: Selection | null): void {
    this.movedCursors.set(this.link.scene.name, { cursor: selection, from: 0 })
  }

  private fillOutbox(): void {
    const { outbox, unsent, limits } = this
    if (unsent.length > 0)
      for (const update of piecesOf(Y.mergeUpdates(unsent.splice(0)), limits.messageBytes))
        outbox.push({ message: { update } })
    for (const [of, moved] of this.movedCursors) outbox.push({ message: { ...moved, of } })
    this.movedCursors.clear()

    let whole: Piece[] | undefined
    let room = SYNC_BYTES_PER_TICK
    for (const to of this.isRestoring ? [] : this.waiting) {
      const peer = this.peerOf(to)
      if (room <= 0 || this.now - peer.syncedAt < SYNC_MS) continue
      this.waiting.delete(to)
      Object.assign(peer, { syncedAt: this.now, isRefused: false })
      whole ??= piecesOf(Y.encodeStateAsUpdate(this.doc), limits.messageBytes)
      for (const piece of whole) {
        outbox.push({ message: { whole: piece }, to })
        room -= piece[2].length
      }
    }
  }

  private peerOf(scene: string): Peer {
    const { textBytes, textEditsPerSecond: perSecond } = this.limits
    const peer = this.peers.get(scene) ?? {
      assembly: new Assembly(textBytes),
      rate: new TokenBucket(perSecond, 2 * perSecond),
      heardAt: 0,
      syncedAt: Number.NEGATIVE_INFINITY,
      isRefused: false,
    }
    this.peers.set(scene, peer)
    peer.heardAt = this.now
    return peer
  }

  private moveCursor(name: string, cursor: Selection | null, from = 0): void {
    if (!cursor && !this.selections.has(name)) return
    this.movedCursors.set(name, { cursor, from })
    this.noteCursor(name, cursor)
  }

  private takeEdit(value: unknown, scene: string): void {
    const peer = this.peerOf(scene)
    const { cursor, from: id } = Object(value)
    if (cursor === null || isSelection(cursor)) {
      this.moveCursor(playerBehind(scene) ?? scene, cursor, Number(id) || 0)
      return
    }
    const from = Number(Object(value)[3]) || 0
    if (peer.isRefused) return
    const objection = this.tryEdit(peer, value)
    if (!objection) return
    peer.isRefused = true
    this.outbox.push({ message: { refused: from, ...objection }, to: scene })
    const reason = `an edit of the text "${this.name}": ${objection.reason}`
    this.share.connection.send({ $case: 'refusedWrite', refusedWrite: { scene, entity: 0, componentId: 0, reason } })
  }

  private tryEdit({ assembly, rate }: Peer, piece: unknown): Objection | undefined {
    let update: Uint8Array | undefined
    try {
      update = assembly.add(piece)
    } catch (error) {
      return error instanceof RangeError
        ? this.checker.tooLarge
        : { reason: 'its pieces are malformed', isFinal: false }
    }
    if (!update) return undefined
    if (!rate.take(this.now))
      return {
        reason: `it comes too soon: the limit "textEditsPerSecond" is ${this.limits.textEditsPerSecond}`,
        isFinal: false,
      }
    const objection = this.checker.objectionTo(update)
    if (!objection) this.apply(update)
    return objection
  }
}
