// The envelopes of player.proto. They are read by hand, since the generated codecs would triple a thin scene's size.
import Pbf from 'pbf'

/** The field numbers of `FromPlayer`. */
export const REQUEST = {
  id: 1,
  hello: 2,
  login: 3,
  push: 5,
  update: 6,
  wait: 10,
  mirrorPush: 11,
  piece: 12,
  lastPiece: 13,
} as const

/** The field numbers of `ToPlayer`. */
export const REPLY = {
  id: 1,
  error: 2,
  challenge: 3,
  welcome: 4,
  pull: 5,
  push: 6,
  goodbye: 9,
  mirrorNews: 10,
  piece: 12,
  lastPiece: 13,
} as const

/** Writes the fields of one message. */
export type FieldWriter = (pbf: Pbf) => void

/** Reads one field of a message, by its number. A field that has no reader is skipped. */
export type FieldReaders = Record<number, (pbf: Pbf) => unknown>

/** One `ToPlayer`: the number of its reply's field, and that field's content. */
export interface Reply {
  field: number
  bytes: Uint8Array
}

export function encodeFields(write: FieldWriter): Uint8Array {
  const pbf = new Pbf()
  write(pbf)
  // A copy, because the desktop explorer sends a view from the start of its buffer.
  return pbf.finish().slice()
}

export function writeMessage(pbf: Pbf, field: number, write: FieldWriter): void {
  pbf.writeMessage(field, (_, inner) => write(inner), undefined)
}

export function readFields(bytes: Uint8Array, readers: FieldReaders): void {
  // Pbf reads floats from the start of the buffer, and not from the start of the view.
  new Pbf(bytes.byteOffset === 0 ? bytes : bytes.slice()).readFields(
    (field, _, pbf) => readers[field]?.(pbf),
    undefined,
  )
}

/** The reader of each type of field. */
export const FIELD = {
  uint: (pbf: Pbf): number => pbf.readVarint(),
  int: (pbf: Pbf): number => pbf.readVarint(true),
  double: (pbf: Pbf): number => pbf.readDouble(),
  bool: (pbf: Pbf): boolean => pbf.readBoolean(),
  string: (pbf: Pbf): string => pbf.readString(),
  bytes: (pbf: Pbf): Uint8Array => pbf.readBytes(),
  uints: (pbf: Pbf): number[] => pbf.readPackedVarint(),
}

/** For each member of a message: its field's number, its reader and its default. */
export type Layout<T> = { [Key in keyof T]: [field: number, read: (pbf: Pbf) => T[Key], absent: T[Key]] }

/** Reads a message whose fields occur once each. `repeated` takes the others. */
export function readMessage<T>(bytes: Uint8Array, layout: Layout<T>, repeated: FieldReaders = {}): T {
  const message = {} as T
  const readers = { ...repeated }
  for (const key in layout) {
    const [field, read, absent] = layout[key]
    message[key] = absent
    readers[field] = (pbf) => {
      message[key] = read(pbf)
    }
  }
  readFields(bytes, readers)
  return message
}

export function readReply(frame: Uint8Array): Reply {
  const reply: Reply = { field: 0, bytes: frame }
  new Pbf(frame).readFields((field, _, pbf) => {
    if (field !== REPLY.id) Object.assign(reply, { field, bytes: pbf.readBytes() })
  }, undefined)
  return reply
}
