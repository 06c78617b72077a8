import { setTimeout as sleep } from 'node:timers/promises'
import type { PulseServerOptions } from 'scenelink/pulse'
import { type Remote, startRemote } from '../remote.js'
import { type Figure, figureOf, percentile, type Section, type Suite } from '../report.js'
import { datagrams } from './datagrams.js'
import type { Load } from './load.js'
import { command, outside, type Server } from './servers.js'
import { type Crowd, INPUT_MS, ONE_SPOT_METRES } from './walk.js'

interface Case extends Crowd {
  title: string
  settings?: PulseServerOptions
}

/** One stretch of time under load. Rates are per second. */
interface Window {
  cores: number
  loadCores: number
  rssBytes: number
  deltas: number
  inputsSent: number
  inputsRead: number | undefined
  ticks: number | undefined
  updatesOfEach: number | undefined
  ticksMs: number[]
}

const CASES = {
  near: {
    title: '300 within 20 m, shedding off',
    players: 300,
    metres: ONE_SPOT_METRES,
    settings: { observerBudget: 0 },
  },
  crowd: { title: '1,000 within 20 m, with shedding', players: 1000, metres: ONE_SPOT_METRES },
  spread: { title: '4,095 over the whole map, 23 km²', players: 4095, metres: 4800 },
  'small-crowd': { title: '150 within 20 m', players: 150, metres: ONE_SPOT_METRES },
  'small-spread': { title: '600 over 1 km²', players: 600, metres: 1000 },
  town: { title: '4,095 over 4 km²', players: 4095, metres: 2000 },
} satisfies Record<string, Case>

const LOAD = new URL('load.ts', import.meta.url)
const SERVERS = new URL('servers.ts', import.meta.url)
const PLAIN = new URL('plain-server.ts', import.meta.url)
const WARM_UP_MS = 3000
const WINDOW_MS = 2000
const WINDOWS = 5
const FULL_RATE = 1000 / INPUT_MS
const ON_TIME = 0.98

async function measure(server: Server | Remote<Server>, crowd: Crowd): Promise<Window[]> {
  const load = await startRemote<Load>(LOAD, 'startLoad', await server.url(), crowd)
  try {
    await sleep(WARM_UP_MS)
    const read = () => Promise.all([server.read(), load.read()])
    const windows: Window[] = []
    for (let before = await read(); windows.length < WINDOWS; ) {
      await sleep(WINDOW_MS)
      const after = await read()
      const [[served, loaded], [servedBefore, loadedBefore]] = [after, before]
      const seconds = (loaded.now - loadedBefore.now) / 1000
      windows.push({
        cores: (served.cpuMicros - servedBefore.cpuMicros) / 1e6 / seconds,
        loadCores: (loaded.cpuMicros - loadedBefore.cpuMicros) / 1e6 / seconds,
        rssBytes: served.rssBytes,
        deltas: (loaded.deltas - loadedBefore.deltas) / seconds,
        inputsSent: (loaded.inputs - loadedBefore.inputs) / seconds,
        inputsRead: served.inputs && served.inputs / seconds,
        ticks: served.ticksMs && served.ticksMs.length / seconds,
        updatesOfEach: served.playerUpdates && served.playerUpdates / crowd.players / seconds,
        ticksMs: served.ticksMs ?? [],
      })
      before = after
    }
    await load.finish()
    return windows
  } finally {
    await load.kill()
  }
}

async function measureOwn(crowd: Crowd, module: URL, name: string, ...args: unknown[]): Promise<Window[]> {
  const server = await startRemote<Server>(module, name, ...args)
  try {
    return await measure(server, crowd)
  } finally {
    await server.kill()
  }
}

const medianOf = (windows: Window[], of: (window: Window) => number): number => percentile(windows.map(of), 0.5)
const microsPerDelta = ({ cores, deltas }: Window): number => (cores * 1e6) / deltas

