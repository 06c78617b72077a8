import type { Store } from '../../../crdt/store/store.js'
import type { Scope } from '../../../crdt/store/subscription.js'
import type {
  Answer,
  Refusal,
  RefusedWrite,
  Revocation,
  ShareMessage,
} from '../../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../../proto/generated/scenelink/scene_info.js'
import type { FromScene, ToScene } from '../../../scenes/contract/link.js'
import { playerBehind } from '../../../scenes/contract/players.js'
import { schemaDifference } from '../../../scenes/contract/schema-diff.js'
import { allowsWriting } from '../../../scenes/contract/texts.js'
import { limitMessage } from '../../limits.js'
import type { Declaration } from '../../loading/manifest.js'
import type { Gate } from '../../writes.js'
import type { Broker, Usage } from '../broker.js'
import { intersect } from '../clause.js'
import { type Item, isValidMessage } from '../messages.js'
import type { Owner, Pairing } from '../pairing.js'
import { LONGEST_NAME } from '../request.js'
import { Grant, type Granted } from './grant.js'
import { InboundQueue } from './inbound-queue.js'
import { type OpenShare, Shares } from './shares.js'

/** The part of `eventsPerTick` that an owner's answers to requests may use. More requests wait for a later tick. */
const ANSWERS_SHARE = 1 / 4

/** What a scene has decided about players, which holds for their mirrors too. */
export interface PlayerRules {
  can(player: string, permission: string): boolean
  /** The reason for a kick that still holds. */
  kickOf(player: string): string | undefined
  shownTo(player: string): Scope
}

/** A scene on this kernel as an owner, until it stops or reloads: it turns requests and shares into grants. */
export class LocalOwner implements Owner {
  readonly shares: Shares
  readonly inbound: InboundQueue
  private readonly grants = new Map<Pairing, Grant>()
  /** Set while the scene waits for its kept entities, which its first snapshot has to hold too. */
  isRestoring = false
  /** Nothing is granted before the first tick, so that a snapshot holds what `main()` made. */
  private isReady = false
  /** The grants that may have to change. */
  private readonly unsettled = new Set<Grant>()
  private readonly questions = new Map<number, { grant: Grant; share: OpenShare }>()
  private lastQuestionId = 0

  constructor(
    private readonly broker: Pick<Broker, 'limits' | 'time' | 'onRefusedWrite'>,
    readonly info: SceneInfo,
    readonly store: Store,
    gate: Gate,
    declared: readonly Declaration[],
    private readonly rules: PlayerRules,
    private readonly warn: (text: string) => void,
  ) {
    this.shares = new Shares(declared, rules.can)
    this.inbound = new InboundQueue(store, gate, broker, (refused) => this.reportRefusal(refused))
  }

  get hasWork(): boolean {
    return this.unsettled.size > 0 || this.inbound.hasWork
  }

  get usage(): Omit<Usage, 'pairings'> {
    const { grants, inbound, questions } = this
    return { subscriptions: grants.size, heldEntities: inbound.authority.size, queued: questions.size + inbound.size }
  }

  /** Whether the host, a player or a scene on another kernel has or wants a mirror. */
  get hasOutsideRequester(): boolean {
    for (const { requester, via } of this.grants.keys()) if (via || requester.kind !== 'scene') return true
    return false
  }

  attach(pairing: Pairing): void {
    const player = playerBehind(pairing.requester.name)
    const grant = new Grant(pairing, this.store, player ? this.rules.shownTo(player) : undefined)
    pairing.owner = this
    this.grants.set(pairing, grant)
    this.unsettled.add(grant)
  }

  detach(pairing: Pairing): void {
    const grant = this.grantOf(pairing)
    this.grants.delete(pairing)
    this.unsettled.delete(grant)
    for (const [id, question] of this.questions) if (question.grant === grant) this.questions.delete(id)
    // A requester that closes its mirror keeps its grant for the writes that are still queued.
    if (pairing.isRefused) grant.granted = []
    this.inbound.add(grant, { $case: 'close', close: { pairingId: pairing.id } })
  }

  take(pairing: Pairing, item: Item): void {
    this.inbound.add(this.grantOf(pairing), item)
  }

  isCongested({ requester }: Pairing): boolean {
    return this.inbound.isCongested(requester.name)
  }

  nameOf(componentId: number): string {
    return this.shares.nameOf(componentId)
  }

