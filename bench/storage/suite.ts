// What keeping entities costs: in a tick, on the disk, and at a restore.
import { figureOf, ratioOf, type Section, type Suite } from '../report.js'
import { runTrials } from '../trials.js'
import { diskByMinute } from './experiments.js'

const EXPERIMENTS = new URL('experiments.js', import.meta.url)

async function tick(isBare: boolean): Promise<Section> {
  const { plain, kept } = await runTrials(
    { plain: [EXPERIMENTS, 'moving', false, isBare], kept: [EXPERIMENTS, 'moving', true, isBare] },
    30,
  )
  return {
    title: `A tick that moves 1,000 entities with ${isBare ? 'a Transform alone' : 'seven components'}: CPU of all processes`,
    figures: [figureOf('not kept', 'µs', plain), figureOf('kept in a folder', 'µs', kept)],
    targets: [{ name: 'kept / not kept', value: ratioOf(kept, plain), atMost: 1.1 }],
  }
}

async function disk(): Promise<Section> {
  const sizes = await diskByMinute(60)
  const [early, late] = [sizes[9] as number, sizes[59] as number]
  return {
    title: 'The data file, while 1,000 kept entities move between all saves',
    figures: [figureOf('after 10 minutes', 'KiB', [early / 1024]), figureOf('after an hour', 'KiB', [late / 1024])],
    targets: [{ name: 'an hour / 10 minutes', value: late / early, atMost: 1.5 }],
  }
}

async function restore(): Promise<Section> {
  const { few, many } = await runTrials(
    { few: [EXPERIMENTS, 'restoring', 5000], many: [EXPERIMENTS, 'restoring', 50_000] },
    5,
  )
  return {
    title: 'A restore, from the call until the store has the entities, with the CPU of all processes and threads',
    figures: [figureOf('5,000 entities', 'ms', few), figureOf('50,000 entities', 'ms', many)],
    targets: [{ name: '50,000 / 5,000', value: ratioOf(many, few), atMost: 12 }],
  }
}

export const suite: Suite = async function* () {
  yield await tick(false)
  yield await tick(true)
  yield await disk()
  yield await restore()
}