/** Figures that the server does not report are left out. */
function figuresOf(windows: Window[]): Figure[] {
  const figure = (name: string, unit: string, of: (window: Window) => number | undefined): Figure =>
    figureOf(
      name,
      unit,
      windows.flatMap((window) => of(window) ?? []),
    )
  const ticksMs = windows.flatMap((window) => window.ticksMs)
  return [
    figure('CPU for each delivered delta', 'µs', microsPerDelta),
    figure('CPU', 'cores', ({ cores }) => cores),
    figure('deltas delivered', '/s', ({ deltas }) => deltas),
    figure('ticks', '/s', ({ ticks }) => ticks),
    figure('of which served each player', '/s', ({ updatesOfEach }) => updatesOfEach),
    figureOf('tick, median', 'ms', ticksMs),
    figureOf('tick, 99th percentile', 'ms', [percentile(ticksMs, 0.99)]),
    figure('resident memory', 'MB', ({ rssBytes }) => rssBytes / 1e6),
    figure('inputs sent', '/s', ({ inputsSent }) => inputsSent),
    figure('inputs read', '/s', ({ inputsRead }) => inputsRead),
    figure("the load generator's CPU", 'cores', ({ loadCores }) => loadCores),
  ].filter(({ median }) => !Number.isNaN(median))
}

async function* ours({ title, settings = {}, ...crowd }: Case): AsyncIterable<Section> {
  const windows = await measureOwn(crowd, SERVERS, 'scenelink', settings)
  const onTime = {
    name: 'ticks, of those due',
    value: medianOf(windows, ({ ticks = 0 }) => ticks) / FULL_RATE,
    atLeast: ON_TIME,
  }
  yield { title: `Pulse: ${title}`, figures: figuresOf(windows), targets: [onTime] }
  if (settings.observerBudget !== 0) return

  const baseline = await measureOwn(crowd, PLAIN, 'plain')
  const value = medianOf(baseline, microsPerDelta) / medianOf(windows, microsPerDelta)
  yield {
    title: 'The same on a plain diff and encode for each observer',
    figures: figuresOf(baseline),
    targets: [{ name: 'plain over scenelink', value, atLeast: 5 }],
  }
}

function casesOf(names: string | undefined): Case[] {
  return (names?.split(',') ?? Object.keys(CASES)).map((name) => {
    if (Object.hasOwn(CASES, name)) return CASES[name as keyof typeof CASES]
    throw new Error(`There is no case ${JSON.stringify(name)}. These exist: ${Object.keys(CASES).join(', ')}.`)
  })
}

/** The same load on a server that is running, and then on ours. */
async function besideOutside(url: string, server: Server, { title, settings = {}, ...crowd }: Case): Promise<Section> {
  const theirs = await measure(server, crowd)
  const ourServer = await command(settings.observerBudget === 0 ? ['--observer-budget', '0'] : [])
  const own = await measure(ourServer, crowd).finally(ourServer.kill)
  const named = (name: string, windows: Window[]): Figure[] =>
    figuresOf(windows).map((figure) => ({ ...figure, name: `${name}: ${figure.name}` }))
  const ratio = (of: (window: Window) => number): number => medianOf(own, of) / medianOf(theirs, of)
  return {
    title: `Pulse beside the server at ${url}: ${title}`,
    figures: [...named('that server', theirs), ...named('scenelink', own)],
    targets: [
      { name: 'CPU for a delta, scenelink over that server', value: ratio(microsPerDelta), atMost: 1 },
      { name: 'memory, scenelink over that server', value: ratio(({ rssBytes }) => rssBytes), atMost: 1 },
    ],
  }
}

export const suite: Suite = async function* ({ cases, server, pid, metrics }) {
  if ((server === undefined) !== (pid === undefined)) throw new Error('Give --server and --pid together.')
  if (server === undefined) {
    for (const each of casesOf(cases)) yield* ours(each)
    yield await datagrams()
    return
  }
  for (const each of casesOf(cases ?? 'near'))
    yield await besideOutside(server, outside(server, pid as string, metrics), each)
}