  refusalAtTimeout(pairing: Pairing): Refusal {
    const { requester, request } = pairing
    const { name } = this.info
    if (this.awaitsAnswer(this.grantOf(pairing)))
      return { code: 'timeout', message: `"${name}" did not answer within ${request.timeoutMs} ms.` }
    return { code: 'denied', message: this.shares.explain(name, requester.name, request.bounds, request.schemas) }
  }

  /** Adds the requests to answer (questions), the writes and the messages to the events of the owner's next tick. */
  begin(events: ToScene[]): void {
    this.reconcile()
    let room = this.broker.limits.eventsPerTick * ANSWERS_SHARE
    for (const grant of this.unsettled) {
      for (const [share, decision] of grant.decisions) {
        if (decision.state !== 'open' || decision.questionId !== undefined || room-- <= 0) continue
        const questionId = ++this.lastQuestionId
        decision.questionId = questionId
        this.questions.set(questionId, { grant, share })
        const scene = grant.pairing.requester.name
        const question = { questionId, shareId: share.id ?? 0, scene, clause: decision.clause }
        events.push({ $case: 'question', question })
      }
    }
    this.inbound.begin(events)
  }

  /** Acts on the events that the owner sent in the tick whose changes have just been committed. */
  commit(events: readonly FromScene[], isBlocked: boolean): void {
    this.isReady = !this.isRestoring
    for (const event of events) this.receive(event)
    this.reconcile()
    // Messages go after the answers, so that one sent from `onRequest` reaches the scene that asked.
    for (const event of events) if (event.$case === 'shareMessage') this.broadcast(event.shareMessage)
    this.inbound.commit(isBlocked)
  }

  leave(): void {
    this.inbound.abandon()
    for (const pairing of this.grants.keys()) pairing.ownerLeft()
    this.grants.clear()
    this.unsettled.clear()
  }

  private grantOf(pairing: Pairing): Grant {
    return this.grants.get(pairing) as Grant
  }

  /** Whether the request waits for the owner's answer to a question, or for the owner's first tick. */
  private awaitsAnswer({ decisions }: Grant): boolean {
    return !this.isReady || [...decisions.values()].some(({ state }) => state === 'open')
  }

  private reportRefusal({ scene, entity, componentId, reason }: RefusedWrite): void {
    const component = componentId === 0 ? undefined : this.nameOf(componentId)
    this.broker.onRefusedWrite({ requester: scene, owner: this.info.name, entity, component, reason })
  }

  private receive(event: FromScene): void {
    const { limits } = this.broker
    if (event.$case === 'answer') {
      this.takeAnswer(event.answer)
    } else if (event.$case === 'reclaim') {
      this.inbound.authority.release(event.reclaim.entity)
    } else if (event.$case === 'refusedWrite') {
      const { scene, reason } = event.refusedWrite
      const shortened = { scene: scene.slice(0, LONGEST_NAME), reason: reason.slice(0, limits.logLineLength) }
      this.reportRefusal({ ...event.refusedWrite, ...shortened })
    } else if (event.$case === 'revoke') {
      this.revoke(event.revoke)
      this.reviewGrants()
    } else if (event.$case === 'kick') {
      this.reviewGrants()
    } else if (event.$case === 'schema' && this.shares.schemas.size < limits.components) {
      if (!this.shares.addSchema(event.schema, limits.declarationBytes))
        this.warn(`A component's schema was ignored: ${limitMessage(limits, 'declarationBytes')}.`)
      this.reviewGrants()
    } else if (event.$case === 'share') {
      const { componentIds = [], havingIds = [], writableIds = [], channels = [] } = event.share.offer ?? {}
      const longest = Math.max(
        componentIds.length,
        havingIds.length,
        writableIds.length,
        channels.length,
        event.share.needs?.channels.length ?? 0,
      )
      if (this.shares.open.length >= limits.shares) this.warn(`A share was ignored: ${limitMessage(limits, 'shares')}.`)
      else if (longest > limits.components) this.warn(`A share was ignored: ${limitMessage(limits, 'components')}.`)
      else if (!this.shares.add(event.share, limits.declarationBytes))
        this.warn(`A share was ignored: ${limitMessage(limits, 'declarationBytes')}.`)
      this.reviewGrants()
    }
  }

  /** Has every grant decided anew, as after a kick. */
  reviewGrants(): void {
    if (this.unsettled.size === this.grants.size) return
    for (const grant of this.grants.values()) this.unsettled.add(grant)
  }

