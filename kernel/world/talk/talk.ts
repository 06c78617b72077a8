import type { TalkCall } from '../../../proto/generated/scenelink/scene_communication.js'
import type { ToScene } from '../../../scenes/contract/link.js'
import { mayDo, WALLET } from '../../../scenes/contract/players.js'
import {
  type CallState,
  type IceServer,
  TALK_PERMISSIONS,
  type TalkMember,
  type TalkOffer,
  type TalkPermission,
  type TalkRequest,
  UPLOAD_PATH,
} from '../../../scenes/contract/talk.js'
import { limitMessage } from '../../limits.js'
import type { Broker } from '../../sharing/broker.js'
import type { LocalOwner } from '../../sharing/owner/local-owner.js'
import type { SceneFiles } from '../scene-files.js'
import type { Kicks } from '../visitors/kicks.js'
import type { Visitor, Visitors } from '../visitors/visitors.js'
import { Chat, lineOf } from './chat.js'
import { Member, takeRate } from './member.js'
import { Mesh } from './mesh.js'
import { parseTalkRequest, Refused } from './requests.js'
import { Uploads } from './uploads.js'

/** With more players than this, nobody is told in the chat who comes and goes. */
const MOST_ANNOUNCED = 12
/** How often distances and offers are looked at. */
const REVIEW_MS = 500
const BY_A_HOST = 'A host has removed you.'

/** What a talk needs of the present run of its scene. */
export interface TalkingScene {
  readonly roles: Parameters<typeof mayDo>[0]
  readonly visitors: Pick<Visitors, 'present'>
  readonly owner: Pick<LocalOwner, 'shares' | 'reviewGrants'>
  readonly files: SceneFiles
  /** Whether it has had the tick in which it says what it listens to. */
  readonly hasTicked: boolean
  readonly stopped: string | undefined
  warn(text: string): void
}

interface TalkContext {
  readonly broker: Pick<Broker, 'limits' | 'onRefusedWrite'>
  readonly kicks: Kicks
  readonly settings: { readonly iceServers: readonly IceServer[] }
  now(): number
}

/** The chat, call and uploads of one scene's players. It outlasts the scene's reloads. */
export class Talk {
  readonly members = new Map<string, Member>()
  private readonly muted = new Set<string>()
  private readonly chat: Chat
  private readonly mesh: Mesh
  private readonly uploads: Uploads
  private reviewAt = 0

  constructor(
    private readonly name: string,
    private scene: TalkingScene,
    private readonly context: TalkContext,
  ) {
    const { limits } = context.broker
    this.chat = new Chat(this.members, limits)
    this.mesh = new Mesh(limits, context.settings.iceServers, (member) => this.allowedOf(member))
    const onRefused = (player: string, reason: string): void => this.count(player, 'upload', reason)
    this.uploads = new Uploads({ limits, now: () => context.now(), files: () => this.scene.files, onRefused })
  }

  get hasWork(): boolean {
    return this.chat.hasWork || this.uploads.hasWork
  }

  /** Goes on with the next run of the scene. */
  follow(scene: TalkingScene): void {
    this.scene = scene
    this.chat.reset()
    this.uploads.isHeard = false
    this.reviewAt = 0
  }

  /** Carries out a player's request, or returns why not. */
  request(visitor: Visitor, json: string, data: Uint8Array): string | undefined {
    const { limits } = this.context.broker
    let kind = 'talk'
    try {
      if (json.length > limits.signalBytes) throw new Refused(`it is too large: ${limitMessage(limits, 'signalBytes')}`)
      const request = parseTalkRequest(json)
      kind = request.type
      const rate = request.type === 'signal' ? 'signalsPerSecond' : 'talkPerSecond'
      if (kind !== 'upload' && kind !== 'leave') takeRate(visitor, rate, limits, this.context.now())
      this.carryOut(request.type === 'join' ? this.admit(visitor) : this.memberOf(visitor), request, data)
      return undefined
    } catch (error) {
      if (!(error instanceof Refused)) throw error
      this.count(visitor.address, kind, error.message)
      return error.message
    }
  }

