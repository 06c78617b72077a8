import type { Transport, TransportEvents } from '@dcl/rpc'
import mittModule from 'mitt'

/** The typings of `mitt` describe its CommonJS build, but Node imports its module. */
export const mitt = mittModule as unknown as typeof mittModule.default

/** One end of an `@dcl/rpc` connection over anything that carries bytes in order. Emit `message` on it to receive. */
export function transportOver(send: (bytes: Uint8Array) => void, onClose: () => void = () => {}): Transport {
  const { on, emit } = mitt<TransportEvents>()
  let isConnected = true
  return {
    on,
    emit,
    get isConnected() {
      return isConnected
    },
    sendMessage(bytes) {
      // A copy, since protobufjs writes into a shared pool, all of which would otherwise cross to another thread.
      if (isConnected) send(new Uint8Array(bytes))
    },
    close() {
      if (!isConnected) return
      isConnected = false
      onClose()
      emit('close', {})
    },
  }
}

export function transportPair(): [Transport, Transport] {
  const endTo = (other: () => Transport): Transport =>
    transportOver(
      (bytes) => queueMicrotask(() => other().emit('message', bytes)),
      () => other().close(),
    )
  const ends: [Transport, Transport] = [endTo(() => ends[1]), endTo(() => ends[0])]
  return ends
}

/** An error's message, without the prefix that `@dcl/rpc` gives to errors from the other end. */
export function messageOf(error: unknown): string {
  return String((error as Error)?.message ?? error).replace(/^RemoteError: /, '')
}
