import type { Labels } from '../../platform/metrics/exposition.js'

export const MAX_SERIES = 100
export const OTHER = 'other'

/** Control characters, those that reorder text, and halves of characters, which UTF-8 cannot tell apart. */
const UNFIT = /[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu

/** Something to count under these labels. */
export interface Arrival<Tally> {
  readonly labels: Labels
  readonly weight: number
  addTo(tally: Tally): void
}

/**
 * Series whose labels come from scenes. The first hundred label sets get one each, and the rest are counted as `other`.
 * None is ever evicted, since a series that moved in or out would make `other` fall, which reads as a restart.
 */
export class Family<Tally> {
  hasSpilled = false
  private readonly named = new Map<string, [Labels, Tally]>()
  private readonly spilled = new Map<string, [Labels, Tally]>()

  /** A series that spills keeps its `kept` label, which has few values. */
  constructor(
    readonly subject: string,
    private readonly create: () => Tally,
    private readonly kept?: string,
  ) {}

  /** Where places are short the heaviest get them, and ties go in the order of their labels. */
  fold(arrivals: Iterable<Arrival<Tally>>): void {
    const newcomers = new Map<string, { key: string; labels: Labels; weight: number; parts: Arrival<Tally>[] }>()
    for (const arrival of arrivals) {
      const labels = asText(arrival.labels)
      const key = keyOf(labels)
      const series = this.named.get(key)
      if (series) {
        arrival.addTo(series[1])
        continue
      }
      const newcomer = newcomers.get(key) ?? { key, labels, weight: 0, parts: [] }
      newcomer.weight += arrival.weight
      newcomer.parts.push(arrival)
      newcomers.set(key, newcomer)
    }

    const queue = [...newcomers.values()]
    if (this.named.size < MAX_SERIES) queue.sort((a, b) => b.weight - a.weight || (a.key < b.key ? -1 : 1))
    for (const { labels, parts } of queue) {
      const tally = this.named.size < MAX_SERIES ? this.tallyIn(this.named, labels) : this.spill(labels)
      for (const part of parts) part.addTo(tally)
    }
  }

  samples<Value>(read: (tally: Tally) => Value): [Labels, Value][] {
    return [...this.named.values(), ...this.spilled.values()].map(([labels, tally]) => [labels, read(tally)])
  }

  /** The labels under which these are counted, if they have been. */
  labelsOf(labels: Labels): Labels {
    return this.named.get(keyOf(asText(labels)))?.[0] ?? this.otherOf(labels)
  }

  private otherOf(labels: Labels): Labels {
    return relabel(labels, (value, name) => (name === this.kept ? value : OTHER))
  }

  private spill(labels: Labels): Tally {
    this.hasSpilled = true
    return this.tallyIn(this.spilled, this.otherOf(labels))
  }

  private tallyIn(all: Map<string, [Labels, Tally]>, labels: Labels): Tally {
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
