import { figureOf, ratioOf, type Suite } from '../report.js'
import { runTrials } from '../trials.js'

const SCALE = new URL('scale.ts', import.meta.url)
const ROUNDS = 9
const [FEW, MANY] = [5000, 50_000]

export const suite: Suite = async function* () {
  const still = await runTrials(
    { few: [SCALE, 'tick', 100, false, 2000], many: [SCALE, 'tick', MANY, false, 2000] },
    ROUNDS,
  )
  yield {
    title: 'A tick in which nothing changes',
    figures: [figureOf('100 entities', 'µs', still.few), figureOf('50,000 entities', 'µs', still.many)],
    targets: [{ name: '50,000 over 100', value: ratioOf(still.many, still.few), atMost: 1.1 }],
  }

  for (const [title, unit, few, many] of [
    ['A tick in which all move, from push to mirror', 'µs', ['tick', FEW, true, 200], ['tick', MANY, true, 20]],
    ['A snapshot, from request to mirror', 'µs', ['snapshot', FEW, 50], ['snapshot', MANY, 5]],
    ['The memory of a store and a mirror', 'bytes', ['worldMemory', FEW], ['worldMemory', MANY]],
  ] as [string, string, [string, ...unknown[]], [string, ...unknown[]]][]) {
    const samples = await runTrials({ few: [SCALE, ...few], many: [SCALE, ...many] }, ROUNDS)
    yield {
      title,
      figures: [figureOf('5,000 entities', unit, samples.few), figureOf('50,000 entities', unit, samples.many)],
      targets: [{ name: '50,000 over 5,000', value: ratioOf(samples.many, samples.few), atMost: 12 }],
    }
  }

  for (const [title, entities, mirrors, atLeast] of [
    ['The memory of a mirrored Transform', FEW, 10, 3],
    ['The memory of an empty mirror', 0, 200, 4],
  ] as const) {
    const { ours, stock } = await runTrials(
      { ours: [SCALE, 'mirrorMemory', entities, mirrors], stock: [SCALE, 'stockMemory', entities, mirrors] },
      ROUNDS,
    )
    const each = (samples: number[]): number[] => samples.map((bytes) => bytes / (entities || 1))
    yield {
      title,
      figures: [figureOf('scenelink', 'bytes', each(ours)), figureOf('stock @dcl/ecs', 'bytes', each(stock))],
      targets: [{ name: 'stock over scenelink', value: ratioOf(stock, ours), atLeast }],
    }
  }
}
