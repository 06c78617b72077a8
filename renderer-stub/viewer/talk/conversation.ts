import type { Mirror } from '../../../scenes/library/requester/types.js'
import { sharedText } from '../../../scenes/library/text/index.js'
import { components, type PlayerConnection, type PlayerTalk, type RendererStub } from '../../index.js'
import { type Profile, profileOf } from '../player/profile.js'
import { readerOf } from '../reader.js'
import { AVATARS } from '../selection.js'
import type { Stage } from '../stage/stage.js'
import { Board } from './board.js'
import { Call } from './call.js'

const REACTION_MS = 3000
const PROFILES_MS = 500
const NO_COLOUR = '#8b98b3'

export interface ConversationContext {
  readonly connection: PlayerConnection
  readonly stub: RendererStub
  readonly stage: Stage
  say(text: string): void
  onChange(): void
}

/** The play page's part in one scene's talk: its chat, its call, its texts and its uploads. */
export class Conversation {
  readonly talk: PlayerTalk
  readonly address: string
  /** By the name of their text. */
  readonly boards = new Map<string, Board>()
  call: Call | undefined
  speakers: readonly string[] = []
  /** How much of a file has been sent, from 0 to 1, while one is on its way. */
  progress: number | undefined
  private profiles = new Map<string, Profile>()
  private profilesAt = 0
  private readonly reactions = new Map<string, { emoji: string; until: number }>()
  private readonly mirrors: Mirror[] = []
  private readonly asked = new Set<string>()
  private isClosed = false

  constructor(
    readonly scene: string,
    private readonly context: ConversationContext,
  ) {
    const { connection, say, onChange } = context
    this.address = connection.address
    this.talk = connection.joinTalk(scene)
    this.talk.onChange(() => {
      this.attempt(this.openBoards())
      onChange()
    })
    this.talk.onVeto(() => say('The scene has kept your message from the others.'))
    this.talk.onReaction(({ player, text }) =>
      this.reactions.set(player ?? '', { emoji: text, until: performance.now() + REACTION_MS }),
    )
  }

  /** `who` is a wallet or the name of a scene. */
  profileOf = (who: string, formerName?: string): Required<Profile> => {
    const { name = profileOf({ name: formerName ?? '' }).name, colour = NO_COLOUR } = this.profiles.get(who) ?? {}
    return { name: name ?? (who.startsWith('0x') ? who.slice(0, 8) : who), colour }
  }

  /** Shows the player why a request has failed. */
  attempt(request: Promise<unknown>): void {
    request.catch(({ message }) => this.isClosed || this.context.say(message))
  }

  toggleCall(): void {
    const { talk, address, context } = this
    this.call?.close()
    const nameOf = (player: string): string => this.profileOf(player).name
    this.call = this.call ? undefined : new Call(talk, { ...context, address, nameOf })
    context.onChange()
  }

  async upload(file: File): Promise<void> {
    const { uploadBytes } = this.talk.offer
    if (file.size > uploadBytes)
      throw new Error(`“${file.name}” is too large. The most is ${Math.floor(uploadBytes / 1024)} KB.`)
    const show = (progress: number | undefined): void => {
      this.progress = progress
      this.context.onChange()
    }
    show(0)
    try {
      await this.talk.upload(new Uint8Array(await file.arrayBuffer()), (sent) => show(sent / file.size))
    } catch (error) {
      throw new Error(`“${file.name}” was not uploaded. ${(error as Error).message}`)
    } finally {
      show(undefined)
    }
  }

  /** Call it in each frame, and when the kernel is lost. */
  update(isOnline: boolean): void {
    const { call, reactions } = this
    const { stage, onChange } = this.context
    const now = performance.now()
    if (isOnline && now >= this.profilesAt) this.readProfiles(now)
    call?.update(isOnline)
    if (!stage.showScreen(this.scene, call?.screen) && call?.tracks.screen) {
      this.context.say('This scene has no surface for a screen.')
      void call.toggle('screen')
    }

    const speakers = call?.speakers ?? []
    const hasChanged = speakers.join() !== this.speakers.join()
    this.speakers = speakers
    for (const [player, { until }] of reactions) if (now > until) reactions.delete(player)
    const marked = [...new Set([...speakers, ...reactions.keys()])]
    stage.mark(
      new Map(marked.map((it) => [it, { isSpeaking: speakers.includes(it), reaction: reactions.get(it)?.emoji }])),
    )
    if (hasChanged) onChange()
  }

  close(): void {
    this.isClosed = true
    this.call?.close()
    for (const part of [...this.boards.values(), ...this.mirrors]) part.close()
    this.talk.leave()
    this.context.stage.showScreen(this.scene, undefined)
    this.context.stage.mark(new Map())
  }

  private readProfiles(now: number): void {
    const avatars = this.context.stub.scene(AVATARS)
    const profiles = new Map<string, Profile>()
    for (const [entity] of avatars.getEntitiesWith(components.AvatarShape)) {
      const read = readerOf(avatars, entity)
      const { id = '', name } = read(components.AvatarShape) ?? {}
      const chosen = profileOf(read(components.Presence))
      if (this.talk.members.has(id))
        profiles.set(id, { ...chosen, name: chosen.name ?? profileOf({ name: name ?? '' }).name })
    }
    this.profilesAt = now + PROFILES_MS
    if (JSON.stringify([...profiles]) === JSON.stringify([...this.profiles])) return
    this.profiles = profiles
    for (const board of this.boards.values()) board.refresh()
    this.context.onChange()
  }

  private async openBoards(): Promise<void> {
    const { scene, asked, context } = this
    const names = this.talk.offer.texts.filter((name) => !asked.has(name))
    if (names.length === 0) return
    for (const name of names) asked.add(name)
    const mirror = await context.connection.requestEntities({ scene, components: [], mode: 'write' })
    if (this.isClosed) return mirror.close()
    this.mirrors.push(mirror)
    for (const name of names) {
      const board = new Board(name, sharedText(mirror, name), this.profileOf)
      board.session.onChange(context.onChange)
      board.session.onReset((reason) => reason && context.say(`Your edit was undone: ${reason}.`))
      this.boards.set(name, board)
    }
    context.onChange()
  }
}
