import type { Totals } from '../../kernel/world/totals.js'
import type { World } from '../../kernel/world/world.js'
import { systemClock } from '../../platform/clock.js'
import { amount, bytesPerSecond } from './figures.js'
import { flow, type Line, type Span, styled } from './layout.js'

/** Rates are taken over this many samples, which are three seconds. */
const SAMPLES = 7

/** The lines of the status about players, storage and rooms. Each appears once its subject has been used. */
export class TotalsView {
  private readonly samples: (Totals & { at: number })[] = []

  constructor(private readonly world: World) {}

  sample(): void {
    if (this.samples.push({ ...this.world.totals, at: systemClock.now() }) > SAMPLES) this.samples.shift()
  }

  lines(width: number): Line[] {
    const { totals, copies, avatars } = this.world
    const trouble = (count: number, what: string): Span[] =>
      count > 0 ? [styled('yellow', `${amount(count)} ${what}`)] : []
    const players = [
      `${avatars.visitors.present.size} on the port`,
      `${bytesPerSecond(this.rate('playerSentBytes'))} out`,
      `${bytesPerSecond(this.rate('playerReceivedBytes'))} in`,
      ...trouble(totals.playerRefusals, 'refused'),
    ]
    const storage = [`${amount(this.rate('storageCalls'))} calls/s`, ...trouble(totals.storageFailures, 'failed')]
    const rooms = [
      `${copies.started.size} running`,
      `${amount(this.rate('roomMessages'))} messages/s`,
      bytesPerSecond(this.rate('roomBytes')),
      ...trouble(totals.roomLosses, 'lost'),
    ]
    return [
      ...flow('players', totals.playerLogins > 0 ? players : [], width),
      ...flow('storage', totals.storageCalls > 0 ? storage : [], width),
      ...flow('copies', totals.roomMessages + copies.started.size > 0 ? rooms : [], width),
    ]
  }

  private rate(name: keyof Totals): number {
    const [first, last] = [this.samples[0], this.samples.at(-1)]
    return first && last && last.at > first.at ? ((last[name] - first[name]) * 1000) / (last.at - first.at) : 0
  }
}
