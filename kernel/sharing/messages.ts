import { MessageReader } from '../../crdt/framing.js'
import { outgrows } from '../../scenes/contract/json.js'
import type { FromScene } from '../../scenes/contract/link.js'
import type { Limits } from '../limits.js'

/** A message from a requester to its owner. */
export type Item = FromScene & { $case: 'proposal' | 'ownership' | 'message' | 'close' }

export function isItem(event: FromScene | undefined): event is Item {
  return ['proposal', 'ownership', 'message', 'close'].includes(event?.$case ?? '')
}

export function pairingIdOf(item: Item): number {
  if (item.$case === 'proposal') return item.proposal.pairingId
  if (item.$case === 'ownership') return item.ownership.pairingId
  return item.$case === 'message' ? item.message.pairingId : item.close.pairingId
}

/** About what one queued event costs in memory, beside its content. */
export const EVENT_BYTES = 64

/** What an item counts against `proposalBytes`. Each write counts as an event, since it costs the owner as much time. */
export function sizeOf(item: Item): number {
  if (item.$case === 'message') return EVENT_BYTES + item.message.json.length + item.message.channel.length
  if (item.$case !== 'proposal') return EVENT_BYTES
  let writes = 0
  for (const message = new MessageReader(item.proposal.data, () => writes++); message.next(); ) writes++
  return EVENT_BYTES * Math.max(1, writes) + item.proposal.data.length
}

/** The number under which the requester awaits a receipt for an item, or 0 if it awaits none. */
export function ticketOf(item: Item): number {
  return item.$case === 'message' ? item.message.ticket : item.$case === 'ownership' ? item.ownership.ticket : 0
}

/** Whether a channel message is JSON within the limits, so that its receiver can parse it. */
export function isValidMessage(json: string, { messageBytes, messageDepth }: Limits): boolean {
  if (Buffer.byteLength(json) > messageBytes || outgrows(json, { depth: messageDepth })) return false
  try {
    JSON.parse(json)
    return true
  } catch {
    return false
  }
}
