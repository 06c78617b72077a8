import { Listeners } from '../crdt/mirror/listeners.js'
import type { Unsubscribe } from '../crdt/mirror/types.js'
import type {
  CallLink,
  CallState,
  ChatLine,
  IceServer,
  NumberedNotice,
  Signal,
  TalkMember,
  TalkOffer,
  TalkRequest,
} from '../scenes/contract/talk.js'

/** A player's part in one scene's chat, call and uploads. A request that the kernel refuses rejects with the reason. */
export interface PlayerTalk {
  readonly isJoined: boolean
  /** What this player may do here. */
  readonly offer: TalkOffer
  /** Who is here, by wallet. */
  readonly members: ReadonlyMap<string, TalkMember>
  /** The history at joining and what has come since, oldest first and 200 at most. Reactions are not among them. */
  readonly lines: readonly ChatLine[]
  /** The WebRTC connections that this player is to have now, and no others. */
  readonly links: readonly CallLink[]
  readonly iceServers: readonly IceServer[]
  /** Calls back when any of the above has changed. */
  onChange(listener: () => void): Unsubscribe
  onReaction(listener: (line: ChatLine) => void): Unsubscribe
  /** The scene has vetoed a message of this player's. */
  onVeto(listener: () => void): Unsubscribe
  onSignal(listener: (link: number, signal: Signal) => void): Unsubscribe

  say(text: string, options?: { to?: string }): Promise<void>
  /** Takes one of `REACTIONS`. */
  react(emoji: string): Promise<void>
  mute(player: string, isMuted?: boolean): Promise<void>
  kick(player: string): Promise<void>
  /** Joins the call and says what this player sends, or with `null` leaves it. */
  setCall(call: CallState | null): Promise<void>
  signal(link: number, signal: Signal): Promise<void>
  /** Resolves with the file's path, once it is stored. */
  upload(content: Uint8Array, onProgress?: (sent: number) => void): Promise<string>
  leave(): void
}

const MOST_LINES = 200
/** Small, since the player's moves wait behind each piece. */
const PIECE_BYTES = 16 * 1024
const JOIN_AGAIN_MS = 1000
const NO_OFFER: TalkOffer = { can: [], texts: [], chatLength: 0, uploadBytes: 0 }

const report = (error: unknown): void => console.error(error)
const refusalOf = (reason: string): Error => new Error(`It was refused, because ${reason}.`)

export class JoinedTalk implements PlayerTalk {
  isJoined = false
  offer = NO_OFFER
  members = new Map<string, TalkMember>()
  lines: ChatLine[] = []
  links: readonly CallLink[] = []
  iceServers: readonly IceServer[] = []
  private readonly changeListeners = new Listeners<[]>(report)
  private readonly reactionListeners = new Listeners<[ChatLine]>(report)
  private readonly vetoListeners = new Listeners<[]>(report)
  private readonly signalListeners = new Listeners<[number, Signal]>(report)
  private call: CallState | null = null
  /** The number of the next notice. Absent while a welcome is awaited. */
  private next: number | undefined
  private retry: ReturnType<typeof setTimeout> | undefined
  /** Rises whenever a join that is under way no longer counts. */
  private epoch = 0
  private uploading: { resolve(src: string): void; reject(error: Error): void } | undefined

  /** `push` resolves with the reason for a refusal. */
  constructor(
    private readonly push: (request: TalkRequest, data?: Uint8Array) => Promise<string | undefined>,
    private readonly onLeft: () => void,
  ) {}

  onChange = (listener: () => void): Unsubscribe => this.changeListeners.add(listener)
  onReaction = (listener: (line: ChatLine) => void): Unsubscribe => this.reactionListeners.add(listener)
  onVeto = (listener: () => void): Unsubscribe => this.vetoListeners.add(listener)
  onSignal = (listener: (link: number, signal: Signal) => void): Unsubscribe => this.signalListeners.add(listener)
  say = (text: string, { to }: { to?: string } = {}): Promise<void> => this.ask({ type: 'say', text, to })
  react = (text: string): Promise<void> => this.ask({ type: 'react', text })
  mute = (player: string, isMuted = true): Promise<void> => this.ask({ type: 'mute', player, isMuted })
  kick = (player: string): Promise<void> => this.ask({ type: 'kick', player })
  signal = (link: number, signal: Signal): Promise<void> => this.ask({ type: 'signal', link, signal })

