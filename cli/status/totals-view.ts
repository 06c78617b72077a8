import type { Totals } from '../../kernel/world/totals.js'
import type { World } from '../../kernel/world/world.js'
import { amount, bytesPerSecond } from './figures.js'
import { flow, type Line, type Span, styled } from './layout.js'
import { Rates } from './rates.js'

/** The lines of the status about players, storage and rooms. Each appears once its subject has been used. */
export class TotalsView {
  private readonly rates = new Rates<keyof Totals>()

  constructor(private readonly world: World) {}

  sample(): void {
    this.rates.sample(this.world.totals)
  }

  lines(width: number): Line[] {
    const { totals, copies, avatars } = this.world
    const trouble = (count: number, what: string): Span[] =>
      count > 0 ? [styled('yellow', `${amount(count)} ${what}`)] : []
    const players = [
      `${avatars.visitors.present.size} on the port`,
      `${bytesPerSecond(this.rates.perSecond('playerSentBytes'))} out`,
      `${bytesPerSecond(this.rates.perSecond('playerReceivedBytes'))} in`,
      ...trouble(totals.playerRefusals, 'refused'),
    ]
    const storage = [
      `${amount(this.rates.perSecond('storageCalls'))} calls/s`,
      ...trouble(totals.storageFailures, 'failed'),
    ]
    const rooms = [
      `${copies.started.size} running`,
      `${amount(this.rates.perSecond('roomMessages'))} messages/s`,
      bytesPerSecond(this.rates.perSecond('roomBytes')),
      ...trouble(totals.roomLosses, 'lost'),
    ]
    return [
      ...flow('players', totals.playerLogins > 0 ? players : [], width),
      ...flow('storage', totals.storageCalls > 0 ? storage : [], width),
      ...flow('copies', totals.roomMessages + copies.started.size > 0 ? rooms : [], width),
    ]
  }
}
