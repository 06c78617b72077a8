// The SDK sends a renderer only core components. Copies are compared by what they sync, which needs the custom ones too.
import { APPEND } from '../../../crdt/framing.js'
import { LAST_CORE_COMPONENT } from '../../../scenes/contract/link.js'

interface Transport {
  type?: string
  filter?(message: { type: number; componentId?: number }): boolean
}

function widen(transport: Transport): void {
  const { filter, type } = transport
  if (type !== 'renderer' || typeof filter !== 'function') return
  // The library, in a scene that has it, pushes custom components too. That is harmless, except for an append.
  transport.filter = (message) =>
    filter.call(transport, message) || (message.type !== APPEND && (message.componentId ?? 0) > LAST_CORE_COMPONENT)
}

/**
 * Loads a bundle so that its engine pushes custom components too. A bundle gives no access to its engine, but the engine
 * sets `onmessage` on each transport that it is given, which a setter on the prototype of all objects notices.
 */
export function withCustomComponents(load: () => void): void {
  Object.defineProperty(Object.prototype, 'onmessage', {
    configurable: true,
    set(this: Transport, value: unknown) {
      Object.defineProperty(this, 'onmessage', { value, writable: true, enumerable: true, configurable: true })
      widen(this)
    },
  })
  try {
    load()
  } finally {
    Reflect.deleteProperty(Object.prototype, 'onmessage')
  }
}
