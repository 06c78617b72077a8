import type { Component } from '../../../crdt/mirror/types.js'
import type {
  Refusal,
  RequestEntitiesUpdatesRequest,
  RequestEntitiesUpdatesResponse,
} from '../../../proto/generated/scenelink/scene_communication.js'
import { type ErrorCode, invalid, ScenelinkError } from '../../contract/errors.js'
import { type Feed, type Frame, LAST_CORE_COMPONENT, type ToScene } from '../../contract/link.js'
import { checkAmount, checkKeys, idsOf, rangeOf, schemaOf } from '../../contract/options.js'
import type { KernelConnection, Role } from '../kernel-connection.js'
import { PairedMirror } from './mirror.js'
import { ACCESS_MODES, type Mirror, type RequestOptions } from './types.js'

const CALL = 'requestEntities()'
const OPTIONS = ['scene', 'from', 'to', 'components', 'mode', 'threshold', 'maxRate', 'timeoutMs', 'kernel']

export class Requester implements Role {
  private readonly mirrors = new Map<number, PairedMirror>()
  private readonly waiting = new Map<number, { resolve(mirror: Mirror): void; reject(error: Error): void }>()

  /** `defined` lists the scene's components. A request that names none sends all their schemas for comparison. */
  constructor(
    private readonly connection: KernelConnection,
    private readonly defined: () => Iterable<Component> = () => [],
  ) {
    connection.roles.push(this)
  }

  async request(options: RequestOptions): Promise<Mirror> {
    // A refusal arrives in a later tick, when the caller is no longer on the stack.
    const callers = new Error().stack?.replace(/^Error\n/, '') ?? ''
    const { refusal, pairingId } = await this.connection.link.requestEntitiesUpdates(this.toRequest(options))
    const traced = (error: Error): Error =>
      Object.assign(error, { stack: `${error.name}: ${error.message}\n${callers}` })
    if (refusal) throw traced(errorOf(refusal))
    this.mirrors.set(pairingId, new PairedMirror(this.connection, pairingId, options.mode ?? 'read'))
    return new Promise((resolve, reject) =>
      this.waiting.set(pairingId, { resolve, reject: (error) => reject(traced(error)) }),
    )
  }

  begin(events: readonly ToScene[], { feeds, dt, congested }: Frame): void {
    for (const [pairingId, mirror] of this.mirrors) mirror.isCongested = congested?.includes(pairingId) ?? false
    this.apply(events, feeds)
    for (const [pairingId, mirror] of this.mirrors) {
      if (mirror.status === 'closed' && !mirror.isWaiting) this.mirrors.delete(pairingId)
      mirror.runSystems(dt)
    }
  }

  /** Applies one tick's news from the kernel. Over a network, a scene's tick may have none of these, or several. */
  apply(events: readonly ToScene[], feeds: readonly Feed[]): void {
    const responses = events.flatMap((event) => (event.$case === 'response' ? event.response : []))
    for (const response of responses) if (!response.refusal) this.mirrors.get(response.pairingId)?.regrant(response)

    // Every mirror is fed before any callback runs, so that a callback finds them all at the same moment.
    const announcements = feeds.map((feed) => this.mirrors.get(feed.pairingId)?.feed(feed))
    for (const announce of announcements) announce?.()
    for (const event of events) this.receive(event)
    for (const [pairingId, mirror] of this.mirrors) {
      if (mirror.status === 'live') this.takeWaiting(pairingId)?.resolve(mirror)
      if (mirror.error) this.takeWaiting(pairingId)?.reject(mirror.error)
    }
  }

  end(): void {
    for (const mirror of this.mirrors.values()) if (!mirror.isCongested) mirror.propose()
  }

  /** Ends every mirror and request. The host program's requester needs this when the kernel closes. */
  abandon(refusal: Refusal): void {
    for (const [pairingId, mirror] of this.mirrors) {
      this.refuse({ pairingId, refusal })
      mirror.messaging.abandon()
    }
  }

  private receive(event: ToScene): void {
    if (event.$case === 'response') this.refuse(event.response)
    else if (event.$case === 'stale') this.mirrors.get(event.stale.pairingId)?.goStale()
    else if (event.$case === 'receipt') this.mirrors.get(event.receipt.pairingId)?.messaging.receive(event)
    else if (event.$case === 'ownership') this.mirrors.get(event.ownership.pairingId)?.messaging.receive(event)
    else if (event.$case === 'message') this.mirrors.get(event.message.pairingId)?.messaging.receive(event)
    else if (event.$case === 'refusedWrite')
      this.connection.link.warn(`A write to "${event.refusedWrite.scene}" was refused: ${event.refusedWrite.reason}.`)
  }

  private refuse({ pairingId, refusal }: Pick<RequestEntitiesUpdatesResponse, 'pairingId' | 'refusal'>): void {
    if (!refusal) return
    this.takeWaiting(pairingId)?.reject(errorOf(refusal))
    this.mirrors.get(pairingId)?.end(errorOf(refusal))
  }

  private takeWaiting(pairingId: number): ReturnType<Requester['waiting']['get']> {
    const promise = this.waiting.get(pairingId)
    this.waiting.delete(pairingId)
    return promise
  }

  private toRequest(options: RequestOptions): RequestEntitiesUpdatesRequest {
    checkKeys(CALL, options, OPTIONS)
    const { scene, components, mode = 'read', threshold, maxRate, timeoutMs } = options
    if (options.kernel !== undefined) throw invalid(`${CALL}: only a scene in a player's explorer can name a "kernel".`)
    if (typeof scene === 'string' ? scene === '' : !Number.isInteger(scene)) {
      throw invalid(`${CALL}: "scene" must be a scene's name or id, not ${JSON.stringify(scene)}.`)
    }
    if (!ACCESS_MODES.includes(mode))
      throw invalid(`${CALL}: "mode" must be 'read' or 'write', not ${JSON.stringify(mode)}.`)
    if (threshold !== undefined) checkKeys(`"threshold" of ${CALL}`, threshold, ['position', 'rotation'])
    checkAmount(CALL, 'threshold.position', threshold?.position)
    checkAmount(CALL, 'threshold.rotation', threshold?.rotation)
    checkAmount(CALL, 'maxRate', maxRate)
    checkAmount(CALL, 'timeoutMs', timeoutMs)

    const componentIds = idsOf(CALL, 'components', components)
    const readable = components ?? [...this.defined()]
    return {
      sceneId: typeof scene === 'number' ? scene : 0,
      sceneName: typeof scene === 'string' ? scene : '',
      ...rangeOf(CALL, options),
      componentIds,
      messagesOnly: components?.length === 0,
      mode: ACCESS_MODES.indexOf(mode),
      schemas: readable.filter(({ componentId }) => componentId > LAST_CORE_COMPONENT).map(schemaOf),
      timeoutMs: finite(timeoutMs),
      maxRate: finite(maxRate),
      positionThreshold: finite(threshold?.position),
      rotationThreshold: finite(threshold?.rotation),
    }
  }
}

/** Caps `Infinity`, since a request leaves the sandbox as JSON, which would turn it into `null`. */
function finite(amount: number | undefined): number | undefined {
  return amount === undefined ? undefined : Math.min(amount, Number.MAX_VALUE)
}

function errorOf({ code, message }: Refusal): ScenelinkError {
  return new ScenelinkError(code as ErrorCode, message)
}
