import type { KernelOptions } from 'scenelink'
import { startRemote } from '../remote.js'
import { type Figure, figureOf, ratioOf, type Section, type Suite } from '../report.js'
import { type Plan, runTrials } from '../trials.js'
import type { Costs } from './costs.js'
import { beside, SECONDS } from './neighbours.js'
import { OFFENCES } from './offenders.js'

const IN_KERNEL = new URL('../replication/in-kernel.ts', import.meta.url)
const COSTS = new URL('costs.ts', import.meta.url)
const ROUNDS = 9
const LOAD = { entities: 1000, readers: 10 }
const KINDS = {
  process: { trusted: false, sandbox: 'process' },
  wasm: { trusted: false, sandbox: 'wasm' },
  trusted: { trusted: true },
} satisfies Record<string, KernelOptions>

async function updates(): Promise<Section> {
  const plans: Record<string, Plan> = {}
  for (const [name, options] of Object.entries(KINDS)) {
    const schedule = name === 'wasm' ? { warmUp: 10, ticksPerSample: 4 } : { warmUp: 300, ticksPerSample: 60 }
    plans[name] = [IN_KERNEL, 'scenelink', LOAD, schedule, options]
    plans[`${name} idle`] = [IN_KERNEL, 'scenelink', { ...LOAD, entities: 0 }, schedule, options]
  }
  const samples = await runTrials(plans, ROUNDS)
  const gross = (name: string): number[] => (samples[name] ?? []).map((it) => it / (LOAD.entities * LOAD.readers))
  const net = (name: string): number[] => gross(name).map((it, round) => it - (gross(`${name} idle`)[round] ?? 0))
  return {
    title: 'CPU of all processes for each delivered update: 1,000 Transforms, 10 readers',
    figures: Object.keys(KINDS).flatMap((name) => [
      figureOf(name, 'µs', net(name)),
      figureOf(`${name}, gross`, 'µs', gross(name)),
    ]),
    targets: [
      { name: 'process over trusted', value: ratioOf(net('process'), net('trusted')), atMost: 1.5 },
      { name: 'the same, gross', value: ratioOf(gross('process'), gross('trusted')), atMost: 1.5 },
    ],
  }
}

async function sceneCosts(): Promise<Section> {
  const figures: Figure[] = []
  for (const [name, options] of Object.entries(KINDS)) {
    const remote = await startRemote<Costs>(COSTS, 'costs', options)
    const { startMs, tickMicros, megabytes } = await remote.measure().finally(() => remote.kill())
    figures.push(
      figureOf(`${name}: CPU to start`, 'ms', [startMs]),
      figureOf(`${name}: CPU for a tick`, 'µs', [tickMicros]),
      figureOf(`${name}: memory`, 'MB', [megabytes]),
    )
  }
  return { title: 'An idle scene with the SDK and the library, as one of 20', figures }
}

async function neighbours(sandbox: string, names: string[]): Promise<Section> {
  const title = `A healthy scene beside each offender for ${SECONDS} s, in the sandbox ${sandbox}`
  const figures: Figure[] = []
  let least = Number.POSITIVE_INFINITY
  for (const [name, offence] of Object.entries(OFFENCES).filter(([name]) => names.includes(name))) {
    const { ticksPerSecond, longestPauseMs, received, lost } = await beside(offence, sandbox)
    if (lost > 0 || received === 0) throw new Error(`Beside "${name}", ${lost} of ${received} were lost or misplaced.`)
    figures.push(figureOf(name, `ticks a second, longest pause ${longestPauseMs} ms`, [ticksPerSecond]))
    least = Math.min(least, ticksPerSecond)
  }
  return { title, figures, targets: [{ name: 'the fewest ticks over 30', value: least / 30, atLeast: 0.833 }] }
}

/** `--cases` takes `updates`, `costs`, the names of offenders, and `process` or `wasm` to try those in one sandbox. */
export const suite: Suite = async function* ({ cases }) {
  const offenders = Object.keys(OFFENCES)
  const chosen = cases?.split(',') ?? ['updates', 'costs', ...offenders]
  const among = (all: string[]): string[] => all.filter((name) => chosen.includes(name))
  if (chosen.includes('updates')) yield await updates()
  if (chosen.includes('costs')) yield await sceneCosts()
  const [sandboxes, names] = [among(['process', 'wasm']), among(offenders)]
  if (sandboxes.length + names.length === 0) return
  for (const sandbox of sandboxes.length > 0 ? sandboxes : ['process', 'wasm'])
    yield await neighbours(sandbox, names.length > 0 ? names : offenders)
}
