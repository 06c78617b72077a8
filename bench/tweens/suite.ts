import { figureOf, type Suite } from '../report.js'
import { runTrials } from '../trials.js'

const EXPERIMENTS = new URL('experiments.ts', import.meta.url)
const ROUNDS = 7
const COUNT = 3000

export const suite: Suite = async function* () {
  const samples = await runTrials(
    {
      'the stub and the kernel': [EXPERIMENTS, 'tweens', COUNT, false],
      "with the scene's engine": [EXPERIMENTS, 'tweens', COUNT, true],
    },
    ROUNDS,
  )
  const figures = Object.entries(samples).map(([name, micros]) =>
    figureOf(
      name,
      'ms',
      micros.map((it) => it / 1000),
    ),
  )
  yield { title: 'CPU for a frame of 3,000 Move tweens', figures }
}
