import { figureOf, ratioOf, type Suite } from '../report.js'
import { runTrials } from '../trials.js'

const EXPERIMENTS = new URL('experiments.ts', import.meta.url)
const ROUNDS = 15

export const suite: Suite = async function* () {
  const { few, many } = await runTrials(
    { few: [EXPERIMENTS, 'raysAmong', 1000], many: [EXPERIMENTS, 'raysAmong', 100_000] },
    ROUNDS,
  )
  yield {
    title: "CPU of the stub for a ray at a model's collider, with the encoding of its result",
    figures: [figureOf('1,000 triangles', 'µs', few), figureOf('100,000 triangles', 'µs', many)],
    targets: [{ name: '100,000 over 1,000', value: ratioOf(many, few), atMost: 5 }],
  }
}
