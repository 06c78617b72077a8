import type { Store } from '../../../crdt/store/store.js'
import type {
  Answer,
  Refusal,
  Revocation,
  ShareMessage,
} from '../../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../../proto/generated/scenelink/scene_info.js'
import type { FromScene } from '../../../scenes/contract/link.js'
import { limitMessage } from '../../limits.js'
import type { Declaration } from '../../loading/manifest.js'
import type { Broker } from '../broker.js'
import { intersect } from '../clause.js'
import type { Owner } from '../owner.js'
import type { Event, Granted, Pairing } from '../pairing.js'
import { InboundQueue, type Item } from './inbound-queue.js'
import { schemaDifference } from './schema-diff.js'
import { type OpenShare, Shares } from './shares.js'

/** The part of `eventsPerTick` that an owner may need for answers. Further questions wait, so that no crowd stops it. */
const ANSWERS_SHARE = 1 / 4

/** One life of a scene as an owner: it turns requests and shares into grants. */
export class LocalOwner implements Owner {
  readonly shares: Shares
  readonly inbound: InboundQueue
  readonly pairings = new Set<Pairing>()
  /** Nothing is granted before the first tick, so that a snapshot holds what `main()` made. */
  private isReady = false
  /** The pairings whose grant may have to change. */
  private readonly unsettled = new Set<Pairing>()
  private readonly questions = new Map<number, { pairing: Pairing; share: OpenShare }>()
  private lastQuestionId = 0

  constructor(
    readonly broker: Broker,
    readonly info: SceneInfo,
    readonly store: Store,
    declared: readonly Declaration[],
    private readonly warn: (text: string) => void,
  ) {
    this.shares = new Shares(declared)
    this.inbound = new InboundQueue(this)
  }

  get hasWork(): boolean {
    return this.unsettled.size > 0 || this.inbound.hasWork
  }

  get queued(): number {
    return this.questions.size + this.inbound.size
  }

  attach(pairing: Pairing): void {
    pairing.owner = this
    this.pairings.add(pairing)
    this.unsettled.add(pairing)
  }

  detach(pairing: Pairing): void {
    this.pairings.delete(pairing)
    this.unsettled.delete(pairing)
    for (const [id, question] of this.questions) if (question.pairing === pairing) this.questions.delete(id)
    this.inbound.add(pairing, { $case: 'close', close: { pairingId: pairing.id } })
  }

  take(pairing: Pairing, item: Item): void {
    this.inbound.add(pairing, item)
  }

  nameOf(componentId: number): string {
    return this.shares.nameOf(componentId)
  }

  refusalAtTimeout(pairing: Pairing): Refusal {
    const { requester, request } = pairing
    const { name } = this.info
    if (this.isAsked(pairing))
      return { code: 'timeout', message: `"${name}" did not answer within ${request.timeoutMs} ms.` }
    return { code: 'denied', message: this.shares.explain(name, requester.name, request.bounds, request.schemas) }
  }

  /** Adds what the owner has to hear in the tick that begins. */
  begin(events: Event[]): void {
    this.reconcile()
    let room = this.broker.limits.eventsPerTick * ANSWERS_SHARE
    for (const pairing of this.unsettled) {
      for (const [share, decision] of pairing.decisions) {
        if (decision.state !== 'open' || decision.questionId !== undefined || room-- <= 0) continue
        const questionId = ++this.lastQuestionId
        decision.questionId = questionId
        this.questions.set(questionId, { pairing, share })
        const question = { questionId, shareId: share.id ?? 0, scene: pairing.requester.name, clause: decision.clause }
        events.push({ $case: 'question', question })
      }
    }
    this.inbound.begin(events)
  }

  /** Takes in what the owner said in the tick whose changes have just been committed. */
  commit(outgoing: readonly FromScene[], isBlocked: boolean): void {
    this.isReady = true
    for (const event of outgoing) this.receive(event)
    this.reconcile()
    // After the answers, so that a message sent from `onRequest` reaches the scene that asked.
    for (const event of outgoing) if (event.$case === 'shareMessage') this.broadcast(event.shareMessage)
    this.inbound.commit(isBlocked)
  }

  leave(): void {
    this.inbound.abandon()
    for (const pairing of this.pairings) pairing.ownerLeft()
    this.pairings.clear()
  }

  /** Whether the owner was asked, or could not be yet, and the request is waiting for that. */
  private isAsked(pairing: Pairing): boolean {
    return !this.isReady || [...pairing.decisions.values()].some(({ state }) => state === 'open')
  }

