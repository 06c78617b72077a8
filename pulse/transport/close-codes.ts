// Over WebSocket a reason travels as a close code, in the range left to applications.
import { Reason } from '../protocol/reasons.js'

const FIRST_CLOSE_CODE = 4000
const MESSAGE_TOO_BIG = 1009

export function closeCodeOf(reason: Reason): number {
  return FIRST_CLOSE_CODE + reason
}

export function reasonOfCloseCode(code: number): Reason {
  if (code === MESSAGE_TOO_BIG) return Reason.Corrupt
  return code >= FIRST_CLOSE_CODE ? code - FIRST_CLOSE_CODE : Reason.None
}
