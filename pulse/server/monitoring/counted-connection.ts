import type { Reason } from '../../protocol/reasons.js'
import type { Batch } from '../../transport/batch.js'
import { type Connection, sendBatch } from '../../transport/connection.js'
import type { Counters, Traffic } from './counters.js'

/** A message's first byte is the protobuf tag of its one field: the field number above three bits of wire type. */
const WIRE_TYPE_BITS = 3

export class CountedConnection implements Connection {
  private isClosed = false

  constructor(
    private readonly connection: Connection,
    private readonly traffic: Traffic,
    private readonly sentByField: Counters['sentByField'],
  ) {
    traffic.peersConnected++
  }

  send(message: Uint8Array, reliable: boolean): void {
    if (this.count(message[0] as number, 1, message.length)) this.connection.send(message, reliable)
  }

  sendBatch(batch: Batch): void {
    const tag = batch.source.getUint8(batch.starts[0] as number)
    if (this.count(tag, batch.count, batch.totalBytes)) sendBatch(this.connection, batch)
  }

  flush(): void {
    this.connection.flush()
  }

  backlog(): number {
    return this.connection.backlog()
  }

  close(reason: Reason): void {
    this.isClosed = true
    this.traffic.peersDisconnected++
    this.connection.close(reason)
  }

  /** Adds messages to the counters. Returns false, and counts them as failures, if the connection is closed. */
  private count(tag: number, messages: number, bytes: number): boolean {
    const { traffic, sentByField } = this
    if (this.isClosed) {
      traffic.sendFailures += messages
      return false
    }
    const field = tag >> WIRE_TYPE_BITS
    sentByField[field] = (sentByField[field] as number) + messages
    traffic.messagesSent += messages
    traffic.bytesSent += bytes
    return true
  }
}
