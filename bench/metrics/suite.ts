// What metrics cost a tick, in CPU time. Three kernels take turns, so that noise affects them equally.
import { createVirtualClock } from 'scenelink/pulse'
import { type OpenKernel, openKernel } from '../../dist/kernel/kernel.js'
import { figureOf, type Section, type Suite } from '../report.js'
import { cpuOf } from '../trials.js'

const ROUNDS = 60
/** One second of ticks, so that each round includes one snapshot of the timings and the work of adding it up. */
const TICKS = 30
const WARM_UP_TICKS = 600
const METERED_TICKS = 30_000
const DAY_MS = 86_400_000

const source = `import { engine, Transform } from '@dcl/sdk/ecs'
for (let at = 0; at < 10; at++) {
  const entity = engine.addEntity()
  Transform.create(entity)
  engine.addSystem(() => { Transform.getMutable(entity).position.x++ }, 0, 'move ' + at)
}`

async function opened(trusted: boolean): Promise<OpenKernel> {
  // A tick limit of over a day turns the watchdog off. Ticks are then shortest, and the cost of metrics shows best.
  const it = openKernel({
    clock: createVirtualClock(),
    threads: 0,
    trusted,
    sandbox: 'wasm',
    limits: { tickMs: 2 * DAY_MS },
  })
  await it.kernel.load({ name: 'movers', source })
  return it
}

async function ticks(trusted: boolean): Promise<Section> {
  const [bare, idle, recording] = [await opened(trusted), await opened(trusted), await opened(trusted)]
  bare.world.events.off('ticked')
  recording.meter.recorder.extend(DAY_MS)
  const runs = Object.entries({ 'without a meter': bare, 'nobody records': idle, recording }).map(
    ([name, { kernel }]) => ({ name, kernel, samples: [] as number[] }),
  )
  for (const { kernel } of runs) await kernel.step(WARM_UP_TICKS)
  for (let round = 0; round < ROUNDS; round++) {
    for (const { kernel, samples } of runs) samples.push(await cpuOf(() => kernel.step(TICKS), TICKS))
  }
  for (const { kernel } of runs) await kernel.close()
  return {
    title: `A tick of ten systems that each move an entity, in ${trusted ? 'V8' : 'QuickJS'}`,
    figures: runs.map(({ name, samples }) => figureOf(name, 'µs', samples)),
  }
}

/** An idle meter costs less than the noise of a whole tick, so this measures the meter without a tick. */
async function meterAlone(): Promise<Section> {
  const { kernel, world } = await opened(true)
  const output = { pushed: [new Uint8Array(68)], busyMs: 1 }
  const samples: number[] = []
  function noteTicks(): void {
    for (let tick = 0; tick < METERED_TICKS; tick++) {
      world.ticker.now += 1000 / TICKS
      world.onTicked(world.avatars, output)
    }
  }
  for (let round = 0; round < ROUNDS; round++) samples.push(await cpuOf(noteTicks, METERED_TICKS))
  await kernel.close()
  return { title: 'The meter alone, while nobody records', figures: [figureOf("one scene's tick", 'µs', samples)] }
}

export const suite: Suite = async function* () {
  yield await meterAlone()
  yield await ticks(true)
  yield await ticks(false)
}