  /** The events for the scene's tick that begins. */
  begin(): ToScene[] {
    if (!this.scene.hasTicked || !this.hasWork) return []
    return [
      ...this.chat.takeQuestions().map((chat): ToScene => ({ $case: 'chat', chat })),
      ...this.uploads.takeStored().map((upload): ToScene => ({ $case: 'upload', upload })),
    ]
  }

  /** Acts on an event of the scene's library. */
  receive({ call }: TalkCall): void {
    if (call?.$case === 'hearsChat') this.chat.isHeard = call.hearsChat
    else if (call?.$case === 'hearsUploads') this.uploads.isHeard = call.hearsUploads
    else if (call?.$case === 'verdict') this.chat.decide(call.verdict.id, call.verdict.isAllowed)
    else if (call?.$case === 'say') this.sayAsScene(call.say.text, call.say.to)
    else if (call?.$case === 'mute' && WALLET.test(call.mute.player)) this.mute(call.mute.player, call.mute.isMuted)
    else if (call?.$case === 'removeUpload' && UPLOAD_PATH.test(call.removeUpload))
      this.scene.files
        .remove(call.removeUpload)
        .catch(({ message }) => this.scene.warn(`An upload was not removed. ${message}`))
  }

  /** Call it after each frame. */
  review(): void {
    if (this.members.size === 0) return
    const now = this.context.now()
    for (const member of this.members.values()) {
      if (this.scene.visitors.present.get(member.player) !== member.visitor) this.dismiss(member)
      else if (member.isBehind) this.welcome(member)
    }
    if (now < this.reviewAt) return
    this.reviewAt = now + REVIEW_MS
    for (const member of this.members.values()) {
      const offer = this.offerTo(member)
      if (JSON.stringify(offer) !== member.told.offer) member.tell({ type: 'offer', offer })
      member.told.offer = JSON.stringify(offer)
      if (member.call && !this.mayCall(member)) this.setCall(member, null)
    }
    this.mesh.update(this.members.values())
  }

  private carryOut(member: Member, request: TalkRequest, data: Uint8Array): void {
    switch (request.type) {
      case 'join':
        this.welcome(member)
        this.setCall(member, this.mayCall(member) ? request.call : null)
        break
      case 'leave':
        this.dismiss(member)
        break
      case 'say':
      case 'react': {
        const to = request.type === 'say' ? request.to : undefined
        this.demand(member, 'chat')
        if (this.scene.stopped !== undefined) throw new Refused('the scene has stopped')
        const line = lineOf(member, request.type === 'say' ? 'chat' : 'reaction', this.chat.check(request.text, to), to)
        this.chat.submit(line, !this.scene.hasTicked)
        break
      }
      case 'mute':
      case 'kick':
        this.demand(member, 'kick')
        if (!this.members.has(request.player)) throw new Refused('that player is not here')
        if (this.can(request.player, 'kick')) throw new Refused('that player is a host too')
        if (request.type === 'mute') this.mute(request.player, request.isMuted)
        else this.kick(request.player)
        break
      case 'call':
        if (request.call && !this.mayCall(member)) throw new Refused('it needs the permission "voice" or "screen"')
        this.setCall(member, request.call)
        break
      case 'signal':
        this.mesh.pass(member, request.link, request.signal)
        break
      case 'upload':
        this.demand(member, 'upload')
        this.uploads.receive(member, request, data)
    }
  }

  private can(player: string, permission: TalkPermission): boolean {
    return mayDo(this.scene.roles, player, permission)
  }

  private demand({ player }: Member, permission: TalkPermission): void {
    if (!this.can(player, permission)) throw new Refused(`it needs the permission "${permission}"`)
    if (this.muted.has(player) && permission !== 'kick') throw new Refused('the player is muted')
  }

