import { MessageReader } from '../../crdt/framing.js'
import { CELL_BYTES } from '../../crdt/state.js'
import {
  KernelEvent,
  type PullEventsResponse,
  PushEventsRequest,
  RequestEntitiesUpdatesRequest,
  RequestEntitiesUpdatesResponse,
} from '../../proto/generated/scenelink/scene_communication.js'
import type { SceneInfo } from '../../proto/generated/scenelink/scene_info.js'
import { type ErrorCode, tooLarge } from '../../scenes/contract/errors.js'
import type { Feed, Frame, FromScene, SceneCommunicationService, ToScene } from '../../scenes/contract/link.js'
import type { PairingEvent } from '../events.js'
import { limitMessage } from '../limits.js'
import { principalOf } from '../writes.js'
import type { Broker } from './broker.js'
import { isItem, pairingIdOf } from './messages.js'
import type { LocalOwner } from './owner/local-owner.js'
import { Pairing } from './pairing.js'
import { LONGEST_NAME, parseRequest } from './request.js'

/** The shortest message that makes a cell. */
const LEAST_MESSAGE_BYTES = 20

/** Whether an update would take more than `limit` bytes in a mirror. */
function outweighs(bytes: Uint8Array, limit: number): boolean {
  let weight = bytes.length
  if (weight + (weight / LEAST_MESSAGE_BYTES) * CELL_BYTES <= limit) return false
  for (const message = new MessageReader(bytes, () => {}); weight <= limit && message.next(); )
    weight += CELL_BYTES - LEAST_MESSAGE_BYTES
  return weight > limit
}

/**
 * The kernel's end of one scene's `SceneCommunicationService`. A call only reads events that were set aside when the
 * tick began, or queues events for when it ends. So the timing and thread of a call never change the outcome.
 */
export class SceneConnection implements SceneCommunicationService {
  readonly pairings = new Map<number, Pairing>()
  /** By id, the scenes that have loaded or unloaded since the last tick. Absent until `watchScenes` is called. */
  private sceneNews: Map<number, SceneInfo> | undefined
  /** The most that one update may give a mirror. Only a scene in a sandbox has a limit. */
  mirrorBytes = Number.POSITIVE_INFINITY
  /** Once its mirrors have been given this much in a tick, the rest wait. A requester that copies nothing has no limit. */
  deliveryBytes = Number.POSITIVE_INFINITY
  /** Why this requester may have no mirrors at all. */
  denial: string | undefined
  /** The id of the first pairing that had to wait in the latest tick, or 0. */
  private nextInTurn = 0
  private incoming: ToScene[] = []
  /** The sizes of the first events of `incoming`: those that have been carried over from an earlier tick. */
  private carried: number[] = []
  /** What the scene has sent in the running tick. */
  readonly outgoing: FromScene[] = []
  private outgoingBytes = 0
  private requested: Pairing[] = []
  /** The latest request of this tick that was refused without reaching an owner. It is reported at the commit. */
  private refused: PairingEvent | undefined
  private lastPairingId = 0

  /** The host and a player have no store, and so no `owner`. */
  constructor(
    readonly broker: Broker,
    readonly name: string,
    readonly owner: LocalOwner | undefined,
  ) {}

  get hasWork(): boolean {
    if (this.outgoing.length > 0 || this.requested.length > 0 || this.sceneNews?.size || this.owner?.hasWork)
      return true
    return [...this.pairings.values()].some(({ hasNews }) => hasNews)
  }

  async requestEntitiesUpdates(message: RequestEntitiesUpdatesRequest): Promise<RequestEntitiesUpdatesResponse> {
    return this.request(message, this.lastPairingId + 1)
  }

  /** Opens a pairing under an id that is above all earlier ones. */
  request(message: RequestEntitiesUpdatesRequest, pairingId: number): RequestEntitiesUpdatesResponse {
    const { limits } = this.broker
    const refuse = (code: ErrorCode, reason: string): RequestEntitiesUpdatesResponse => {
      const error = { code, message: `The request was refused: ${reason}.` }
      const owner = (message.sceneName || String(message.sceneId)).slice(0, LONGEST_NAME)
      this.refused = { requester: this.name, id: 0, owner, status: 'refused', error }
      return RequestEntitiesUpdatesResponse.fromPartial({ refusal: error })
    }

    if (this.denial) return refuse('denied', this.denial)
    const request = parseRequest(message, limits.components)
    if (typeof request === 'string') return refuse('invalid-request', request)
    if (RequestEntitiesUpdatesRequest.encode(message).len > limits.valueBytes)
      return refuse('limit', limitMessage(limits, 'valueBytes'))
    const open = [...this.pairings.values()].filter(({ isEnded }) => !isEnded)
    if (open.length >= limits.subscriptions)
      return refuse('limit', `close some mirrors, since ${limitMessage(limits, 'subscriptions')}`)
    if (open.filter(({ wasLive }) => !wasLive).length >= limits.pendingRequests) {
      return refuse('limit', `await earlier ones, since ${limitMessage(limits, 'pendingRequests')}`)
    }

    this.lastPairingId = pairingId
    const pairing = new Pairing(pairingId, principalOf(this.name), this.broker, request)
    this.pairings.set(pairing.id, pairing)
    this.requested.push(pairing)
    return RequestEntitiesUpdatesResponse.fromPartial({ pairingId: pairing.id, pending: true })
  }