  private revoke({ shareId, scene }: Revocation): void {
    const share = this.shares.find(shareId)
    if (!share) return
    if (scene === undefined) this.shares.open = this.shares.open.filter((other) => other !== share)
    else if (share.revoked.size < this.broker.limits.scenes && scene.length <= LONGEST_NAME)
      share.revoked.add(scene.normalize())
  }

  private takeAnswer({ questionId, clause: answered, denial }: Answer): void {
    const { grant, share } = this.questions.get(questionId) ?? {}
    const decision = share && grant?.decisions.get(share)
    this.questions.delete(questionId)
    if (!grant || !share || decision?.state !== 'open') return
    const clause = answered && intersect(decision.clause, { ...answered, isReadOnly: !allowsWriting(answered) })
    const reason = answered
      ? 'its onRequest() left nothing of the request'
      : denial.slice(0, this.broker.limits.logLineLength)
    grant.decisions.set(share, clause ? { state: 'granted', clause } : { state: 'denied', reason })
  }

  private reconcile(): void {
    if (!this.isReady) return
    for (const grant of this.unsettled) {
      // A requester pays for its request, and the owner for changing a grant.
      const { delivery, requester } = grant.pairing
      this.broker.time.measure(delivery ? this.info.name : requester.name, () => {
        this.matchShares(grant)
        this.applyDecisions(grant)
      })
      if (!this.awaitsAnswer(grant)) this.unsettled.delete(grant)
    }
  }

  /** A share that comes later widens a grant, so it makes no difference which side loaded first. */
  private matchShares({ decisions, pairing: { requester, request } }: Grant): void {
    for (const share of decisions.keys()) if (!this.shares.open.includes(share)) decisions.delete(share)
    const player = playerBehind(requester.name)
    const kick = player ? this.rules.kickOf(player) : undefined
    for (const share of this.shares.open) {
      const clause = this.shares.match(share, requester.name, request.bounds)
      if (!clause) continue
      const state = share.id === undefined ? 'granted' : 'open'
      if (share.revoked.has(requester.name))
        decisions.set(share, { state: 'denied', reason: 'it has revoked the grant' })
      else if (kick !== undefined) decisions.set(share, { state: 'denied', reason: `the player was kicked (${kick})` })
      else if (!decisions.has(share)) decisions.set(share, { state, clause })
    }
  }

  private applyDecisions(grant: Grant): void {
    const { pairing } = grant
    const decisions = [...grant.decisions]
    const granted = decisions.flatMap(([share, it]) => (it.state === 'granted' ? { share, clause: it.clause } : []))
    const awaitsAnswer = this.awaitsAnswer(grant)
    // A first grant waits for `onRequest` of every share. A live grant shrinks at once, without waiting for those.
    if (awaitsAnswer && !pairing.delivery) return
    if (granted.length > 0 || awaitsAnswer) {
      const message = this.schemaMismatch(pairing, granted)
      if (message) pairing.refuse({ code: 'schema-mismatch', message })
      else grant.update(granted)
      return
    }
    const [denial] = decisions.flatMap(([, it]) => (it.state === 'denied' ? it.reason : []))
    const deny = (what: string): void => pairing.refuse({ code: 'denied', message: `"${this.info.name}" ${what}` })
    if (denial !== undefined) deny(`refused the request: ${denial}`)
    else if (pairing.delivery) deny('has withdrawn its share.')
  }

  private schemaMismatch({ request }: Pairing, granted: readonly Granted[]): string | undefined {
    for (const here of request.schemas) {
      const there = this.shares.schemas.get(here.componentId)
      const isGranted = granted.some(({ clause }) => clause.componentIds.includes(here.componentId))
      const difference = there && isGranted && schemaDifference(here, there)
      if (difference)
        return `"${this.info.name}" defines ${here.name} differently: ${difference}. Use one definition in both.`
    }
    return undefined
  }

  private broadcast({ shareId, channel, json, scene }: ShareMessage): void {
    if (!isValidMessage(json, this.broker.limits)) return
    for (const [pairing, grant] of this.grants) {
      const isAddressed = scene === undefined || scene.normalize() === pairing.requester.name
      if (isAddressed && grant.sharesWith(channel).includes(shareId))
        pairing.enqueue({ $case: 'message', message: { pairingId: pairing.id, channel, json, ticket: 0 } })
    }
  }
}
