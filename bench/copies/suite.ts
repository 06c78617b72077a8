// What a player's copy of a scene costs, beside the same scene run once.
import { figureOf, ratioOf, type Suite } from '../report.js'
import { runTrials } from '../trials.js'

const EXPERIMENTS = new URL('experiments.js', import.meta.url)

export const suite: Suite = async function* () {
  const { once, copy } = await runTrials(
    { once: [EXPERIMENTS, 'five', false, 'cpu'], copy: [EXPERIMENTS, 'five', true, 'cpu'] },
    9,
  )
  const { memory } = await runTrials({ memory: [EXPERIMENTS, 'five', true, 'memory'] }, 1)
  yield {
    title: 'One of five, with its stub and its player: CPU of all processes for a tick that moves 100 entities',
    figures: [
      figureOf('a scene that runs once', 'µs', once),
      figureOf('a copy', 'µs', copy),
      figureOf('its memory', 'MB', memory),
    ],
    targets: [
      { name: 'a copy / once', value: ratioOf(copy, once), atMost: 1.2 },
      { name: 'its memory / 40 MB', value: (memory[0] as number) / 40, atMost: 1 },
    ],
  }
}
