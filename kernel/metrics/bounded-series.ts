import type { Labels } from '../../platform/metrics/exposition.js'

export const MAX_SERIES = 100
export const OTHER = 'other'

/** Characters replaced in labels: controls, bidirectional overrides, and lone surrogates (all alike in UTF-8). */
const UNFIT = /[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu

/** One measurement, to be added to the series with these labels. */
export interface Sample<Totals> {
  readonly labels: Labels
  readonly weight: number
  addTo(totals: Totals): void
}

/**
 * Metric series whose labels come from scenes. The first hundred label sets get a series each; the rest count as
 * `other`. No series is evicted, since that could make `other` fall, which Prometheus takes for a restart.
 */
export class BoundedSeries<Totals> {
  hasSpilled = false
  private readonly named = new Map<string, [Labels, Totals]>()
  private readonly spilled = new Map<string, [Labels, Totals]>()

  /** `kept` names a label with few values, which samples keep when their other labels become `other`. */
  constructor(
    readonly subject: string,
    private readonly create: () => Totals,
    private readonly kept?: string,
  ) {}

  /** Adds samples to their series. New label sets get the free series by weight, and then in label order. */
  fold(samples: Iterable<Sample<Totals>>): void {
    const newcomers = new Map<string, { key: string; labels: Labels; weight: number; parts: Sample<Totals>[] }>()
    for (const sample of samples) {
      const labels = asText(sample.labels)
      const key = keyOf(labels)
      const series = this.named.get(key)
      if (series) {
        sample.addTo(series[1])
        continue
      }
      const newcomer = newcomers.get(key) ?? { key, labels, weight: 0, parts: [] }
      newcomer.weight += sample.weight
      newcomer.parts.push(sample)
      newcomers.set(key, newcomer)
    }

    const queue = [...newcomers.values()]
    if (this.named.size < MAX_SERIES) queue.sort((a, b) => b.weight - a.weight || (a.key < b.key ? -1 : 1))
    for (const { labels, parts } of queue) {
      const totals = this.named.size < MAX_SERIES ? this.totalsIn(this.named, labels) : this.spill(labels)
      for (const part of parts) part.addTo(totals)
    }
  }

  values<Value>(read: (totals: Totals) => Value): [Labels, Value][] {
    return [...this.named.values(), ...this.spilled.values()].map(([labels, totals]) => [labels, read(totals)])
  }

  /** The labels under which these labels are exposed: their own if they have a series, or else `other`. */
  labelsOf(labels: Labels): Labels {
    return this.named.get(keyOf(asText(labels)))?.[0] ?? this.otherOf(labels)
  }

  private otherOf(labels: Labels): Labels {
    return relabel(labels, (value, name) => (name === this.kept ? value : OTHER))
  }

  private spill(labels: Labels): Totals {
    this.hasSpilled = true
    return this.totalsIn(this.spilled, this.otherOf(labels))
  }

  private totalsIn(all: Map<string, [Labels, Totals]>, labels: Labels): Totals {
    const key = keyOf(labels)
    const series = all.get(key) ?? [labels, this.create()]
    all.set(key, series)
    return series[1]
  }
}

const asText = (labels: Labels): Labels => relabel(labels, (value) => value.replace(UNFIT, '\ufffd'))
const keyOf = (labels: Labels): string => Object.values(labels).join('\0')

function relabel(labels: Labels, change: (value: string, name: string) => string): Labels {
  const changed: Record<string, string> = {}
  for (const name in labels) changed[name] = change(labels[name] as string, name)
  return changed
}