  private receive(event: FromScene): void {
    const { limits } = this.broker
    if (event.$case === 'answer') {
      this.takeAnswer(event.answer)
    } else if (event.$case === 'reclaim') {
      this.inbound.authority.release(event.reclaim.entity)
    } else if (event.$case === 'refusedWrite') {
      this.inbound.reportRefusal(event.refusedWrite)
    } else if (event.$case === 'revoke') {
      this.revoke(event.revoke)
      this.unsettleAll()
    } else if (event.$case === 'schema' && this.shares.schemas.size < limits.components) {
      if (event.schema.jsonSchema.length <= limits.valueBytes)
        this.shares.schemas.set(event.schema.componentId, event.schema)
      this.unsettleAll()
    } else if (event.$case === 'share') {
      const { componentIds = [], havingIds = [], writableIds = [], channels = [] } = event.share.offer ?? {}
      const longest = Math.max(componentIds.length, havingIds.length, writableIds.length, channels.length)
      if (this.shares.open.length >= limits.shares) this.warn(`A share was ignored: ${limitMessage(limits, 'shares')}.`)
      else if (longest > limits.components) this.warn(`A share was ignored: ${limitMessage(limits, 'components')}.`)
      else this.shares.add(event.share)
      this.unsettleAll()
    }
  }

  private unsettleAll(): void {
    for (const pairing of this.pairings) this.unsettled.add(pairing)
  }

  private revoke({ shareId, scene }: Revocation): void {
    const share = this.shares.find(shareId)
    if (!share) return
    if (scene === undefined) this.shares.open = this.shares.open.filter((other) => other !== share)
    else if (share.revoked.size < this.broker.limits.scenes) share.revoked.add(scene.normalize())
  }

  private takeAnswer({ questionId, clause: answered, denial }: Answer): void {
    const { pairing, share } = this.questions.get(questionId) ?? {}
    const decision = share && pairing?.decisions.get(share)
    this.questions.delete(questionId)
    if (!pairing || !share || decision?.state !== 'open') return
    const clause = answered && intersect(decision.clause, answered)
    const reason = answered
      ? 'its onRequest() left nothing of the request'
      : denial.slice(0, this.broker.limits.logLineLength)
    pairing.decisions.set(share, clause ? { state: 'granted', clause } : { state: 'denied', reason })
  }

  private reconcile(): void {
    if (!this.isReady) return
    for (const pairing of this.unsettled) {
      this.review(pairing)
      if (!this.isAsked(pairing)) this.unsettled.delete(pairing)
    }
  }

  /** A share that comes later widens a grant, so it makes no difference which side loaded first. */
  private review(pairing: Pairing): void {
    const { decisions, requester, request } = pairing
    for (const share of decisions.keys()) if (!this.shares.open.includes(share)) decisions.delete(share)
    for (const share of this.shares.open) {
      const clause = this.shares.match(share, requester.name, request.bounds)
      if (!clause) continue
      if (share.revoked.has(requester.name))
        decisions.set(share, { state: 'denied', reason: 'it has revoked the grant' })
      else if (!decisions.has(share))
        decisions.set(share, { state: share.id === undefined ? 'granted' : 'open', clause })
    }

    const granted = [...decisions].flatMap(([share, it]) =>
      it.state === 'granted' ? { share, clause: it.clause } : [],
    )
    const isAsked = this.isAsked(pairing)
    // A first grant waits for every answer. A standing one shrinks at once, even to nothing while an answer is due.
    if (isAsked && !pairing.delivery) return
    if (granted.length > 0 || isAsked) {
      const mismatch = this.mismatch(pairing, granted)
      if (mismatch) pairing.refuse('schema-mismatch', mismatch)
      else pairing.grant(this, granted)
      return
    }
    const [denial] = [...decisions.values()].flatMap((it) => (it.state === 'denied' ? it.reason : []))
    if (denial !== undefined) pairing.refuse('denied', `"${this.info.name}" refused the request: ${denial}`)
    else if (pairing.delivery) pairing.refuse('denied', `"${this.info.name}" has withdrawn its share.`)
  }

  private mismatch({ request }: Pairing, granted: readonly Granted[]): string | undefined {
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
    if (!this.broker.isMessage(json)) return
    for (const pairing of this.pairings) {
      const isGranted = pairing.granted.some(
        ({ share, clause }) => share.id === shareId && clause.channels.includes(channel),
      )
      if (!isGranted || (scene !== undefined && scene.normalize() !== pairing.requester.name)) continue
      pairing.enqueue({ $case: 'message', message: { pairingId: pairing.id, channel, json, ticket: 0 } })
    }
  }
}
