import { ToPlayer } from '../../../proto/generated/scenelink/player.js'
import { type Limits, limitMessage } from '../../limits.js'
import { Dismissal } from './dismissal.js'

/** Some explorers end a scene's WebSocket at a frame of 1 MiB. */
const PIECE_BYTES = 512 * 1024

/** The frames that carry one encoded `ToPlayer` to a script in an explorer. */
export function framesOf(message: Uint8Array): Uint8Array[] {
  if (message.length <= PIECE_BYTES) return [message]
  const frames: Uint8Array[] = []
  for (let at = 0; at < message.length; at += PIECE_BYTES) {
    const piece = message.subarray(at, at + PIECE_BYTES)
    const reply: ToPlayer['reply'] =
      at + PIECE_BYTES < message.length ? { $case: 'piece', piece } : { $case: 'lastPiece', lastPiece: piece }
    frames.push(ToPlayer.encode({ id: 0, reply }).finish())
  }
  return frames
}

/** About what a piece costs in memory beside its bytes. */
const PIECE_OVERHEAD = 128

/** Collects the pieces of one `FromPlayer`. */
export class Pieces {
  private readonly pieces: Uint8Array[] = []
  private bytes = 0

  constructor(private readonly limits: Limits) {}

  add(piece: Uint8Array): void {
    this.bytes += PIECE_OVERHEAD + piece.length
    if (this.bytes > this.limits.playerPushBytes)
      throw new Dismissal('limit', `A message is too large: ${limitMessage(this.limits, 'playerPushBytes')}.`)
    // A copy, since a view would keep the whole of the socket's buffer.
    this.pieces.push(new Uint8Array(piece))
  }

  /** The whole message, of which this is the last piece. */
  end(piece: Uint8Array): Uint8Array {
    this.add(piece)
    this.bytes = 0
    return Buffer.concat(this.pieces.splice(0))
  }
}
