import type { Vector } from '../../crdt/transform.js'
import { SceneListenerAoi } from '../../proto/generated/decentraland/pulse/pulse_client.js'
import { MAX_MESSAGE_BYTES } from '../protocol/limits.js'
import { GRID, type ParcelRect, placeOf } from '../protocol/parcels.js'
import { Reason } from '../protocol/reasons.js'
import { realmError, throwIf } from '../protocol/validity.js'
import { EntitlementReader, type TrustOptions } from './entitlements.js'
import type { Gateway } from './gateway.js'
import { DEFAULT_REALM, joinAsPlayer } from './player.js'
import { type ClientOptions, createClient, HandshakeError, Session } from './session.js'
import type { Subject } from './subjects.js'

export interface IslandOptions extends ClientOptions, TrustOptions {
  realm?: string
  /** The parcels to watch, clipped to the grid. Default: the whole grid. */
  parcels?: ParcelRect[]
  /** Where to join as an ordinary player, in world metres, if the server refuses or ignores listeners. */
  standAt?: Vector
}

export interface Island {
  /** Resolves once the server has accepted the listener, or the `standAt` player. Otherwise rejects with the reason. */
  readonly ready: Promise<void>
  /** The players in sight, by wallet. */
  readonly subjects: ReadonlyMap<string, Subject>
  /** Replaces the watched parcels. Has no effect after the fallback to a `standAt` player. */
  setParcels(rects: ParcelRect[]): void
  /** A copy of a player's entitlement, available before `onJoin`. Servers send them to `entitlementReaders` only. */
  getPlayerEntitlement(address: string): Uint8Array | undefined
  close(): void
}

/** Short, because a server that does not support listeners never answers their handshake. */
const HANDSHAKE_TIMEOUT_MS = 5000
/** The largest encoded area that leaves room in the handshake for the auth chain. */
const MAX_AREA_BYTES = MAX_MESSAGE_BYTES - 1200
/** What Decentraland's server lets one listener watch, unless it is set otherwise. */
const USUAL_PARCELS = 4096

function clip({ minX, minZ, maxX, maxZ }: ParcelRect): ParcelRect[] {
  if (![minX, minZ, maxX, maxZ].every(Number.isInteger) || minX > maxX || minZ > maxZ) {
    throw new RangeError(`${minX},${minZ} to ${maxX},${maxZ} is no rectangle of parcels. Use whole numbers, min first.`)
  }
  const clipped = {
    minX: Math.max(minX, GRID.minX),
    minZ: Math.max(minZ, GRID.minZ),
    maxX: Math.min(maxX, GRID.maxX),
    maxZ: Math.min(maxZ, GRID.maxZ),
  }
  return clipped.minX <= clipped.maxX && clipped.minZ <= clipped.maxZ ? [clipped] : []
}

function areaOfInterest(realm: string, rects: ParcelRect[]): SceneListenerAoi[] {
  const area = { realm, parcelRects: rects.flatMap(clip) }
  if (SceneListenerAoi.encode(area).len > MAX_AREA_BYTES) {
    throw new RangeError(`${rects.length} rectangles of parcels do not fit one message. Merge them into fewer.`)
  }
  return [area]
}

/** Watches the players of a realm as a scene listener, which sees without being seen. */
export function watchIsland(options: IslandOptions): Island {
  return joinAsListener(options)
}

/** `gateway` is told what the server says about relays. */
export function joinAsListener(options: IslandOptions, gateway?: Gateway): Island {
  const { realm = DEFAULT_REALM, parcels = [GRID], standAt } = options
  throwIf(realmError(realm))
  if (standAt) placeOf(standAt)
  let aoi = areaOfInterest(realm, parcels)
  let announced = aoi
  let closed = false
  let fallbackPlayer: { close(): void } | undefined

  const entitlements = new EntitlementReader(options)
  const client = createClient(options)
  client.onDisconnect = (reason, error) => {
    const rects = aoi.flatMap(({ parcelRects }) => parcelRects)
    const count = rects.reduce((sum, { minX, minZ, maxX, maxZ }) => sum + (maxX - minX + 1) * (maxZ - minZ + 1), 0)
    if (
      count <= USUAL_PARCELS ||
      fallbackPlayer ||
      (reason !== Reason.InvalidHandshake && !/parcel/i.test(error.message))
    )
      return
    const fix =
      "Raise that server's limit (SceneListener:MaxParcels, or maxListenerParcels), or share the scenes among kernels."
    error.message += ` The listener asked for ${count} parcels, and Decentraland's server allows ${USUAL_PARCELS}. ${fix}`
  }
  const session = new Session(client, {
    handshakeTimeoutMs: HANDSHAKE_TIMEOUT_MS,
    extension: {
      receive(bytes) {
        entitlements.receive(bytes)
        gateway?.receive(bytes)
      },
      clear() {
        entitlements.clear()
        gateway?.clear()
      },
    },
    handshake(authChain) {
      announced = aoi
      return { $case: 'sceneListenerHandshake', sceneListenerHandshake: { authChain, aoi } }
    },
    onAccepted() {
      entitlements.checkOpen(client.identity.address)
      if (aoi !== announced) sendArea()
      gateway?.onAccepted()
    },
  })

  function sendArea(): void {
    session.send({ $case: 'sceneListenerUpdate', sceneListenerUpdate: { aoi } })
  }

  const ready = session.ready.catch((error: Error) => {
    if (closed || !standAt || !(error instanceof HandshakeError)) throw error
    const player = joinAsPlayer(client, standAt, realm)
    fallbackPlayer = player
    client.onStatus?.(`${error.message} Joining as a player, who sees only those nearby.`)
    return player.ready.then(() => gateway?.onAccepted())
  })
  ready.catch(() => {})

  return {
    ready,
    subjects: client.tracker.subjects,
    setParcels(rects) {
      aoi = areaOfInterest(realm, rects)
      sendArea()
    },
    getPlayerEntitlement: (address) => entitlements.read(address),
    close() {
      closed = true
      session.close()
      fallbackPlayer?.close()
    },
  }
}
