import type { Clock } from '../../platform/clock.js'
import type { Gateway, RelayConnection } from '../../pulse/client/gateway.js'
import { BUSY, retryDelayMs, STABLE_MS, TRANSIENT } from '../../pulse/client/session.js'
import { Reason } from '../../pulse/protocol/reasons.js'
import type { AvatarState } from '../../pulse/protocol/state.js'

/** Why a player may not come in, or stay. */
export class RelayError extends Error {
  constructor(
    message: string,
    /** Whether trying again would be of no use. */
    readonly isFinal: boolean,
  ) {
    super(message)
  }
}

export interface RelayRequest {
  address: string
  state: AvatarState
  /** The number of the player's teleports so far. */
  teleports: number
  ticket: string | undefined
  /** Whether the player has logged in with this ticket before. */
  isResuming: boolean
}

interface RelayHost {
  readonly clock: Clock
  /** Called when a relay has finished a handshake, wants a connection, or has closed. */
  onChange(relay: Relay): void
}

/** A player of the players' port as Pulse's clients see them, over any number of connections to Pulse. */
export class Relay {
  /** Resolves when the player may come in, and rejects with a `RelayError` if not. */
  readonly admitted: Promise<void>
  /** Resolves if the player is put out after that. */
  readonly dropped: Promise<RelayError>
  /** `resting` is the pause before another attempt. */
  phase: 'waiting' | 'handshaking' | 'online' | 'resting' | 'closed' = 'waiting'
  isAdmitted = false
  private answer!: { resolve(): void; reject(error: RelayError): void }
  private drop!: (error: RelayError) => void
  private connection: RelayConnection | undefined
  private hasEntitlementArrived = false
  private failures = 0
  private cancelRest: (() => void) | undefined

  constructor(
    readonly request: RelayRequest,
    private readonly host: RelayHost,
  ) {
    this.admitted = new Promise((resolve, reject) => {
      this.answer = { resolve, reject }
    })
    this.dropped = new Promise((resolve) => {
      this.drop = resolve
    })
  }

  move(state: AvatarState, teleports: number): void {
    const { request } = this
    this.connection?.move(state, teleports !== request.teleports)
    request.state = state
    request.teleports = teleports
  }

  /** An empty id ends the emote. So does a lost connection. */
  emote(id: string): void {
    this.connection?.emote(id)
  }

  connect(gateway: Gateway): void {
    const { request, host } = this
    const { address: player, state, ticket, isResuming } = request
    // A ticket works once, so later connections ask for the entitlement that Pulse still holds.
    const vouching = ticket !== undefined && isResuming ? { player, resumeTicket: true as const } : { player, ticket }
    const startedAt = host.clock.now()
    const connection = gateway.vouch(vouching, state, (reason, error) => {
      if (host.clock.now() - startedAt >= STABLE_MS) this.failures = 0
      this.onDisconnect(reason, error, 'resumeTicket' in vouching)
    })
    this.connection = connection
    this.phase = 'handshaking'
    const onAccepted = (): void => {
      request.isResuming = true
      if (this.connection !== connection) return
      if (this.hasEntitlementArrived) this.admit()
      this.enter('online')
    }
    // A failure goes to `onDisconnect`.
    connection.ready.then(onAccepted, () => {})
  }

  /** A login waits for this as well, since hooks and scenes read the entitlement when the player enters. */
  onEntitlement(): void {
    this.hasEntitlementArrived = this.connection !== undefined
    if (this.phase === 'online') this.admit()
  }

  admit(): void {
    this.isAdmitted = true
    this.answer.resolve()
  }

  refuse(error: RelayError): void {
    if (this.isAdmitted) this.drop(error)
    else this.answer.reject(error)
    this.close()
  }

  close(): void {
    this.cancelRest?.()
    this.connection?.close()
    this.connection = undefined
    this.enter('closed')
  }

  private onDisconnect(reason: Reason, error: Error, wasResuming: boolean): void {
    this.connection = undefined
    this.hasEntitlementArrived = false
    const isTransient = TRANSIENT.includes(reason)
    if (reason === Reason.AuthFailed && wasResuming) {
      // A server that has restarted holds no entitlement, but may take the ticket again.
      this.request.isResuming = false
      this.enter('waiting')
    } else if (reason === Reason.DuplicateLogin || BUSY.includes(reason) || (isTransient && this.isAdmitted)) {
      // Only this kernel's next login of the wallet is a duplicate. If that login succeeds, it closes this relay.
      this.cancelRest = this.host.clock.after(retryDelayMs(++this.failures, Math.random), () => this.enter('waiting'))
      this.enter('resting')
    } else {
      this.refuse(new RelayError(error.message, !isTransient))
    }
  }

  private enter(phase: Relay['phase']): void {
    this.phase = phase
    this.host.onChange(this)
  }
}
