import type { Reason } from '../protocol/reasons.js'
import type { Connection } from '../transport/connection.js'
import type { Counters, Traffic } from './counters.js'

/** A message starts with the tag of its one field, which has the field's number above three bits of wire type. */
const WIRE_TYPE_BITS = 3

/** A peer's connection, which counts what is sent through it. */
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
    const { traffic, sentByField } = this
    if (this.isClosed) {
      traffic.sendFailures++
      return
    }
    const field = (message[0] as number) >> WIRE_TYPE_BITS
    sentByField[field] = (sentByField[field] as number) + 1
    traffic.messagesSent++
    traffic.bytesSent += message.length
    this.connection.send(message, reliable)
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
}
