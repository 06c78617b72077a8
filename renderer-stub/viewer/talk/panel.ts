import { html, nothing, type TemplateResult } from 'lit-html'
import { repeat } from 'lit-html/directives/repeat.js'
import { type ChatLine, REACTIONS, type TalkMember } from '../../index.js'
import type { Board, Format } from './board.js'
import type { Source } from './call.js'
import type { Conversation } from './conversation.js'

const SOURCE_LABELS = { voice: ['Unmute', 'Mute'], screen: ['Share screen', 'Stop sharing'] }
const ACCEPTED = '.png,.jpg,.jpeg,.gif,.webp,.glb'

/** The panel beside the stage, for one conversation. */
export class TalkPanel {
  /** Absent until the player has opened or closed it. */
  private isOpenByChoice: boolean | undefined
  private chosenTab: 'chat' | 'people' | Board | undefined
  /** The one player to whom the next messages go. */
  private addressee: string | undefined

  constructor(
    readonly conversation: Conversation,
    private readonly redraw: () => void,
  ) {}

  private get isOpen(): boolean {
    const { can, texts } = this.conversation.talk.offer
    return this.isOpenByChoice ?? (can.some((it) => it !== 'kick') || texts.length > 0)
  }

  /** The toolbar's button that opens and closes the panel. */
  opener(): unknown {
    const { members, isJoined } = this.conversation.talk
    const toggle = this.changing(() => {
      this.isOpenByChoice = !this.isOpen
    })
    return isJoined
      ? html`<button aria-expanded=${this.isOpen} @click=${toggle}>${members.size} here</button>`
      : nothing
  }

  view(): TemplateResult {
    const { talk, boards } = this.conversation
    const shown = this.chosenTab ?? (talk.offer.can.includes('chat') ? 'chat' : ([...boards.values()][0] ?? 'people'))
    const tabs = [['Chat', 'chat'], ['People', 'people'], ...boards] as [string, typeof shown][]
    const choose = (tab: typeof shown): (() => void) =>
      this.changing(() => {
        this.chosenTab = tab
      })
    return html`<aside class="talk" aria-label="Talk" ?hidden=${!this.isOpen || !talk.isJoined}>
      <div class="choices">${this.callButtons()}${this.uploadButton()}</div>
      <div role="tablist">
        ${tabs.map(([name, tab]) => html`<button role="tab" aria-selected=${tab === shown} @click=${choose(tab)}>${name}</button>`)}
      </div>
      <section aria-label="Chat" ?hidden=${shown !== 'chat'}>${this.chat()}</section>
      <section aria-label="People" ?hidden=${shown !== 'people'}>
        <ol class="people">${repeat(
          talk.members.values(),
          ({ player }) => player,
          (member) => this.person(member),
        )}</ol>
      </section>
      ${[...boards.values()].map((board) => html`<section ?hidden=${shown !== board}>${this.board(board)}</section>`)}
    </aside>`
  }

  private changing(change: () => void): () => void {
    return () => {
      change()
      this.redraw()
    }
  }

  private get isMuted(): boolean {
    const { talk, address } = this.conversation
    return talk.members.get(address)?.isMuted ?? false
  }

  private callButtons(): unknown {
    const { conversation } = this
    const { call, talk } = conversation
    const sources = (['voice', 'screen'] as Source[]).filter((source) => talk.offer.can.includes(source))
    if (!call)
      return sources.length > 0
        ? html`<button class="primary" @click=${() => conversation.toggleCall()}>Join call</button>`
        : nothing
    const buttons = sources.map(
      (source) => html`<button class=${call.tracks[source] ? 'primary' : ''} ?disabled=${this.isMuted}
        @click=${() => call.toggle(source)}>${SOURCE_LABELS[source][call.tracks[source] ? 1 : 0]}</button>`,
    )
    return html`${buttons}<button @click=${() => conversation.toggleCall()}>Leave call</button>`
  }

  private uploadButton(): unknown {
    const { conversation } = this
    const { talk, progress } = conversation
    if (!talk.offer.can.includes('upload')) return nothing
    const pick = ({ currentTarget }: Event): void =>
      ((currentTarget as Element).nextElementSibling as HTMLElement).click()
    const send = ({ target }: Event): void => {
      const input = target as HTMLInputElement
      for (const file of input.files ?? []) conversation.attempt(conversation.upload(file))
      input.value = ''
    }
    return html`<button title="A picture or a GLB model" ?disabled=${progress !== undefined || this.isMuted} @click=${pick}>
        ${progress === undefined ? 'Upload' : `${Math.round(100 * progress)}%`}
      </button><input type="file" accept=${ACCEPTED} hidden @change=${send} />`
  }

