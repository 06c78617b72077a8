import { setTimeout as sleep } from 'node:timers/promises'
import type { Load } from '../pulse/load.js'
import { type Remote, startRemote } from '../remote.js'
import { type Figure, figureOf, percentile, type Section, type Suite } from '../report.js'
import { type Host, type Readers, SCENES } from './host.js'
import type { Renderer } from './renderer.js'
import { delaysOf } from './sightings.js'

interface Parts {
  players: number
  host: Remote<Host>
  load: Remote<Load>
  renderer: Remote<Renderer>
}

/** Player counts. If 1,000 overload the machine, 250 still show the delay without overload. */
const CROWDS = [1000, 250]
const METRES = 1000
const READERS: Record<string, Readers> = {
  'trusted, mirrors only': { trusted: true, players: false },
  'trusted, with player entities too': { trusted: true, players: true },
  'sandboxed, mirrors only': { trusted: false, players: false },
}
const WARM_UP_MS = 4000
const WINDOW_MS = 2000
const WINDOWS = 4
/** How long to wait after the measurement, so that the last inputs arrive. */
const AFTERMATH_MS = 3000

function figuresOf(name: string, delays: number[]): Figure[] {
  return [
    figureOf(`${name}, median`, 'ms', delays),
    figureOf(`${name}, 99th percentile`, 'ms', [percentile(delays, 0.99)]),
  ]
}

async function measure({ players, host, load, renderer }: Parts, readers: Readers, timed: string[]): Promise<Figure[]> {
  await host.load(readers, timed)
  await sleep(WARM_UP_MS)
  const from = Date.now()
  const cores: number[] = []
  while (cores.length < WINDOWS) {
    const [before, startedAt] = [await host.read(), performance.now()]
    await sleep(WINDOW_MS)
    cores.push(((await host.read()).cpuMicros - before.cpuMicros) / 1000 / (performance.now() - startedAt))
  }
  const to = Date.now()
  await sleep(AFTERMATH_MS)

  const [byScene, rendered] = [await host.unload(players), await renderer.take()]
  const timetables = await load.timetables()
  const toMirrors = byScene.flatMap((sightings) => delaysOf(sightings, timetables, from, to))
  return [
    ...figuresOf('input to mirror', toMirrors),
    ...figuresOf('input to renderer', delaysOf(rendered, timetables, from, to)),
    figureOf('CPU of Pulse, kernel and scenes', 'cores', cores),
  ]
}

async function* delays(players: number): AsyncIterable<Section> {
  const started: Remote<unknown>[] = []
  async function start<T>(file: string, name: string, ...args: unknown[]): Promise<Remote<T>> {
    const remote = await startRemote<T>(new URL(file, import.meta.url), name, ...args)
    started.unshift(remote)
    return remote
  }

  try {
    const host = await start<Host>('host.ts', 'startHost')
    const urls = await host.urls()
    const load = await start<Load>('../pulse/load.ts', 'startLoad', urls.pulse, { players, metres: METRES })
    const timed = [...(await load.timetables()).keys()]
    const renderer = await start<Renderer>('renderer.ts', 'startRenderer', urls.renderer, timed)
    for (const [name, readers] of Object.entries(READERS)) {
      const figures = await measure({ players, host, load, renderer }, readers, timed)
      yield { title: `${players} players over 1 km², and ${SCENES} scenes that read them all: ${name}`, figures }
    }
    await load.finish()
  } finally {
    for (const remote of started) await remote.kill()
  }
}

export const suite: Suite = async function* () {
  for (const players of CROWDS) yield* delays(players)
}
