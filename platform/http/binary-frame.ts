import * as ws from 'ws'

/** ws exports its framing, and its typings leave that out. */
const { Sender } = ws as unknown as { Sender: { frame(data: Uint8Array, options: object): Uint8Array[] } }
const WHOLE_BINARY = { fin: true, opcode: 2, mask: false, readOnly: true, rsv1: false }
const made = new WeakMap<Uint8Array, Buffer>()

/**
 * A message as a server's WebSocket frame, made once however many sockets it goes to. It may be written to the stream
 * under a WebSocket that does not compress, since such a one writes its own frames whole and at once.
 */
export function binaryFrameOf(message: Uint8Array): Buffer {
  const known = made.get(message)
  if (known) return known
  const frame = Buffer.concat(Sender.frame(message, WHOLE_BINARY))
  made.set(message, frame)
  return frame
}
