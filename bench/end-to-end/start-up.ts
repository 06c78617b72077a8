// How long `scenelink run` takes from its spawn to the first tick of the last of its scenes.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { figureOf, type Section } from '../report.js'

const COMMAND = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))
const RUN = [COMMAND, 'run', '--port', '0', '--pulse-port', '0']
const ROUNDS = 7
const SCENES = 10
const READY = 'has ticked'
const SOURCE = `import { engine } from '@dcl/ecs'
engine.addSystem(function first() {
  console.log('${READY}')
  engine.removeSystem(first)
})
`

async function msUntilReady(args: string[], lines: number): Promise<number> {
  const startedAt = performance.now()
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'ignore'] })
  const exited = once(child, 'exit')
  try {
    let seen = 0
    for await (const line of createInterface(child.stdout)) {
      if (line.endsWith(READY) && ++seen === lines) return performance.now() - startedAt
    }
    throw new Error(`"node ${args.join(' ')}" ended before its scenes had ticked.`)
  } finally {
    child.kill('SIGKILL')
    await exited
  }
}

async function writeScene(root: string, index: number): Promise<string> {
  const folder = join(root, `scene-${index}`)
  const parcel = `${index},0`
  await mkdir(folder)
  await writeFile(join(folder, 'index.ts'), SOURCE)
  await writeFile(
    join(folder, 'scene.json'),
    JSON.stringify({ main: 'index.ts', scene: { base: parcel, parcels: [parcel] } }),
  )
  return folder
}

export async function startUp(): Promise<Section> {
  const root = await mkdtemp(join(tmpdir(), 'scenelink-bench-'))
  try {
    const folders = await Promise.all(Array.from({ length: SCENES }, (_, index) => writeScene(root, index)))
    const runs = [
      { name: 'Node alone', args: ['-e', `console.log('${READY}')`], lines: 1 },
      { name: '1 scene', args: [...RUN, ...folders.slice(0, 1)], lines: 1 },
      { name: `${SCENES} scenes`, args: [...RUN, ...folders], lines: SCENES },
      { name: `${SCENES} scenes, trusted`, args: [...RUN, '--trusted', ...folders], lines: SCENES },
    ].map((run) => ({ ...run, samples: [] as number[] }))
    for (let round = 0; round < ROUNDS; round++) {
      for (const { args, lines, samples } of runs) samples.push(await msUntilReady(args, lines))
    }
    const figures = runs.map(({ name, samples }) => figureOf(name, 'ms', samples))
    return { title: 'From starting `scenelink run` to the first tick of every scene, compiling included', figures }
  } finally {
    await rm(root, { recursive: true })
  }
}