  async pullEvents(): Promise<PullEventsResponse> {
    return { events: this.takeEvents() }
  }

  takeEvents(): KernelEvent[] {
    this.carried = []
    return this.incoming.splice(0).map((event) => ({ event }))
  }

  async pushEvents(message: PushEventsRequest): Promise<object> {
    // The host is the operator's own code, and a player's events are bounded by the size and rate of their frames.
    if (this.owner) this.admit(message)
    for (const { event } of message.events) if (event) this.outgoing.push(event)
    return {}
  }

  private admit(message: PushEventsRequest): void {
    const { limits } = this.broker
    const bytes = this.outgoingBytes + PushEventsRequest.encode(message).len
    if (bytes > limits.pushBytes)
      throw new Error(`This tick's sharing events are too large: ${limitMessage(limits, 'pushBytes')}.`)
    if (this.outgoing.length + message.events.length > limits.eventsPerTick) {
      throw new Error(`This tick has too many sharing events: ${limitMessage(limits, 'eventsPerTick')}.`)
    }
    this.outgoingBytes = bytes
  }

  noteScene(info: SceneInfo): void {
    this.sceneNews?.set(info.id, info)
  }

  /** Sets aside the events of the tick that begins, starting with `others`, and pulls for each mirror. */
  begin(now: number, others: readonly ToScene[] = []): Omit<Frame, 'dt'> {
    const events = this.carryOver().concat(others)
    const feeds: Feed[] = []
    const congested: number[] = []
    for (const scene of this.sceneNews?.values() ?? []) events.push({ $case: 'scene', scene })
    this.sceneNews?.clear()
    let room = this.deliveryBytes
    for (const pairing of this.takeTurns()) {
      if (room > 0) room -= pairing.collect(now, events, feeds)
      else this.nextInTurn ||= pairing.id
      const feed = feeds.at(-1)
      if (feed?.pairingId === pairing.id && outweighs(feed.bytes, this.mirrorBytes)) {
        feeds.pop()
        pairing.refuse({ code: 'limit', message: tooLarge(pairing.ownerName, this.mirrorBytes).message })
      }
      if (pairing.owner?.isCongested?.(pairing)) congested.push(pairing.id)
      if (pairing.isDone) this.pairings.delete(pairing.id)
    }
    this.owner?.begin(events)
    this.incoming = events
    return { hasEvents: events.length > 0, feeds, ...(congested.length > 0 && { congested }) }
  }

  /** The latest of the events that the scene has not pulled, as far as `eventsPerTick` and `callBytes` allow. */
  private carryOver(): ToScene[] {
    const { incoming, carried } = this
    const { eventsPerTick, callBytes } = this.broker.limits
    for (const event of incoming.slice(carried.length)) carried.push(KernelEvent.encode({ event }).len)
    let first = Math.max(0, incoming.length - eventsPerTick)
    let bytes = carried.slice(first).reduce((sum, size) => sum + size, 0)
    while (bytes > callBytes) bytes -= carried[first++] as number
    this.carried = carried.slice(first)
    return incoming.slice(first)
  }

  /** The pairings, starting with those that had to wait in the latest tick. */
  private takeTurns(): Iterable<Pairing> {
    const { nextInTurn, pairings } = this
    if (nextInTurn === 0) return pairings.values()
    this.nextInTurn = 0
    const all = [...pairings.values()]
    return [...all.filter(({ id }) => id >= nextInTurn), ...all.filter(({ id }) => id < nextInTurn)]
  }

  /** Acts on what the scene sent in the tick whose changes have just been committed. */
  commit(now: number, isBlocked: boolean): void {
    const outgoing = this.outgoing.splice(0)
    this.outgoingBytes = 0
    if (this.refused) this.broker.onPairing(this.refused)
    this.refused = undefined
    for (const pairing of this.requested.splice(0)) {
      pairing.deadline = now + pairing.request.timeoutMs
      this.broker.ownerOf(pairing.request.scene)?.attach(pairing)
    }
    for (const event of outgoing) {
      if (event.$case === 'watchScenes') this.sceneNews = new Map(this.broker.loadedScenes().map((it) => [it.id, it]))
      else if (event.$case === 'close') this.pairings.get(event.close.pairingId)?.close()
      else if (isItem(event)) this.pairings.get(pairingIdOf(event))?.forward(event)
    }
    this.owner?.commit(outgoing, isBlocked)
  }

  /** The pairings that wait for an owner, except those of the running tick, which attach when it commits. */
  unattached(): Pairing[] {
    return [...this.pairings.values()].filter((it) => !it.owner && !it.isEnded && !this.requested.includes(it))
  }

  leave(): void {
    for (const pairing of this.pairings.values()) pairing.close()
    this.pairings.clear()
  }
}
