import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { startRemote } from '../remote.js'
import { checkTally } from '../replication/workload.js'
import { type Figure, figureOf, percentile, type Suite } from '../report.js'
import { type Crowd, ENTITIES, hudOf, type Server, type Sight, TICK_RATE } from './workload.js'

const SCENELINK = new URL('scenelink.ts', import.meta.url)
const COLYSEUS = new URL('colyseus/peer.mjs', import.meta.url)
const WARM_UP_MS = 15_000
const WINDOW_MS = 2000
const WINDOWS = 5
/** Five floats of each entity change in a tick. */
const LEAST_FRAME_BYTES = ENTITIES * 5 * 4

/** Each has one sample for each window of time. */
type Samples = Record<'cores' | 'ticks' | 'bytes', number[]>

function checkSight(player: string, { sum, tick, huds }: Sight): void {
  checkTally([sum], ENTITIES, 1, tick)
  const recent = Array.from({ length: TICK_RATE + 2 }, (_, age) => hudOf(player, tick + 1 - age))
  if (huds.length !== 1 || !recent.includes(huds[0] as string))
    throw new Error(`At tick ${tick}, ${player} holds the HUDs ${JSON.stringify(huds)}.`)
}

async function measure(module: URL, players: number, ...args: unknown[]): Promise<Samples> {
  const server = await startRemote<Server>(module, 'server', players, ...args)
  const crowd = await startRemote<Crowd>(module, 'crowd', await server.url(), players)
  try {
    const samples: Samples = { cores: [], ticks: [], bytes: [] }
    await server.read()
    await sleep(WARM_UP_MS)
    for (let before = await server.read(); samples.cores.length < WINDOWS; ) {
      await sleep(WINDOW_MS)
      const after = await server.read()
      const seconds = (after.now - before.now) / 1000
      samples.cores.push((after.cpuMicros - before.cpuMicros) / 1e6 / seconds)
      samples.ticks.push((after.ticks - before.ticks) / seconds)
      samples.bytes.push((after.sentBytes - before.sentBytes) / players / seconds)
      // A server that skips frames would look cheap.
      if ((after.sentBytes - before.sentBytes) / players / (after.ticks - before.ticks) < LEAST_FRAME_BYTES)
        throw new Error(`Some of ${players} players were not sent every tick.`)
      for (const [player, sight] of await crowd.sights()) checkSight(player, sight)
      before = after
    }
    return samples
  } finally {
    await Promise.all([crowd.kill(), server.kill()])
  }
}

const median = (samples: number[]): number => percentile(samples, 0.5)

function figuresOf(contenders: Record<string, Samples>): Figure[] {
  return Object.entries(contenders).flatMap(([name, { cores, ticks, bytes }]) => [
    figureOf(`${name}: CPU`, 'cores', cores),
    figureOf(`${name}: ticks`, '/s', ticks),
    figureOf(`${name}: bytes for a player`, '/s', bytes),
  ])
}

function installColyseus(): void {
  const cwd = new URL('.', COLYSEUS)
  if (!existsSync(new URL('node_modules', cwd)))
    execFileSync('npm', ['ci', '--ignore-scripts', '--loglevel=error'], { cwd, stdio: ['ignore', 2, 2] })
}

/** `--cases` takes `colyseus` and `growth`. */
export const suite: Suite = async function* ({ cases = 'colyseus,growth' }) {
  if (cases.includes('colyseus')) {
    installColyseus()
    const ours = await measure(SCENELINK, 200)
    const [views, messages] = [await measure(COLYSEUS, 200, true), await measure(COLYSEUS, 200, false)]
    yield {
      title: '200 players on sockets watch 100 moving entities, each with a HUD',
      figures: figuresOf({ scenelink: ours, 'Colyseus with views': views, 'Colyseus with messages': messages }),
      targets: [
        { name: 'CPU over Colyseus with views', value: median(ours.cores) / median(views.cores), atMost: 0.5 },
        { name: 'bytes over Colyseus with views', value: median(ours.bytes) / median(views.bytes), atMost: 1 },
      ],
    }
  }
  if (cases.includes('growth')) {
    const [few, many] = [await measure(SCENELINK, 100), await measure(SCENELINK, 1000)]
    yield {
      title: 'The same with 100 players and with 1,000',
      figures: figuresOf({ '100 players': few, '1,000 players': many }),
      targets: [
        { name: 'CPU of 1,000 over 100', value: median(many.cores) / median(few.cores), atMost: 10 },
        { name: 'ticks with 1,000, of those due', value: median(many.ticks) / TICK_RATE, atLeast: 0.98 },
      ],
    }
  }
}
