import { type Clock, systemClock } from '../../platform/clock.js'
import type { Random } from '../../platform/random.js'
import { ClientMessage } from '../../proto/generated/decentraland/pulse/pulse_client.js'
import { ServerMessage } from '../../proto/generated/decentraland/pulse/pulse_server.js'
import { MAX_MESSAGE_BYTES } from '../protocol/limits.js'
import { tryDecode } from '../protocol/parsing.js'
import { describeReason, Reason } from '../protocol/reasons.js'
import type { Connection, Dial } from '../transport/connection.js'
import { createIdentity, type Identity } from './identity.js'
import { type ObserverCallbacks, SubjectTracker } from './subjects.js'
import { TicketHolder, type TicketSource } from './ticket-holder.js'

export interface ClientOptions extends ObserverCallbacks {
  dial: Dial
  /** A new wallet by default. */
  identity?: Identity
  clock?: Clock
  /** The source of jitter for the delays before reconnecting. */
  random?: Random
  /** The server's id, if the server requires handshakes to be signed for it. */
  serverId?: string
  /** Called with a line to log when the connection is lost, is restored, or has ended for good. */
  onStatus?(text: string): void
}

/** A client's options with their defaults, and the subjects that it sees over all its connections. */
export interface Client extends ClientOptions {
  identity: Identity
  clock: Clock
  random: Random
  tracker: SubjectTracker
  /** Called when a connection has failed or ended, before any retry. Closing the session here prevents that retry. */
  onDisconnect?(reason: Reason, error: Error): void
}

export type Request = NonNullable<ClientMessage['message']>

/** The part of a session that differs between a player and a listener. */
export interface Role {
  handshake(authChain: Uint8Array): Request
  handshakeTimeoutMs: number
  /** Called when the handshake is accepted, to send what has changed since the handshake was built. */
  onAccepted(): void
  ticket?: TicketSource
  /** Receives the messages that the official protocol lacks. `clear` is called when the connection ends. */
  extension?: { receive(bytes: Uint8Array): void; clear(): void }
}

/** A server was reached, but it refused or ignored the handshake. */
export class HandshakeError extends Error {}

const FIRST_RETRY_MS = 250
const LAST_RETRY_MS = 10_000
const MAX_FIRST_ATTEMPTS = 8
/** A connection that lasted this long resets the reconnection back-off. */
export const STABLE_MS = 5000
const MAX_QUOTED_LENGTH = 300

export const BUSY: readonly Reason[] = [Reason.PreAuthAddressLimit, Reason.PreAuthBudget]
/** Disconnect reasons worth a retry. `InputRate` is one, since a stalled network delivers many inputs at once. */
export const TRANSIENT: readonly Reason[] = [
  ...BUSY,
  Reason.None,
  Reason.ShuttingDown,
  Reason.AuthTimeout,
  Reason.ServerFull,
  Reason.InputRate,
]

export function createClient(options: ClientOptions): Client {
  const { clock = systemClock, random = Math.random, identity = createIdentity({ clock }) } = options
  return { ...options, clock, random, identity, tracker: new SubjectTracker(clock, options) }
}

export function retryDelayMs(failures: number, random: Random): number {
  const ceiling = Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** failures)
  return (ceiling * (1 + random())) / 2
}

/** Truncates text from the server and blanks its control characters, since the text ends up in terminals. */
function printable(text: string): string {
  return text.slice(0, MAX_QUOTED_LENGTH).replace(/\p{C}/gu, ' ')
}

/** An authenticated connection to a Pulse server. Once it has been accepted, it reconnects by itself. */
export class Session {
  /** Rejects if the first connection fails. */
  readonly ready: Promise<void>
  private settle!: { resolve(): void; reject(error: Error): void }
  private readonly ticket: TicketHolder
  private connection?: Connection
  private acceptedAt?: number
  private wasAccepted = false
  private failures = 0
  private closed = false
  private cancelTimer?: () => void

  constructor(
    private readonly client: Client,
    private readonly role: Role,
  ) {
    this.ticket = new TicketHolder(role.ticket, client.identity.address)
    this.ready = new Promise((resolve, reject) => {
      this.settle = { resolve, reject }
    })
    // Callers need not await `ready`, so its rejection must not count as unhandled.
    this.ready.catch(() => {})
    this.connect()
  }

