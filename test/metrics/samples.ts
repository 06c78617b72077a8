import { request } from 'node:http'

const SAMPLE = /^(\w+)(?:\{((?:\w+="(?:[^"\\\n]|\\[\\"n])*",?)*)\})? (\S+)$/

/** Reads Prometheus text. It throws on a line that is no sample, and on a series that comes twice. */
export function samplesOf(text: string) {
  const lines = text.split('\n').filter((line) => line !== '' && !/^# (HELP|TYPE) /.test(line))
  const seen = new Set()
  const samples = lines.map((line) => {
    const [, name, pairs = '', value] = SAMPLE.exec(line) ?? []
    if (!name || seen.has(name + pairs)) throw new Error(`A bad or repeated sample: ${line}`)
    seen.add(name + pairs)
    const labels = [...pairs.matchAll(/(\w+)=("(?:[^"\\]|\\.)*")/g)].map(([, key, quoted]) => [key, JSON.parse(quoted)])
    return { name, labels: Object.fromEntries(labels), value: Number(value) }
  })
  const all = (name, labels = {}) =>
    samples.filter((it) => it.name === name && Object.entries(labels).every(([key, value]) => it.labels[key] === value))
  return {
    samples,
    all,
    /** The sum of the series that have these labels, or undefined if there is none. */
    value: (name, labels = {}) => all(name, labels).reduce((sum, { value }) => (sum ?? 0) + value, undefined),
  }
}

/** The status of a request to a local port. Unlike `fetch`, it can set Host. */
export function statusOf(port: number, path: string, headers = {}, method = 'GET'): Promise<number> {
  return new Promise((resolve, reject) => {
    request({ host: '127.0.0.1', port, path, headers, method }, (response) => resolve(response.resume().statusCode))
      .on('error', reject)
      .end()
  })
}