  private mayCall({ player }: Member): boolean {
    return this.can(player, 'voice') || this.can(player, 'screen')
  }

  private allowedOf({ player, call }: Member): CallState {
    const allows = (kind: keyof CallState): boolean =>
      !!call?.[kind] && this.can(player, kind) && !this.muted.has(player)
    return { voice: allows('voice'), screen: allows('screen') }
  }

  private memberOf(visitor: Visitor): Member {
    const member = this.members.get(visitor.address)
    if (member?.visitor === visitor) return member
    throw new Refused("the player has not joined the scene's talk")
  }

  private admit(visitor: Visitor): Member {
    const former = this.members.get(visitor.address)
    if (former?.visitor === visitor) return former
    const member = new Member(this.name, visitor)
    if (former) this.uploads.abandon(former)
    else if (this.members.size < MOST_ANNOUNCED) this.chat.deliver(lineOf(member, 'joined'))
    this.announce(member)
    this.members.set(member.player, member)
    return member
  }

  private dismiss(member: Member): void {
    this.members.delete(member.player)
    this.uploads.abandon(member)
    this.mesh.drop(member)
    this.reviewAt = 0
    for (const other of this.members.values()) other.tell({ type: 'gone', player: member.player })
    if (this.members.size < MOST_ANNOUNCED) this.chat.deliver(lineOf(member, 'left'))
  }

  private welcome(member: Member): void {
    const offer = this.offerTo(member)
    const members = [...this.members.values()].map((each) => this.describe(each))
    member.tell({ type: 'welcome', offer, members, history: this.chat.history })
    member.told = { offer: JSON.stringify(offer), links: '' }
    if (!member.isBehind) this.reviewAt = 0
  }

  private offerTo({ player }: Member): TalkOffer {
    const { chatLength, uploadBytes } = this.context.broker.limits
    const can = TALK_PERMISSIONS.filter((it) => this.can(player, it) && (it !== 'upload' || this.uploads.isHeard))
    return { can, texts: this.scene.owner.shares.textsFor(player), chatLength, uploadBytes }
  }

  private describe({ player, call }: Member): TalkMember {
    return { player, isHost: this.can(player, 'kick'), isMuted: this.muted.has(player), isInCall: !!call }
  }

  private announce(member: Member): void {
    for (const other of this.members.values()) other.tell({ type: 'member', member: this.describe(member) })
  }

  private setCall(member: Member, call: CallState | null): void {
    const hasChanged = !member.call !== !call
    member.call = call ?? undefined
    if (!call) this.mesh.drop(member)
    if (hasChanged) this.announce(member)
    this.reviewAt = 0
  }

  private mute(wallet: string, isMuted: boolean): void {
    const { muted } = this
    const player = wallet.toLowerCase()
    if (muted.has(player) === isMuted) return
    if (isMuted) muted.add(player)
    else muted.delete(player)
    const [oldest = ''] = muted
    if (muted.size > this.context.broker.limits.kicks) this.mute(oldest, false)
    const member = this.members.get(player)
    if (member) this.announce(member)
    this.reviewAt = 0
  }

  private kick(player: string): void {
    this.context.kicks.add(this.name, player, BY_A_HOST)
    this.scene.owner.reviewGrants()
  }

  private sayAsScene(text: string, to: string | undefined): void {
    try {
      this.chat.deliver({ kind: 'chat', player: null, to, text: this.chat.check(text, to) })
    } catch (error) {
      this.scene.warn(`sendChat() reached nobody, because ${(error as Error).message}.`)
    }
  }

  private count(requester: string, kind: string, reason: string): void {
    this.context.broker.onRefusedWrite({
      requester,
      owner: this.name,
      entity: 0,
      component: undefined,
      reason: `${kind}: ${reason}`,
    })
  }
}
