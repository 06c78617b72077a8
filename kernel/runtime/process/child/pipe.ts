// The process's end of its pipes. It blocks while it waits, so nothing of a scene runs unless the kernel asked for it.
import { decodeFrame, encodeFrame, lengthAt, type PipeFrame, WORD } from '../frames.js'

declare const Deno: {
  stdin: { readSync(into: Uint8Array): number | null }
  stdout: { writeSync(bytes: Uint8Array): number }
  exit(): never
}

const BUFFER_BYTES = 256 * 1024
const incoming = new Uint8Array(BUFFER_BYTES)
const outgoing = new Uint8Array(BUFFER_BYTES)
let unsent = 0

function write(bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length; ) at += Deno.stdout.writeSync(bytes.subarray(at))
}

/** The pipe ends when the kernel does. */
function fill(bytes: Uint8Array, from: number, least: number): number {
  let held = from
  while (held < least) held += Deno.stdin.readSync(bytes.subarray(held)) ?? Deno.exit()
  return held
}

export function flush(): void {
  write(outgoing.subarray(0, unsent))
  unsent = 0
}

/** Frames are gathered until a `flush`, so that a tick takes one write. */
export function send(type: number, text: string, buffers: readonly Uint8Array[] = []): void {
  const frame = encodeFrame(type, text, buffers, (length) => {
    if (unsent + length > BUFFER_BYTES) flush()
    return length > BUFFER_BYTES ? new Uint8Array(length) : outgoing.subarray(unsent, unsent + length)
  })
  if (frame.length > BUFFER_BYTES) write(frame)
  else unsent += frame.length
}

/** The kernel sends one frame and then waits, so no read has part of the next. Its parts last until the next call. */
export function receive(): PipeFrame {
  flush()
  const held = fill(incoming, 0, WORD)
  const length = lengthAt(incoming, 0)
  const frame = length > BUFFER_BYTES ? new Uint8Array(length) : incoming.subarray(0, length)
  if (length > BUFFER_BYTES) frame.set(incoming.subarray(0, held))
  fill(frame, held, length)
  return decodeFrame(frame)
}
