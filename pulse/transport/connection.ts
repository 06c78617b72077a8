import { MAX_MESSAGE_BYTES } from '../protocol/limits.js'
import type { Reason } from '../protocol/reasons.js'
import type { Batch } from './batch.js'

/** One end of a connection that carries whole messages. */
export interface Connection {
  /** Queues a message. The bytes may be kept and shared, so they must not change afterwards. */
  send(message: Uint8Array, reliable: boolean): void
  /** Queues each as an unreliable message. A transport has this if it knows a cheaper way than `send`. */
  sendBatch?(batch: Batch): void
  /** Sends what is queued. */
  flush(): void
  /** Bytes that the other end has not taken yet. */
  backlog(): number
  /** Ends the connection after the reliable messages that are queued. This end gets no more events. */
  close(reason: Reason): void
}

export interface Receiver {
  /** The bytes are only lent: copy what must outlive the call. */
  onMessage(message: Uint8Array): void
  /** The other end left, or the network failed, in which case `detail` may say how. */
  onClose(reason: Reason, detail?: string): void
}

/** A way to reach a Pulse server: its own `dial`, or one from `dialUrl`. */
export interface Dial {
  /** @internal Opens one connection. No event fires before it returns, and nothing may be sent before `onOpen`. */
  (events: Receiver & { onOpen(): void }): Connection
  /** It has no value, and keeps an address from passing for a dial. */
  readonly __dial?: true
}

/** Takes a connection that a client opened. `address` is its IP address, if it came over a network. */
export type Accept = (connection: Connection, address?: string) => Receiver

/** A message a little too large still arrives, and counts as corrupt. One past this ends its connection. */
export const MAX_TRANSPORT_BYTES = 2 * MAX_MESSAGE_BYTES

/** How long a closing connection waits for the other end to take its last messages. */
export const LINGER_MS = 2000
