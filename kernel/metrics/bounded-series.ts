import { Durations } from '../../platform/metrics/durations.js'
import { counter, histogram, type Labels, type Metric } from '../../platform/metrics/exposition.js'

export const MAX_SERIES = 100
export const OTHER = 'other'

/** Characters replaced in labels: controls, bidirectional overrides, and lone surrogates (all alike in UTF-8). */
const UNFIT = /[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu

export interface Sample<Key extends string> {
  readonly labels: Labels
  readonly weight: number
  readonly counts: Readonly<Record<Key, number>>
  readonly durationsMs?: readonly number[]
}

interface Totals<Key extends string> {
  readonly labels: Labels
  readonly counts: Partial<Record<Key, number>>
  readonly durations: Durations
}

/**
 * Metric series whose labels come from scenes. The first hundred label sets get a series each; the rest count as
 * `other`. No series is evicted, since that could make `other` fall, which Prometheus takes for a restart.
 */
export class BoundedSeries<Key extends string> {
  hasSpilled = false
  private readonly named = new Map<string, Totals<Key>>()
  private readonly spilled = new Map<string, Totals<Key>>()

  /** `kept` names a label with few values, which samples keep when their other labels become `other`. */
  constructor(
    readonly subject: string,
    private readonly keys: readonly Key[],
    private readonly kept?: string,
  ) {}

  /** Adds samples to their series. New label sets get the free series by weight, and then in label order. */
  fold(samples: Iterable<Sample<Key>>): void {
    const newcomers = new Map<string, { key: string; labels: Labels; weight: number; parts: Sample<Key>[] }>()
    for (const sample of samples) {
      const labels = asText(sample.labels)
      const key = keyOf(labels)
      const series = this.named.get(key)
      if (series) {
        this.add(sample, series)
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
      for (const part of parts) this.add(part, totals)
    }
  }

  /** The counter of one key. `unit` is how many of the counted amount make one of the metric's. */
  counter(key: Key, name: string, help: string, unit = 1): Metric {
    const values = this.all().map(({ labels, counts }) => [labels, (counts[key] ?? 0) / unit] as const)
    return counter(`scenelink_${name}`, help, values)
  }

  histogram(name: string, help: string): Metric {
    const values = this.all().map(({ labels, durations }) => [labels, durations] as const)
    return histogram(`scenelink_${name}`, help, values)
  }

  /** The labels under which these labels are exposed: their own if they have a series, or else `other`. */
  labelsOf(labels: Labels): Labels {
    return this.named.get(keyOf(asText(labels)))?.labels ?? this.otherOf(labels)
  }

  private all(): Totals<Key>[] {
    return [...this.named.values(), ...this.spilled.values()]
  }

  private add({ counts, durationsMs = [] }: Sample<Key>, totals: Totals<Key>): void {
    for (const key of this.keys) totals.counts[key] = (totals.counts[key] ?? 0) + counts[key]
    for (const ms of durationsMs) totals.durations.add(ms)
  }

  private otherOf(labels: Labels): Labels {
    return relabel(labels, (value, name) => (name === this.kept ? value : OTHER))
  }

  private spill(labels: Labels): Totals<Key> {
    this.hasSpilled = true
    return this.totalsIn(this.spilled, this.otherOf(labels))
  }

  private totalsIn(all: Map<string, Totals<Key>>, labels: Labels): Totals<Key> {
    const key = keyOf(labels)
    const totals = all.get(key) ?? { labels, counts: {}, durations: new Durations() }
    all.set(key, totals)
    return totals
  }
}

const asText = (labels: Labels): Labels => relabel(labels, (value) => value.replace(UNFIT, '\ufffd'))
const keyOf = (labels: Labels): string => Object.values(labels).join('\0')

function relabel(labels: Labels, change: (value: string, name: string) => string): Labels {
  const changed: Record<string, string> = {}
  for (const name in labels) changed[name] = change(labels[name] as string, name)
  return changed
}
