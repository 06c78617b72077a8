// What passes over the pipes of a scene's process. A frame is its length, its type, and parts that each have a length.
// Every number is 32 bits, little-endian. The first part is UTF-8 text, and the others are byte arrays.

/** From the kernel. `EVALUATE` has a file name and a source, and `DELIVER` a message. Each ends in `DONE` or `FAILED`. */
export const [EVALUATE, DELIVER] = [1, 2]
/** From the kernel, for `ASK` and `ANNOUNCE`: the reason for a refusal, or no text. */
export const VERDICT = 3
/** From the process: a message of the guest. After `ASK` the guest waits for a verdict. */
export const [TELL, ASK] = [4, 5]
/** From the process: the size of a frame that it may send only if the verdict allows it. */
export const ANNOUNCE = 6
/** From the process: the milliseconds for which the code ran, or what it threw. */
export const [DONE, FAILED] = [7, 8]
/** From the kernel: as `DELIVER`, with the text of a `Sequel` as its last part. */
export const DELIVER_WITH_SEQUEL = 9
/** From the process: the guest gets the sequel. */
export const SEQUEL = 10

/** A larger frame from a process must be announced, so that the kernel never holds one that it would refuse. */
export const UNANNOUNCED_BYTES = 1024 * 1024
export const WORD = 4

export interface PipeFrame {
  readonly type: number
  readonly text: string
  /** Views of the bytes that the frame was read from. */
  readonly parts: Uint8Array[]
}

const encoder = new TextEncoder()
const decoder = new TextDecoder('utf-8', { ignoreBOM: true })
const viewOf = ({ buffer, byteOffset, length }: Uint8Array): DataView => new DataView(buffer, byteOffset, length)

/** The length of the frame that starts at `at`, with its header. */
export const lengthAt = (bytes: Uint8Array, at: number): number => viewOf(bytes).getUint32(at, true)

/** `allocate` may return memory that is not cleared. */
export function encodeFrame(
  type: number,
  text: string,
  buffers: readonly Uint8Array[],
  allocate: (length: number) => Uint8Array,
): Uint8Array {
  const parts = [encoder.encode(text), ...buffers]
  const frame = allocate(parts.reduce((length, part) => length + WORD + part.length, 2 * WORD))
  const view = viewOf(frame)
  view.setUint32(0, frame.length, true)
  view.setUint32(WORD, type, true)
  let at = 2 * WORD
  for (const part of parts) {
    view.setUint32(at, part.length, true)
    frame.set(part, at + WORD)
    at += WORD + part.length
  }
  return frame
}

/** Throws if the parts do not fill the frame exactly, or if there are more than `mostParts`. */
export function decodeFrame(frame: Uint8Array, mostParts = frame.length): PipeFrame {
  const view = viewOf(frame)
  const parts: Uint8Array[] = []
  for (let at = 2 * WORD; at < frame.length; ) {
    const end = at + WORD + view.getUint32(at, true)
    if (end > frame.length || parts.length > mostParts) throw new RangeError('The parts do not fit their frame.')
    parts.push(frame.subarray(at + WORD, end))
    at = end
  }
  return { type: view.getUint32(WORD, true), text: decoder.decode(parts.shift()), parts }
}

/** Cuts a stream into frames. */
export class FrameReader {
  private chunks: Uint8Array[] = []
  private held = 0

  add(chunk: Uint8Array): void {
    this.chunks.push(chunk)
    this.held += chunk.length
  }

  /** The next whole frame, if it has arrived. Throws as soon as its length is known to be wrong. */
  next(mostBytes: number): Uint8Array | undefined {
    if (this.held < WORD) return undefined
    const length = lengthAt(this.joined(WORD), 0)
    if (length < 3 * WORD || length > mostBytes) throw new RangeError(`A frame cannot have ${length} bytes.`)
    if (this.held < length) return undefined
    const bytes = this.joined(length)
    if (bytes.length === length) this.chunks.shift()
    else this.chunks[0] = bytes.subarray(length)
    this.held -= length
    return bytes.subarray(0, length)
  }

  /** The first chunk, after joining it with the others if it has fewer bytes than `least`. */
  private joined(least: number): Uint8Array {
    const [first] = this.chunks
    if (first && first.length >= least) return first
    const all = new Uint8Array(this.held)
    let at = 0
    for (const chunk of this.chunks) {
      all.set(chunk, at)
      at += chunk.length
    }
    this.chunks = [all]
    return all
  }
}
