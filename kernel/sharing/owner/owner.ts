import type { Store } from '../../../crdt/store/store.js'
import type {
  Answer,
  Refusal,
  Revocation,
  ShareMessage,
} from '../../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../../proto/generated/scenelink/scene_info.js'
import type { Said } from '../../../scenes/contract/link.js'
import { past } from '../../limits.js'
import type { Declaration } from '../../loading/manifest.js'
import { cut } from '../clause.js'
import type { Exchange } from '../exchange.js'
import type { Event, Granted, Pairing } from '../pairing.js'
import type { Provider } from '../provider.js'
import { Intake, type Item } from './intake.js'
import { schemaDifference } from './schema-diff.js'
import { type OpenShare, Shares } from './shares.js'

/** The part of `eventsPerTick` that an owner may need for answers. Further questions wait, so that no crowd stops it. */
const ANSWERS_SHARE = 1 / 4

/** One life of a scene as an owner: it turns requests and shares into grants. */
export class Owner implements Provider {
  readonly shares: Shares
  readonly intake: Intake
  readonly pairings = new Set<Pairing>()
  /** Nothing is granted before the first tick, so that a snapshot holds what `main()` made. */
  private isReady = false
  /** The pairings whose grant may have to change. */
  private readonly unsettled = new Set<Pairing>()
  private readonly questions = new Map<number, { pairing: Pairing; share: OpenShare }>()
  private lastQuestionId = 0

  constructor(
    readonly exchange: Exchange,
    readonly info: SceneInfo,
    readonly store: Store,
    declared: readonly Declaration[],
    private readonly warn: (text: string) => void,
  ) {
    this.shares = new Shares(declared)
    this.intake = new Intake(this)
  }

  get hasWork(): boolean {
    return this.unsettled.size > 0 || this.intake.hasWork
  }

  get queued(): number {
    return this.questions.size + this.intake.size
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
    this.intake.add(pairing, { $case: 'close', close: { pairingId: pairing.id } })
  }

  take(pairing: Pairing, item: Item): void {
    this.intake.add(pairing, item)
  }

  nameOf(componentId: number): string {
    return this.shares.nameOf(componentId)
  }

  refusalAtTimeout(pairing: Pairing): Refusal {
    const { requester, wish } = pairing
    const { name } = this.info
    if (this.isAsked(pairing))
      return { code: 'timeout', message: `"${name}" did not answer within ${wish.timeoutMs} ms.` }
    return { code: 'denied', message: this.shares.explain(name, requester.name, wish.bounds, wish.schemas) }
  }

  /** Adds what the owner has to hear in the tick that begins. */
  begin(events: Event[]): void {
    this.reconcile()
    let room = this.exchange.limits.eventsPerTick * ANSWERS_SHARE
    for (const pairing of this.unsettled) {
      for (const [share, verdict] of pairing.verdicts) {
        if (verdict.state !== 'open' || verdict.questionId !== undefined || room-- <= 0) continue
        const questionId = ++this.lastQuestionId
        verdict.questionId = questionId
        this.questions.set(questionId, { pairing, share })
        const question = { questionId, shareId: share.id ?? 0, scene: pairing.requester.name, clause: verdict.clause }
        events.push({ $case: 'question', question })
      }
    }
    this.intake.begin(events)
  }

  /** Takes in what the owner said in the tick whose changes have just been committed. */
  commit(said: readonly Said[], isBlocked: boolean): void {
    this.isReady = true
    for (const event of said) this.hear(event)
    this.reconcile()
    // After the answers, so that a message sent from `onRequest` reaches the scene that asked.
    for (const event of said) if (event.$case === 'shareMessage') this.broadcast(event.shareMessage)
    this.intake.commit(isBlocked)
  }

  leave(): void {
    this.intake.abandon()
    for (const pairing of this.pairings) pairing.ownerLeft()
    this.pairings.clear()
  }

