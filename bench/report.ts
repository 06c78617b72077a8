// What every benchmark reports, and how that is printed.

/** Repeated measurements of one thing. */
export interface Figure {
  name: string
  unit: string
  median: number
  /** The first and third quartile. */
  low: number
  high: number
}

/** A ratio between figures of one run, and the bound that it should keep. */
export interface Target {
  name: string
  value: number
  atLeast?: number
  atMost?: number
}

export interface Section {
  title: string
  figures: Figure[]
  targets?: Target[]
}

/** A group of benchmarks. It gets all the command line's options, and ignores those of other suites. */
export type Suite = (options: Record<string, string | undefined>) => AsyncIterable<Section>

export function percentile(samples: readonly number[], share: number): number {
  const sorted = samples.toSorted((a, b) => a - b)
  const place = (sorted.length - 1) * share
  const below = sorted[Math.floor(place)] ?? Number.NaN
  const above = sorted[Math.ceil(place)] ?? Number.NaN
  return below + (above - below) * (place % 1)
}

export function figureOf(name: string, unit: string, samples: readonly number[]): Figure {
  return {
    name,
    unit,
    median: percentile(samples, 0.5),
    low: percentile(samples, 0.25),
    high: percentile(samples, 0.75),
  }
}

/** The median of the ratios of samples that were taken in the same round. */
export function ratioOf(above: readonly number[], below: readonly number[]): number {
  return percentile(
    above.map((value, round) => value / (below[round] as number)),
    0.5,
  )
}

export function isMet({
  value,
  atLeast = Number.NEGATIVE_INFINITY,
  atMost = Number.POSITIVE_INFINITY,
}: Target): boolean {
  return value >= atLeast && value <= atMost
}

const { format } = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 })

export function textOf({ title, figures, targets = [] }: Section): string {
  const width = Math.max(...[...figures, ...targets].map(({ name }) => name.length))
  const row = (name: string, value: number, rest: string): string =>
    `  ${name.padEnd(width)}  ${format(value).padStart(7)} ${rest}`
  return [
    title,
    ...figures.map(({ name, unit, median, low, high }) =>
      row(name, median, low === high ? unit : `${unit}  (${format(low)} to ${format(high)})`),
    ),
    ...targets.map((target) => {
      const bound = target.atLeast === undefined ? `at most ${target.atMost}` : `at least ${target.atLeast}`
      return row(target.name, target.value, `×  target ${bound}: ${isMet(target) ? 'met' : 'MISSED'}`)
    }),
  ].join('\n')
}
