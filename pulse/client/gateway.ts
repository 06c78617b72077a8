import type { Clock } from '../../platform/clock.js'
import { GatewayFeed, type GatewayTerms } from '../../proto/generated/scenelink/gateway.js'
import { gatewayPath } from '../protocol/auth-chain.js'
import { MAX_STATE_FLAGS } from '../protocol/limits.js'
import { GRID, PARCEL_METRES } from '../protocol/parcels.js'
import { tryDecode } from '../protocol/parsing.js'
import type { AvatarState } from '../protocol/state.js'
import type { Dial } from '../transport/connection.js'
import type { Identity } from './identity.js'
import { DEFAULT_REALM, joinAsPlayer } from './player.js'
import { type Client, createClient } from './session.js'

/**
 * - `connecting`: the server has yet to accept the listener.
 * - `allowed`: the server takes this gateway's word for players.
 * - `open`: it does not, and is not known to require tickets.
 * - `ticketed`: it does not, and requires tickets.
 * - `down`: the connection is lost, to a server that was `allowed` or `ticketed`.
 */
export type GatewayStatus = 'connecting' | 'allowed' | 'open' | 'ticketed' | 'down'

export interface GatewayOptions {
  dial: Dial
  /** The identity of the listener. */
  identity: Identity
  clock: Clock
  realm?: string
  serverId?: string
  onChange(): void
  /** Called when a relay has logged in, and the listener has been sent that player's entitlement. */
  onAdmitted(address: string): void
}

/** What a relay's handshake says, beside the player's state. */
export interface Vouching {
  player: string
  ticket?: string
  resumeTicket?: true
}

/** One connection that stands for one player. It does not reconnect. */
export interface RelayConnection {
  readonly ready: Promise<void>
  /** Takes any finite state, at any rate. */
  move(state: AvatarState, isTeleport: boolean): void
  /** Starts an emote that plays until the next call. An empty id ends it. */
  emote(id: string): void
  close(): void
}

/** A position stays this far inside the grid, so that rounding cannot take it off. */
const EDGE_METRES = 0.1

function clampMetres(metres: number, firstParcel: number, lastParcel: number): number {
  return Math.min(Math.max(metres, firstParcel * PARCEL_METRES), (lastParcel + 1) * PARCEL_METRES - EDGE_METRES)
}

/** The nearest state that Pulse can express. Its other fields are clamped when they are quantized. */
function expressible(state: AvatarState): AvatarState {
  const { x, y, z } = state.position
  const position = { x: clampMetres(x, GRID.minX, GRID.maxX), y, z: clampMetres(z, GRID.minZ, GRID.maxZ) }
  return { ...state, position, stateFlags: state.stateFlags & MAX_STATE_FLAGS }
}

/** Learns from a listener's connection whether the server takes its word for players, and opens their relays. */
export class Gateway {
  status: GatewayStatus = 'connecting'
  private terms: GatewayTerms | undefined

  constructor(private readonly options: GatewayOptions) {}

  receive(bytes: Uint8Array): void {
    const message = tryDecode(GatewayFeed, bytes)?.message
    if (message?.$case === 'terms') this.terms = message.terms
    else if (message?.$case === 'admitted') this.options.onAdmitted(message.admitted)
  }

  /** The server has accepted the listener, or the player that stands in for it. */
  onAccepted(): void {
    if (this.terms?.mayVouch) this.change('allowed')
    else this.change(this.terms?.ticketRequired ? 'ticketed' : 'open')
  }

  /** The listener's connection has ended. */
  clear(): void {
    this.terms = undefined
    if (this.status === 'allowed' || this.status === 'ticketed') this.change('down')
  }

  vouch(vouching: Vouching, state: AvatarState, onEnd: NonNullable<Client['onDisconnect']>): RelayConnection {
    const { dial, identity: signer, clock, realm = DEFAULT_REALM, serverId = '' } = this.options
    const identity: Identity = {
      address: vouching.player,
      signHandshake: () =>
        signer.signHandshake({ serverId: gatewayPath(serverId), metadata: JSON.stringify(vouching) }),
    }
    const client = createClient({ dial, identity, clock })
    client.onDisconnect = (reason, error) => {
      player.close()
      onEnd(reason, error)
    }
    const start = expressible(state)
    const player = joinAsPlayer(client, start.position, realm)
    player.move(start)
    return {
      ready: player.ready,
      move(next, isTeleport) {
        const motion = expressible(next)
        if (isTeleport) player.teleport(motion.position)
        player.move(motion)
      },
      emote: (id) => (id ? player.emote(id) : player.stopEmote()),
      close: player.close,
    }
  }

  private change(status: GatewayStatus): void {
    this.status = status
    this.options.onChange()
  }
}
