// How long `scenelink run` takes from its spawn to the first tick of the last of its scenes.
import { rm } from 'node:fs/promises'
import { figureOf, ratioOf, type Section } from '../report.js'
import { RUN, withNode } from './command.js'
import { READY, withScenes } from './folders.js'

const ROUNDS = 7
const PARCELS = Array.from({ length: 10 }, (_, index) => `${index},0`)

function msUntilTicked(args: string[], scenes: number): Promise<number> {
  const startedAt = performance.now()
  return withNode(args, ({ ticked }) => ticked(scenes).then(() => performance.now() - startedAt))
}

export function startUp(): Promise<Section> {
  return withScenes(PARCELS, async (folders) => {
    const one = [...RUN, ...folders.slice(0, 1)]
    const [alone, uncompiled, compiled, ten]: [number[], number[], number[], number[]] = [[], [], [], []]
    await msUntilTicked([...RUN, ...folders], folders.length)
    for (let round = 0; round < ROUNDS; round++) ten.push(await msUntilTicked([...RUN, ...folders], folders.length))
    for (let round = 0; round < ROUNDS; round++) {
      await rm(process.env.SCENELINK_CACHE as string, { recursive: true })
      uncompiled.push(await msUntilTicked(one, 1))
      compiled.push(await msUntilTicked(one, 1))
      alone.push(await msUntilTicked(['-e', `console.log('${READY}')`], 1))
    }
    const samples = {
      'Node alone': alone,
      '1 scene': compiled,
      '1 scene, with compiling': uncompiled,
      '10 scenes': ten,
    }
    return {
      title: 'From starting `scenelink run` to the first tick of every scene',
      figures: Object.entries(samples).map(([name, ms]) => figureOf(name, 'ms', ms)),
      targets: [{ name: '1 scene over Node alone', value: ratioOf(compiled, alone), atMost: 5 }],
    }
  })
}
