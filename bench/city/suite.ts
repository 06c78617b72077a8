import { setTimeout as sleep } from 'node:timers/promises'
import { createIdentity } from 'scenelink/pulse'
import { connectAsPlayer } from 'scenelink/renderer'
import { childrenOf, cpuMicrosOf, peakMb, residentMb } from '../../test/processes.js'
import { figureOf, percentile, type Section, type Suite } from '../report.js'
import { RUN, withNode } from './command.js'
import { READY, withScenes } from './folders.js'
import { startUp } from './start-up.js'

const NEAR = Array.from({ length: 10 }, (_, index) => `${index % 4},${index >> 2}`)
const FAR = Array.from({ length: 990 }, (_, index) => `${10 + (index % 33)},${10 + Math.floor(index / 33)}`)
const WARM_UP_MS = 20_000
const WINDOW_MS = 2000
const WINDOWS = 5

const overFamily = (pid: number, of: (pid: number) => number): number =>
  [pid, ...childrenOf(pid)].reduce((sum, it) => sum + of(it), 0)

/** Reads the folders at once, as `run` does, keeps the results, and starts none of them. */
const COMPILE_ALL = `
  import { limitsWith } from '${new URL('../../dist/kernel/limits.js', import.meta.url)}'
  import { readDefinition } from '${new URL('../../dist/kernel/loading/definition.js', import.meta.url)}'
  const all = await Promise.all(process.argv.slice(1).map((it) => readDefinition(it, { limits: limitsWith(), claim() {} })))
  if (all.every(({ code }, index) => code.includes('y: ' + index + ','))) console.log('compiled')
  setTimeout(() => all, 5000)`

function compiling(): Promise<Section> {
  return withScenes(FAR.slice(0, 100), async (folders) => {
    function compileAll(): Promise<{ seconds: number; mb: number }> {
      const startedAt = performance.now()
      return withNode(['--input-type=module', '-e', COMPILE_ALL, ...folders], async ({ child, printed }) => {
        await printed(/^compiled$/)
        return { seconds: (performance.now() - startedAt) / 1000, mb: overFamily(child.pid as number, peakMb) }
      })
    }
    const [first, again] = [await compileAll(), await compileAll()]
    return {
      title: 'Compiling 100 scenes: the peaks of Node and esbuild, added up',
      figures: [
        figureOf('memory', 'MB', [first.mb]),
        figureOf('time', 's', [first.seconds]),
        figureOf('from the cache: memory', 'MB', [again.mb]),
        figureOf('from the cache: time', 's', [again.seconds]),
      ],
      targets: [{ name: 'memory, of 500 MB', value: first.mb / 500, atMost: 1 }],
    }
  })
}

/** The real command, with a player who stands among the first ten scenes. */
function measure(args: string[]): Promise<{ cores: number[]; mb: number }> {
  return withNode([...RUN, '--public-port', '0', ...args], async ({ child, lines, printed, ticked }) => {
    const pid = child.pid as number
    await printed(/players come in at/)
    const [url = ''] = /(?<=players come in at )\S+/.exec(lines.join('\n')) ?? []
    const player = await connectAsPlayer(url, { identity: createIdentity(), position: { x: 24, y: 0, z: 24 } })
    await ticked(NEAR.length)
    await sleep(WARM_UP_MS)
    const cores: number[] = []
    while (cores.length < WINDOWS) {
      const [before, startedAt] = [overFamily(pid, cpuMicrosOf), performance.now()]
      await sleep(WINDOW_MS)
      cores.push((overFamily(pid, cpuMicrosOf) - before) / 1000 / (performance.now() - startedAt))
    }
    player.close()
    const started = lines.filter((line) => line.endsWith(READY)).length
    if (started !== NEAR.length) throw new Error(`${started} scenes have started, not ${NEAR.length}.`)
    return { cores, mb: overFamily(pid, residentMb) }
  })
}

function sleeping(): Promise<Section> {
  return withScenes([...NEAR, ...FAR], async (folders) => {
    const alone = await measure(folders.slice(0, NEAR.length))
    const city = await measure(['--sleep', ...folders])
    return {
      title: '1,000 scenes with --sleep, of which 10 are near a player',
      figures: [
        figureOf('CPU', 'cores', city.cores),
        figureOf('memory', 'MB', [city.mb]),
        figureOf('those 10 alone: CPU', 'cores', alone.cores),
        figureOf('those 10 alone: memory', 'MB', [alone.mb]),
      ],
      targets: [
        {
          name: 'CPU over those 10 alone',
          value: percentile(city.cores, 0.5) / percentile(alone.cores, 0.5),
          atMost: 1.5,
        },
        { name: 'memory, of 1 GB', value: city.mb / 1000, atMost: 1 },
      ],
    }
  })
}

/** `--cases` takes `start-up`, `compiling` and `sleep`. */
export const suite: Suite = async function* ({ cases = 'start-up,compiling,sleep' }) {
  if (cases.includes('start-up')) yield await startUp()
  if (cases.includes('compiling')) yield await compiling()
  if (cases.includes('sleep')) yield await sleeping()
}
