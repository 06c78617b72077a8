import { MAX_MESSAGE_BYTES } from '../protocol/limits.js'
import type { Reason } from '../protocol/reasons.js'
import type { Batch } from './batch.js'

/** One end of a connection that carries whole messages. */
export interface Connection {
  /** Queues a message. The bytes may be kept and shared, so they must not change afterwards. */
  send(message: Uint8Array, reliable: boolean): void
  /** Queues each message of a batch unreliably. Only transports with a cheaper way than `send` implement this. */
  sendBatch?(batch: Batch): void
  flush(): void
  /** The number of queued bytes that the other end has not received yet. */
  backlog(): number
  /** Ends the connection after the reliable messages that are queued. This end gets no more events. */
  close(reason: Reason): void
}

export interface Receiver {
  /** The bytes may be reused after the call: copy what must outlive it. */
  onMessage(message: Uint8Array): void
  /** The other end left, or the network failed, in which case `detail` may say how. */
  onClose(reason: Reason, detail?: string): void
}

/** A way to reach a Pulse server: its own `dial`, or one from `dialUrl`. */
export interface Dial {
  /** @internal Opens one connection. No event fires before the call returns; nothing may be sent before `onOpen`. */
  (events: Receiver & { onOpen(): void }): Connection
  /** A type brand, never set at run time. It stops a URL string from type-checking as a `Dial`. */
  readonly __dial?: true
}

/** Takes a connection that a client opened. `address` is its IP address, if it came over a network. */
export type Accept = (connection: Connection, address?: string) => Receiver

/** A message over this size ends its connection. A smaller one over `MAX_MESSAGE_BYTES` only counts as corrupt. */
export const MAX_TRANSPORT_BYTES = 2 * MAX_MESSAGE_BYTES

/** How long a closing connection waits for the other end to take its last messages. */
export const LINGER_MS = 2000

export function sendBatch(connection: Pick<Connection, 'send' | 'sendBatch'>, batch: Batch): void {
  if (connection.sendBatch) connection.sendBatch(batch)
  else for (let index = 0; index < batch.count; index++) connection.send(batch.copyAt(index), false)
}