  /** Anyone can take any name, so the start of the proven wallet stands beside it. */
  private name(player: string, formerName?: string): TemplateResult {
    const { name, colour } = this.conversation.profileOf(player, formerName)
    return html`<span class="who" title=${player}><i .style=${`background: ${colour}`}></i><bdi>${name}</bdi>
      <small>${player.slice(2, 6)}</small></span>`
  }

  private line({ kind, player, name, to, text }: ChatLine): TemplateResult {
    const sender = player ? this.name(player, name) : html`<span class="badge note">${this.conversation.scene}</span>`
    if (kind !== 'chat') return html`<li class="faint">${sender} ${kind}</li>`
    return html`<li class=${to ? 'private' : ''}>${sender} ${to ? html`to ${this.name(to)} ` : nothing}<bdi>${text}</bdi></li>`
  }

  private chat(): TemplateResult {
    const { conversation, addressee: to, isMuted } = this
    const { talk } = conversation
    const mayChat = talk.offer.can.includes('chat')
    const send = (event: SubmitEvent): void => {
      event.preventDefault()
      const input = (event.target as HTMLFormElement).querySelector('input') as HTMLInputElement
      const text = input.value
      const restore = (error: Error): never => {
        input.value ||= text
        throw error
      }
      input.value = ''
      if (text.trim()) conversation.attempt(talk.say(text, { to }).catch(restore))
    }
    const toEveryone = this.changing(() => {
      this.addressee = undefined
    })
    const hint = isMuted ? 'You are muted' : mayChat ? 'Write a message' : 'This scene does not let you chat'
    return html`<div class="lines"><ol role="log">${talk.lines.map((line) => this.line(line))}</ol></div>
      <div class="reactions" ?hidden=${!mayChat || isMuted}>
        ${REACTIONS.map((emoji) => html`<button @click=${() => conversation.attempt(talk.react(emoji))}>${emoji}</button>`)}
      </div>
      ${to ? html`<p class="private">Only to ${this.name(to)} <button @click=${toEveryone}>Write to everyone</button></p>` : nothing}
      <form class="choices" @submit=${send}>
        <input aria-label="Message" placeholder=${hint} autocomplete="off" maxlength=${talk.offer.chatLength} ?disabled=${!mayChat || isMuted} />
        <button ?disabled=${!mayChat || isMuted}>Send</button>
      </form>`
  }

  private person({ player, isHost, isMuted, isInCall }: TalkMember): TemplateResult {
    const { conversation } = this
    const { talk, address, speakers } = conversation
    const state = isMuted
      ? ['bad', 'muted']
      : speakers.includes(player)
        ? ['good', 'speaking']
        : isInCall && ['note', 'in call']
    const write = this.changing(() => {
      this.addressee = player
      this.chosenTab = 'chat'
    })
    return html`<li>
      ${this.name(player)}
      ${isHost ? html`<span class="badge warn">host</span>` : nothing}
      ${state ? html`<span class="badge ${state[0]}">${state[1]}</span>` : nothing}
      <span class="aside">
        ${player === address ? 'you' : talk.offer.can.includes('chat') ? html`<button @click=${write}>Message</button>` : nothing}
        ${
          talk.offer.can.includes('kick') && !isHost
            ? html`<button @click=${() => conversation.attempt(talk.mute(player, !isMuted))}>${isMuted ? 'Unmute' : 'Mute'}</button>
              <button @click=${() => conversation.attempt(talk.kick(player))}>Kick</button>`
            : nothing
        }
      </span>
    </li>`
  }

  private board(board: Board): TemplateResult {
    const { isSynced, canEdit } = board.session
    const button = (format: Format, label: string): TemplateResult =>
      html`<button ?hidden=${!canEdit} @click=${() => board.toggle(format)}>${label}</button>`
    return html`${board.element}
      <p class="formats">${button('bold', 'Bold')}${button('italic', 'Italic')}
        <span class="aside">${isSynced ? (canEdit ? 'Everyone here sees this' : 'You may only read this') : 'Catching up…'}</span></p>`
  }
}
