// Prometheus text from plain numbers. Nothing is counted here, so prom-client is not even loaded before a first scrape.
import { BUCKETS_MS, type Durations } from './durations.js'

export const METRICS_TYPE = 'text/plain; version=0.0.4; charset=utf-8'

export type Labels = Readonly<Record<string, string>>
type Samples<Value> = Iterable<readonly [Labels, Value]>

/** A metric family, in prom-client's JSON form. */
export interface Metric {
  name: string
  help: string
  type: 'counter' | 'gauge' | 'histogram'
  values: { labels: Labels; value: number; metricName?: string }[]
}

function valuesOf(samples: number | Samples<number>): Metric['values'] {
  if (typeof samples === 'number') return [{ labels: {}, value: samples }]
  return Array.from(samples, ([labels, value]) => ({ labels, value }))
}

export function counter(name: string, help: string, samples: number | Samples<number>): Metric {
  return { name: `${name}_total`, help, type: 'counter', values: valuesOf(samples) }
}

export function gauge(name: string, help: string, samples: number | Samples<number>): Metric {
  return { name, help, type: 'gauge', values: valuesOf(samples) }
}

export function histogram(name: string, help: string, samples: Samples<Durations>): Metric {
  const values: Metric['values'] = []
  for (const [labels, { counts, totalMs }] of samples) {
    let count = 0
    for (const [bucket, bound] of BUCKETS_MS.entries()) {
      count += counts[bucket] ?? 0
      const le = Number.isFinite(bound) ? String(bound / 1000) : '+Inf'
      values.push({ metricName: `${name}_bucket`, labels: { ...labels, le }, value: count })
    }
    values.push({ metricName: `${name}_sum`, labels, value: totalMs / 1000 })
    values.push({ metricName: `${name}_count`, labels, value: count })
  }
  return { name, help, type: 'histogram', values }
}

function processMetrics(): Metric[] {
  const { user, system } = process.cpuUsage()
  return [
    counter('process_cpu_seconds', 'CPU time of all threads.', (user + system) / 1e6),
    gauge('process_resident_memory_bytes', 'Resident memory.', process.memoryUsage.rss()),
    gauge('process_start_time_seconds', 'When the process started, since 1970.', performance.timeOrigin / 1000),
  ]
}

/** Prometheus text for these metrics and for those of the process. */
export async function expose(metrics: readonly Metric[]): Promise<string> {
  const { AggregatorRegistry } = await import('prom-client')
  const families = [...metrics, ...processMetrics()].map((metric) => ({ ...metric, aggregator: 'sum' }))
  return AggregatorRegistry.aggregate([families]).metrics()
}

export const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)
