// The messages on a text's channels. A Yjs update is base64, cut into pieces that each fit in a message.
import base64 from '@protobufjs/base64'

/** A piece of an update: its index, the number of pieces, and its text. An edit also has the id of its mirror. */
export type Piece = [index: number, count: number, text: string, from?: number]

/** The two ends of a selection, each an encoded `RelativePosition`. */
export type Selection = [anchor: string, head: string]

/** What the owner sends. A mirror sends `{ sync: true }`, and on the edit channel a `Piece` or `{ cursor, from }`. */
export type ToMirror =
  | { update: Piece }
  | { whole: Piece }
  /** An edit of the mirror with this id changed nothing. With `isFinal` it would never, and is to be undone. */
  | { refused: number; reason: string; isFinal: boolean }
  | { cursor: Selection | null; of: string; from: number }

/** What a piece's envelope takes of a message. */
const ENVELOPE_BYTES = 64
/** The root of a document that holds its text. */
export const ROOT = 'text'

export const toBase64 = (bytes: Uint8Array): string => base64.encode(bytes, 0, bytes.length)

/** Throws if the text is no base64. */
export function fromBase64(text: string): Uint8Array {
  const bytes = new Uint8Array(base64.length(text))
  return bytes.subarray(0, base64.decode(text, bytes, 0))
}

export function piecesOf(update: Uint8Array, messageBytes: number): Piece[] {
  const text = toBase64(update)
  const length = Math.max(1, messageBytes - ENVELOPE_BYTES)
  const count = Math.ceil(text.length / length)
  return Array.from({ length: count }, (_, index) => [index, count, text.slice(index * length, (index + 1) * length)])
}

/** Puts the pieces of one sender's updates together again. */
export class Assembly {
  private text = ''
  private next = 0

  constructor(readonly mostBytes: number) {}

  get isStarted(): boolean {
    return this.next > 0
  }

  /** Returns the update with its last piece. Throws a `RangeError` for one that is too large, and else a `TypeError`. */
  add(piece: unknown): Uint8Array | undefined {
    const [index, count, part] = Array.isArray(piece) ? piece : []
    const before = index === 0 ? '' : this.text
    const isDue = (index === 0 || index === this.next) && count > index && typeof part === 'string'
    this.text = ''
    this.next = 0
    if (!isDue) throw new TypeError('A piece is out of order.')
    if (((before.length + part.length) / 4) * 3 > this.mostBytes + 2) throw new RangeError('It is too large.')
    if (index + 1 === count) return fromBase64(before + part)
    this.text = before + part
    this.next = index + 1
    return undefined
  }
}
