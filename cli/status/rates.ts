import { systemClock } from '../../platform/clock.js'

/** Rates are taken over this many samples, which are three seconds. */
const SAMPLES = 7

/** How fast some counters have risen over their latest samples. */
export class Rates<Name extends string> {
  private readonly samples: { counts: Record<Name, number>; at: number }[] = []

  sample(counts: Readonly<Record<Name, number>>): void {
    if (this.samples.push({ counts: { ...counts }, at: systemClock.now() }) > SAMPLES) this.samples.shift()
  }

  perSecond(name: Name): number {
    const [first, last] = [this.samples[0], this.samples.at(-1)]
    if (!first || !last || last.at <= first.at) return 0
    return ((last.counts[name] - first.counts[name]) * 1000) / (last.at - first.at)
  }
}
