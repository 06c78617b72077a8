import { type Entity, NetworkParent, type Transport } from '@dcl/ecs'
import { MessageWriter, PUT } from '../../crdt/framing.js'

/** The message that the SDK's engine passes to a transport's `filter`. */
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
 * An SDK transport that serializes puts itself inside `filter`, and then declines them. The engine would copy each put
 * into two buffers that grow 1 KB at a time, which takes quadratic time. The engine may call `filter` twice for a put:
 * once to see if any transport wants it, and if one does, again with `messageBuffer` set.
 */
export function createCrdtTransport(
  wants: (message: Outgoing) => boolean,
  send: (bytes: Uint8Array) => unknown,
  out = new MessageWriter(),
): Transport {
  const taken = new Set<Uint8Array | undefined>()
  return {
    filter(outgoing) {
      const message = outgoing as Outgoing
      if (!wants(message)) return false
      if (message.type !== PUT) return true
      const { entityId, componentId, timestamp, data, messageBuffer } = message
      if (messageBuffer) return !taken.has(data)
      // The engine changes the parent of an entity with `NetworkParent` as it sends, so it must frame that put itself.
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
