import {
  type PullEventsResponse,
  PushEventsRequest,
  RequestEntitiesUpdatesRequest,
  RequestEntitiesUpdatesResponse,
} from '../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import type { ErrorCode } from '../../scenes/contract/errors.js'
import type { Feed, Said, SceneCommunicationService } from '../../scenes/contract/link.js'
import type { PairingEvent } from '../events.js'
import { past } from '../limits.js'
import type { Exchange } from './exchange.js'
import type { Owner } from './owner/owner.js'
import { type Event, Pairing } from './pairing.js'
import { LONGEST_NAME, wishOf } from './wish.js'

/**
 * The kernel's end of one scene's `SceneCommunicationService`. A call only reads what was set aside when the tick began,
 * or adds to what is acted on when it ends. So it makes no difference when, or on which thread, a scene makes it.
 */
export class Party implements SceneCommunicationService {
  readonly pairings = new Map<number, Pairing>()
  /** The latest news of each scene, once this one watches them. */
  private sceneNews: Map<number, SceneInfo> | undefined
  private heard: Event[] = []
  private said: Said[] = []
  private saidBytes = 0
  private requested: Pairing[] = []
  /** The latest request of this tick that was refused on the spot. */
  private refused: PairingEvent | undefined
  private lastPairingId = 0

  /** The host has no store, and so no `owner`. */
  constructor(
    readonly exchange: Exchange,
    readonly name: string,
    readonly owner: Owner | undefined,
  ) {}

  get hasWork(): boolean {
    if (this.said.length > 0 || this.requested.length > 0 || this.sceneNews?.size || this.owner?.hasWork) return true
    return [...this.pairings.values()].some(({ hasNews }) => hasNews)
  }

  async requestEntitiesUpdates(request: RequestEntitiesUpdatesRequest): Promise<RequestEntitiesUpdatesResponse> {
    const { limits } = this.exchange
    const refuse = (code: ErrorCode, reason: string): RequestEntitiesUpdatesResponse => {
      const error = { code, message: `The request was refused: ${reason}.` }
      const owner = (request.sceneName || String(request.sceneId)).slice(0, LONGEST_NAME)
      this.refused = { requester: this.name, id: 0, owner, status: 'refused', error }
      return RequestEntitiesUpdatesResponse.fromPartial({ refusal: error })
    }

    const wish = wishOf(request, limits.components)
    if (typeof wish === 'string') return refuse('invalid-request', wish)
    if (RequestEntitiesUpdatesRequest.encode(request).len > limits.valueBytes)
      return refuse('limit', past(limits, 'valueBytes'))
    const open = [...this.pairings.values()].filter(({ isEnded }) => !isEnded)
    if (open.length >= limits.subscriptions)
      return refuse('limit', `close some mirrors, since ${past(limits, 'subscriptions')}`)
    if (open.filter(({ wasLive }) => !wasLive).length >= limits.pendingRequests) {
      return refuse('limit', `await earlier ones, since ${past(limits, 'pendingRequests')}`)
    }

    const pairing = new Pairing(++this.lastPairingId, this, wish)
    this.pairings.set(pairing.id, pairing)
    this.requested.push(pairing)
    return RequestEntitiesUpdatesResponse.fromPartial({ pairingId: pairing.id, pending: true })
  }

  async pullEvents(): Promise<PullEventsResponse> {
    return { events: this.heard.splice(0).map((event) => ({ event })) }
  }

  async pushEvents(request: PushEventsRequest): Promise<object> {
    // The host is the operator's own code, and could not be stopped for passing these limits.
    if (this.owner) this.admit(request)
    for (const { event } of request.events) if (event) this.said.push(event)
    return {}
  }

  private admit(request: PushEventsRequest): void {
    const { limits } = this.exchange
    const bytes = this.saidBytes + PushEventsRequest.encode(request).len
    if (bytes > limits.pushBytes)
      throw new Error(`This tick's sharing events are too large: ${past(limits, 'pushBytes')}.`)
    if (this.said.length + request.events.length > limits.eventsPerTick) {
      throw new Error(`This tick has too many sharing events: ${past(limits, 'eventsPerTick')}.`)
    }
    this.saidBytes = bytes
  }

  noteScene(info: SceneInfo): void {
    this.sceneNews?.set(info.id, info)
  }

  /** Sets aside the events of the tick that begins, and pulls for each mirror. */
  begin(now: number): { hasEvents: boolean; feeds: Feed[] } {
    // What a scene did not pull stays for it, up to a limit.
    const events = this.heard.slice(-this.exchange.limits.eventsPerTick)
    const feeds: Feed[] = []
    for (const scene of this.sceneNews?.values() ?? []) events.push({ $case: 'scene', scene })
    this.sceneNews?.clear()
    for (const pairing of this.pairings.values()) {
      pairing.collect(now, events, feeds)
      if (pairing.isDone) this.pairings.delete(pairing.id)
    }
    this.owner?.begin(events)
    this.heard = events
    return { hasEvents: events.length > 0, feeds }
  }

  /** Acts on what the scene said in the tick whose changes have just been committed. */
  commit(now: number, isBlocked: boolean): void {
    const said = this.said.splice(0)
    this.saidBytes = 0
    if (this.refused) this.exchange.onPairing(this.refused)
    this.refused = undefined
    for (const pairing of this.requested.splice(0)) {
      pairing.deadline = now + pairing.wish.timeoutMs
      this.exchange.ownerOf(pairing.wish.scene)?.attach(pairing)
    }
    for (const event of said) {
      if (event.$case === 'watchScenes') this.sceneNews = new Map(this.exchange.loadedScenes().map((it) => [it.id, it]))
      else if (event.$case === 'close') this.pairings.get(event.close.pairingId)?.close()
      else if (event.$case === 'proposal') this.pairings.get(event.proposal.pairingId)?.forward(event)
      else if (event.$case === 'ownership') this.pairings.get(event.ownership.pairingId)?.forward(event)
      else if (event.$case === 'message') this.pairings.get(event.message.pairingId)?.forward(event)
    }
    this.owner?.commit(said, isBlocked)
  }

  /** Pairings that are waiting for an owner. Those of a tick that is still running are not made yet. */
  unattached(): Pairing[] {
    return [...this.pairings.values()].filter((it) => !it.owner && !it.isEnded && !this.requested.includes(it))
  }

  leave(): void {
    for (const pairing of this.pairings.values()) pairing.close()
    this.pairings.clear()
  }
}