  /** Whether the owner was asked, or could not be yet, and the request is waiting for that. */
  private isAsked(pairing: Pairing): boolean {
    return !this.isReady || [...pairing.verdicts.values()].some(({ state }) => state === 'open')
  }

  private hear(event: Said): void {
    const { limits } = this.exchange
    if (event.$case === 'answer') {
      this.takeAnswer(event.answer)
    } else if (event.$case === 'reclaim') {
      this.intake.holders.release(event.reclaim.entity)
    } else if (event.$case === 'refusedWrite') {
      this.intake.reportRefusal(event.refusedWrite)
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
      if (this.shares.open.length >= limits.shares) this.warn(`A share was ignored: ${past(limits, 'shares')}.`)
      else if (longest > limits.components) this.warn(`A share was ignored: ${past(limits, 'components')}.`)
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
    else if (share.revoked.size < this.exchange.limits.scenes) share.revoked.add(scene.normalize())
  }

  private takeAnswer({ questionId, clause: answered, denial }: Answer): void {
    const { pairing, share } = this.questions.get(questionId) ?? {}
    const verdict = share && pairing?.verdicts.get(share)
    this.questions.delete(questionId)
    if (!pairing || !share || verdict?.state !== 'open') return
    const clause = answered && cut(verdict.clause, answered)
    const reason = answered
      ? 'its onRequest() left nothing of the request'
      : denial.slice(0, this.exchange.limits.logLineLength)
    pairing.verdicts.set(share, clause ? { state: 'granted', clause } : { state: 'denied', reason })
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
    const { verdicts, requester, wish } = pairing
    for (const share of verdicts.keys()) if (!this.shares.open.includes(share)) verdicts.delete(share)
    for (const share of this.shares.open) {
      const clause = this.shares.match(share, requester.name, wish.bounds)
      if (!clause) continue
      if (share.revoked.has(requester.name))
        verdicts.set(share, { state: 'denied', reason: 'it has revoked the grant' })
      else if (!verdicts.has(share)) verdicts.set(share, { state: share.id === undefined ? 'granted' : 'open', clause })
    }

    const granted = [...verdicts].flatMap(([share, it]) => (it.state === 'granted' ? { share, clause: it.clause } : []))
    const isAsked = this.isAsked(pairing)
    // A first grant waits for every answer. A standing one shrinks at once, even to nothing while an answer is due.
    if (isAsked && !pairing.delivery) return
    if (granted.length > 0 || isAsked) {
      const mismatch = this.mismatch(pairing, granted)
      if (mismatch) pairing.refuse('schema-mismatch', mismatch)
      else pairing.grant(this, granted)
      return
    }
    const [denial] = [...verdicts.values()].flatMap((it) => (it.state === 'denied' ? it.reason : []))
    if (denial !== undefined) pairing.refuse('denied', `"${this.info.name}" refused the request: ${denial}`)
    else if (pairing.delivery) pairing.refuse('denied', `"${this.info.name}" has withdrawn its share.`)
  }

  private mismatch({ wish }: Pairing, granted: readonly Granted[]): string | undefined {
    for (const here of wish.schemas) {
      const there = this.shares.schemas.get(here.componentId)
      const isGranted = granted.some(({ clause }) => clause.componentIds.includes(here.componentId))
      const difference = there && isGranted && schemaDifference(here, there)
      if (difference)
        return `"${this.info.name}" defines ${here.name} differently: ${difference}. Use one definition in both.`
    }
    return undefined
  }

  private broadcast({ shareId, channel, json, scene }: ShareMessage): void {
    if (!this.exchange.isMessage(json)) return
    for (const pairing of this.pairings) {
      const isGranted = pairing.granted.some(
        ({ share, clause }) => share.id === shareId && clause.channels.includes(channel),
      )
      if (!isGranted || (scene !== undefined && scene.normalize() !== pairing.requester.name)) continue
      pairing.tell({ $case: 'message', message: { pairingId: pairing.id, channel, json, ticket: 0 } })
    }
  }
}
