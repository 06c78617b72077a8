import type { ChatMessage } from '../../../proto/generated/scenelink/scene_communication.js'
import { type ChatLine, UNPRINTABLE } from '../../../scenes/contract/talk.js'
import { type Limits, limitMessage } from '../../limits.js'
import type { Member } from './member.js'
import { Refused } from './requests.js'

const LONGEST_NAME = 64

const printable = (text: string): string => text.replace(UNPRINTABLE, ' ').trim()

export function lineOf(
  { player, visitor: { name } }: Member,
  kind: ChatLine['kind'],
  text = '',
  to?: string,
): ChatLine {
  return { kind, player, name: name && printable(name.slice(0, LONGEST_NAME)), to, text }
}

/** One scene's chat. While the scene listens, a player's line waits for its verdict. */
export class Chat {
  /** The latest messages to everyone. */
  readonly history: ChatLine[] = []
  isHeard = false
  private readonly held = new Map<number, { line: ChatLine; isAsked: boolean }>()
  private lastId = 0

  constructor(
    private readonly members: ReadonlyMap<string, Member>,
    private readonly limits: Limits,
  ) {}

  get hasWork(): boolean {
    return this.held.size > 0
  }

  /** Returns the text as it is shown, or throws. */
  check(text: string, to: string | undefined): string {
    if (text.length > this.limits.chatLength)
      throw new Refused(`it is too long: ${limitMessage(this.limits, 'chatLength')}`)
    if (to !== undefined && !this.members.has(to)) throw new Refused('its addressee is not here')
    const shown = printable(text)
    if (shown === '') throw new Refused('it is empty')
    return shown
  }

  /** `mayBeHeard` holds the line back too, for a scene that has yet to say whether it listens. */
  submit(line: ChatLine, mayBeHeard: boolean): void {
    if (!this.isHeard && !mayBeHeard) this.deliver(line)
    else if (this.held.size < this.limits.pendingMessages) this.held.set(++this.lastId, { line, isAsked: false })
    else throw new Refused(`the scene has yet to hear earlier ones: ${limitMessage(this.limits, 'pendingMessages')}`)
  }

  /** The lines for the tick of a scene that has had one before. */
  takeQuestions(): ChatMessage[] {
    return [...this.held].flatMap(([id, held]) => {
      if (!this.isHeard) this.decide(id, true)
      if (held.isAsked || !this.isHeard) return []
      held.isAsked = true
      const { player, text, to, kind } = held.line
      return { id, player: player ?? '', text, to, isReaction: kind === 'reaction' }
    })
  }

  decide(id: number, isAllowed: boolean): void {
    const line = this.held.get(id)?.line
    this.held.delete(id)
    if (line && isAllowed) this.deliver(line)
    else if (line) this.members.get(line.player ?? '')?.tell({ type: 'vetoed' })
  }

  /** The scene has started again, and knows nothing of what it was asked. */
  reset(): void {
    this.isHeard = false
    for (const held of this.held.values()) held.isAsked = false
  }

  deliver(line: ChatLine): void {
    const { history, members } = this
    const readers = line.to === undefined ? members.keys() : new Set([line.to, line.player ?? ''])
    for (const reader of readers) members.get(reader)?.tell({ type: 'line', line })
    if (line.kind === 'chat' && line.to === undefined && history.push(line) > this.limits.chatHistory) history.shift()
  }
}
