import { limitMessage } from '../limits.js'
import type { Broker } from './broker.js'
import { type Item, sizeOf } from './messages.js'
import type { Pairing } from './pairing.js'

/** Gives each account `proposalBytes` of a queue, so a requester that floods loses its own writes and no other's. */
export class Quota<Sender extends { readonly pairing: Pairing }> {
  /** The bytes that each account has queued, longest waiting first. The queue removes an account when it drains it. */
  readonly used = new Map<string, number>()
  /** Each sender's latest dropped proposal (batch of writes). The queue settles it, so that the mirror undoes it. */
  readonly overflowed = new Map<Sender, number>()

  constructor(private readonly broker: Pick<Broker, 'limits' | 'onRefusedWrite'>) {}

  /** Returns whether the item may be queued, and reports one that may not. A close always fits. */
  admit(account: string, sender: Sender, item: Item): boolean {
    const { limits, onRefusedWrite } = this.broker
    const { pairing } = sender
    const bytes = (this.used.get(account) ?? 0) + sizeOf(item)
    const fits = bytes <= limits.proposalBytes || item.$case === 'close'
    if (fits) {
      this.used.set(account, bytes)
    } else if (item.$case === 'proposal') {
      this.overflowed.set(sender, item.proposal.sequence)
      const reason = limitMessage(limits, 'proposalBytes')
      const { requester, ownerName: owner } = pairing
      onRefusedWrite({ requester: requester.name, owner, entity: 0, component: undefined, reason })
    } else {
      pairing.sendReceipt(item, false)
    }
    return fits
  }
}
