import type { MirrorNews, MirrorPush, MirrorRequest } from '../../../proto/generated/scenelink/player.js'
import { RequestEntitiesUpdatesResponse } from '../../../proto/generated/scenelink/scene_communication.js'
import { TokenBucket } from '../../../pulse/protocol/token-bucket.js'
import type { ToScene } from '../../../scenes/contract/link.js'
import { requesterNameOf } from '../../../scenes/contract/players.js'
import { limitMessage } from '../../limits.js'
import type { Broker } from '../../sharing/broker.js'
import { isItem, pairingIdOf } from '../../sharing/messages.js'
import { SceneConnection } from '../../sharing/scene-connection.js'
import { Dismissal } from './dismissal.js'

/** The mirrors of one scene that runs in a player's explorer. To their owners it is a requester like any other. */
export class PlayerMirrors {
  private readonly connection: SceneConnection
  private readonly requestRate: TokenBucket
  private readonly refusals: ToScene[] = []
  private lastPairingId = 0
  /** How many news have been sent, and for each pairing the number of the one that had its latest snapshot. */
  private sent = 0
  private readonly snapshots = new Map<number, number>()

  constructor(
    private readonly world: { readonly broker: Broker; now(): number },
    player: string,
  ) {
    const { broker } = world
    this.connection = new SceneConnection(broker, requesterNameOf(player), undefined)
    this.connection.deliveryBytes = broker.limits.deliveryBytes
    this.requestRate = new TokenBucket(broker.limits.playerMirrors, broker.limits.playerMirrors)
    broker.join(this.connection)
  }

  push({ seen, requests, events }: MirrorPush): void {
    const { connection } = this
    for (const request of requests) this.request(request)
    const current = events.filter(({ event: item }) => {
      if (!isItem(item)) throw new Dismissal('protocol', "A player may send only a requester's events.")
      const pairingId = pairingIdOf(item)
      if (item.$case === 'close' || seen >= (this.snapshots.get(pairingId) ?? 0)) return true
      // The item was made for an owner that has reloaded since, so its ids would land on other entities.
      connection.pairings.get(pairingId)?.sendReceipt(item, false)
      return false
    })
    void connection.pushEvents({ events: current })
    connection.commit(this.world.now(), false)
  }

  /** The news, if there is any or the caller wants it even if it is empty. A player in debt gets none for now. */
  pull(evenIfEmpty: boolean): MirrorNews | undefined {
    const { connection, snapshots } = this
    const { time } = this.world.broker
    if (time.debtOf(connection.name) > 0 && !evenIfEmpty) return undefined
    const { feeds } = time.measure(connection.name, () => connection.begin(this.world.now(), this.refusals.splice(0)))
    const events = connection.takeEvents()
    if (events.length + feeds.length === 0 && !evenIfEmpty) return undefined
    for (const { pairingId, reset } of feeds) if (reset) snapshots.set(pairingId, this.sent + 1)
    for (const pairingId of snapshots.keys()) if (!connection.pairings.has(pairingId)) snapshots.delete(pairingId)
    this.sent++
    return { events, feeds }
  }

  close(): void {
    this.world.broker.leave(this.connection)
  }

  private request({ pairingId, request }: MirrorRequest): void {
    const { connection } = this
    const { limits } = this.world.broker
    if (!request || pairingId <= this.lastPairingId)
      throw new Dismissal('protocol', 'A request for a mirror needs an id above every earlier one.')
    if (this.refusals.length >= limits.pendingRequests)
      throw new Dismissal(
        'limit',
        `Too many requests were refused in a row: ${limitMessage(limits, 'pendingRequests')}.`,
      )
    this.lastPairingId = pairingId

    const open = [...connection.pairings.values()].filter(({ isEnded }) => !isEnded).length
    const hasRoom = open < limits.playerMirrors && this.requestRate.take(this.world.now())
    const message = `A scene in an explorer has or asks for too many mirrors: ${limitMessage(limits, 'playerMirrors')}.`
    const refusal = hasRoom ? connection.request(request, pairingId).refusal : { code: 'limit', message }
    if (refusal)
      this.refusals.push({
        $case: 'response',
        response: RequestEntitiesUpdatesResponse.fromPartial({ pairingId, refusal }),
      })
  }
}
