import { type Entity, NetworkParent, type Transport } from '@dcl/ecs'
import { MessageWriter, PUT } from '../../crdt/framing.js'

/** What an engine shows a transport's filter. */
export interface Outgoing {
  type: number
  entityId: Entity
  componentId?: number
  timestamp?: number
  data?: Uint8Array
  /** Present once the engine has framed the message, because some transport wants it. */
  messageBuffer?: Uint8Array
}

/**
 * A transport that frames the engine's puts itself, and tells the engine that it does not want them. The engine would
 * copy each into two buffers that grow 1 KB at a time, which takes time in the square of their number.
 *
 * The engine asks the filters twice: for each change until one wants it, and then each for all that is wanted.
 */
export function createCrdtTransport(
  wants: (message: Outgoing) => boolean,
  send: (bytes: Uint8Array) => unknown,
): Transport {
  const out = new MessageWriter()
  const taken = new Set<Uint8Array | undefined>()
  return {
    filter(outgoing) {
      const message = outgoing as Outgoing
      if (!wants(message)) return false
      if (message.type !== PUT) return true
      const { entityId, componentId, timestamp, data, messageBuffer } = message
      if (messageBuffer) return !taken.has(data)
      // For a renderer, the engine replaces such an entity's parent.
      if (NetworkParent.has(entityId)) return true
      out.write(entityId, componentId as number, timestamp as number, data)
      taken.add(data)
      return false
    },
    async send(rest) {
      taken.clear()
      await send(out.framed(rest as Uint8Array).take())
    },
  }
}