  setCall(call: CallState | null): Promise<void> {
    this.call = call
    return this.ask({ type: 'call', call })
  }

  async upload(content: Uint8Array, onProgress?: (sent: number) => void): Promise<string> {
    if (this.uploading) throw new Error('Another file is on its way. Wait for that one.')
    if (content.length === 0) throw new Error('The file is empty.')
    const stored = new Promise<string>((resolve, reject) => {
      this.uploading = { resolve, reject }
    })
    stored.catch(() => {})
    try {
      for (let offset = 0; offset < content.length; offset += PIECE_BYTES) {
        await this.ask({ type: 'upload', offset, size: content.length }, content.subarray(offset, offset + PIECE_BYTES))
        onProgress?.(Math.min(content.length, offset + PIECE_BYTES))
      }
      return await stored
    } finally {
      this.uploading = undefined
    }
  }

  leave(): void {
    this.onLeft()
    this.onLoss()
    // A player who no longer has the scene has left its talk already.
    this.push({ type: 'leave' }).catch(() => {})
  }

  /** Asks for a welcome, and again until the kernel agrees. */
  join(): void {
    const epoch = ++this.epoch
    clearTimeout(this.retry)
    this.next = undefined
    this.ask({ type: 'join', call: this.call }).catch(() => {
      if (epoch === this.epoch) this.retry = setTimeout(() => this.join(), JOIN_AGAIN_MS)
    })
  }

  /** The connection or the scene has gone. */
  onLoss(): void {
    this.epoch++
    clearTimeout(this.retry)
    this.uploading?.reject(new Error('The connection to the scene was lost.'))
    if (!this.isJoined) return
    Object.assign(this, { isJoined: false, next: undefined, members: new Map(), links: [] })
    this.changeListeners.emit()
  }

  receive(notice: NumberedNotice): void {
    if (notice.type === 'uploaded') {
      if (notice.src) this.uploading?.resolve(notice.src)
      else this.uploading?.reject(refusalOf(notice.error ?? ''))
    }
    if (notice.type !== 'welcome' && notice.number !== this.next) {
      if (this.next !== undefined) this.join()
      return
    }
    this.next = notice.number + 1
    if (notice.type === 'signal') this.signalListeners.emit(notice.link, notice.signal)
    else if (notice.type === 'vetoed') this.vetoListeners.emit()
    else if (notice.type === 'line' && notice.line.kind === 'reaction') this.reactionListeners.emit(notice.line)
    else {
      this.take(notice)
      this.changeListeners.emit()
    }
  }

  private take(notice: NumberedNotice): void {
    if (notice.type === 'welcome') {
      // Private messages and notices are in no history, so what the player has seen stays, unless it lacks the latest.
      const latest = JSON.stringify(notice.history.at(-1))
      if (latest && !this.lines.some((line) => JSON.stringify(line) === latest)) this.lines = [...notice.history]
      this.members = new Map(notice.members.map((member) => [member.player, member]))
      this.isJoined = true
    }
    if (notice.type === 'welcome' || notice.type === 'offer') this.offer = notice.offer
    else if (notice.type === 'member') this.members.set(notice.member.player, notice.member)
    else if (notice.type === 'gone') this.members.delete(notice.player)
    else if (notice.type === 'line') this.lines = [...this.lines.slice(1 - MOST_LINES), notice.line]
    else if (notice.type === 'links') Object.assign(this, { links: notice.links, iceServers: notice.iceServers })
  }

  private async ask(request: TalkRequest, data?: Uint8Array): Promise<void> {
    const reason = await this.push(request, data)
    if (reason !== undefined) throw refusalOf(reason)
  }
}