  get online(): boolean {
    return this.acceptedAt !== undefined
  }

  /** Does nothing while offline. */
  send(message: Request, reliable = true): void {
    if (this.online) this.transmit(message, reliable)
  }

  close(): void {
    this.closed = true
    this.settle.reject(new Error('The Pulse client was closed before it had connected.'))
    this.disconnect()
  }

  private transmit(message: Request, reliable: boolean): void {
    this.connection?.send(ClientMessage.encode({ message }).finish(), reliable)
    this.connection?.flush()
  }

  private connect(): void {
    const preparing = this.ticket.prepare()
    if (!preparing) this.open()
    preparing
      ?.then(() => this.closed || this.open())
      .catch((cause) =>
        this.fail(Reason.None, new Error(`No ticket: ${printable(String(cause?.message ?? cause))}`, { cause })),
      )
  }

  private open(): void {
    const { dial, identity, serverId, clock, tracker } = this.client
    let refusal: string | undefined

    this.connection = dial({
      onOpen: () => {
        const message = this.role.handshake(identity.signHandshake({ serverId, metadata: this.ticket.metadata() }))
        if (ClientMessage.encode({ message }).len > MAX_MESSAGE_BYTES) {
          const fix = 'Shorten the ticket, the realm or the emote id.'
          return this.fail(
            Reason.InvalidHandshake,
            new Error(`The handshake is past ${MAX_MESSAGE_BYTES} bytes. ${fix}`),
          )
        }
        this.transmit(message, true)
        this.cancelTimer = clock.after(this.role.handshakeTimeoutMs, () => {
          if (refusal) this.fail(Reason.AuthFailed, new HandshakeError(refusal))
          else this.fail(Reason.None, new HandshakeError('Pulse did not answer the handshake.'))
        })
      },
      onMessage: (bytes) => {
        const decoded = tryDecode(ServerMessage, bytes)
        if (!decoded?.message) return this.role.extension?.receive(bytes)
        if (decoded.message.$case !== 'handshake') return tracker.receive(decoded, this.askResync)
        const { success, error = 'no reason given' } = decoded.message.handshake
        if (success) return this.accept()
        // The server disconnects next, and the reason that it gives then decides whether to retry.
        refusal = `Pulse refused the handshake: ${printable(error)}`
      },
      onClose: (reason, detail) => {
        const why = detail === undefined ? describeReason(reason) : printable(detail)
        this.fail(reason, refusal ? new HandshakeError(refusal) : new Error(`No connection to Pulse: ${why}.`))
      },
    })
  }

  private readonly askResync = (subjectId: number, knownSeq: number): void => {
    this.send({ $case: 'resync', resync: { subjectId, knownSeq } })
  }

  private accept(): void {
    if (this.online) return
    this.cancelTimer?.()
    this.acceptedAt = this.client.clock.now()
    this.ticket.onAccepted()
    this.role.onAccepted()
    if (this.wasAccepted) this.client.onStatus?.('Connected to Pulse again.')
    this.wasAccepted = true
    this.settle.resolve()
  }

  private fail(reason: Reason, error: Error): void {
    const { clock, random } = this.client
    if (clock.now() - (this.acceptedAt ?? Number.POSITIVE_INFINITY) >= STABLE_MS) this.failures = 0
    this.failures++
    this.disconnect()
    if (!this.closed) this.client.onDisconnect?.(reason, error)
    if (this.closed) return

    const retry = this.wasAccepted
      ? TRANSIENT.includes(reason) || (reason === Reason.AuthFailed && this.ticket.onRefused())
      : BUSY.includes(reason) && this.failures < MAX_FIRST_ATTEMPTS
    if (retry) {
      this.cancelTimer = clock.after(retryDelayMs(this.failures, random), () => this.connect())
    } else {
      this.settle.reject(error)
    }
    if (this.wasAccepted) this.client.onStatus?.(`${error.message} ${retry ? 'Trying again.' : 'Giving up.'}`)
  }

  private disconnect(): void {
    this.cancelTimer?.()
    this.connection?.close(Reason.None)
    this.connection = undefined
    this.acceptedAt = undefined
    this.client.tracker.clear()
    this.role.extension?.clear()
  }
}
