// Kills the real command at random moments while a scene saves, and checks what each next run restores.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { seededRandom } from '../../platform/random.js'

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))
const ENTITIES = 400
/** The kill comes after up to this many reports of a save, and then up to this long. */
const MOST_REPORTS = 24
const MOST_DELAY_MS = 40

/** Each tick gives all entities its number, and replaces one of them. So a whole tick has one number, on all of them. */
const SCENE = `
import { engine, Schemas } from '@dcl/sdk/ecs'
import { keepEntities, storage } from 'scenelink/scene'
const Stamp = engine.defineComponent('demo::Stamp', { tick: Schemas.Int, padding: Schemas.String })

export async function main() {
  const kept = await keepEntities({ components: [Stamp] })
  const all = [...engine.getEntitiesWith(Stamp)].map(([entity]) => entity)
  const ticks = [...new Set(all.map((entity) => Stamp.get(entity).tick))]
  console.log(JSON.stringify({ restored: { count: all.length, ticks, value: await storage.get('value') } }))
  while (all.length < ${ENTITIES}) all.push(kept.add())
  let last = ticks[0] ?? 0
  engine.addSystem(() => {
    const tick = ++last
    engine.removeEntity(all.shift())
    all.push(kept.add())
    for (const entity of all) Stamp.createOrReplace(entity, { tick, padding: 'x'.repeat(1500) })
    kept.saved().then(() => console.log(JSON.stringify({ tick })))
    storage.update('value', (value = 0) => value + 1).then((value) => console.log(JSON.stringify({ value })))
  })
}`

/** Returns what went wrong, and stops at the first round that has a fault. `main` is the script of the command. */
export async function killRounds(rounds: number, main = MAIN): Promise<string[]> {
  const cwd = mkdtempSync(join(tmpdir(), 'scenelink-kills-'))
  mkdirSync(join(cwd, 'game'))
  writeFileSync(join(cwd, 'game/scene.json'), '{ "main": "index.ts" }')
  writeFileSync(join(cwd, 'game/index.ts'), SCENE)
  const random = seededRandom(1)
  const saved = { tick: 0, value: 0 }
  const failures: string[] = []

  function check({ count, ticks, value = 0 }, round: number): void {
    const fail = (text: string) => failures.push(`After kill ${round}, ${text}`)
    if (round > 0 && (count !== ENTITIES || ticks.length !== 1)) fail(`${count} entities are of the ticks ${ticks}.`)
    if ((ticks[0] ?? 0) < saved.tick) fail(`tick ${ticks[0]} is back, though ${saved.tick} was saved.`)
    if (value < saved.value) fail(`the value is ${value}, though ${saved.value} was saved.`)
  }

  // One more run than kills, to read what the last kill has left.
  for (let round = 0; round <= rounds && failures.length === 0; round++) {
    const child = spawn(process.execPath, [main, 'run', 'game', '--port', '0', '--log', 'json'], { cwd })
    const closed = once(child, 'close')
    let output = ''
    child.stderr.on('data', (text) => (output += text))
    let reports = 1 + Math.floor(random() * MOST_REPORTS)
    for await (const line of createInterface(child.stdout)) {
      const { scene, message } = JSON.parse(line)
      if (scene !== 'game' || !message.startsWith('{')) continue
      const { restored, ...report } = JSON.parse(message)
      Object.assign(saved, report)
      if (restored) check(restored, round)
      if (report.tick && --reports === 0) setTimeout(() => child.kill('SIGKILL'), random() * MOST_DELAY_MS)
    }
    const [, signal] = await closed
    if (signal !== 'SIGKILL') failures.push(`Run ${round + 1} ended by itself: ${output}`)
  }
  rmSync(cwd, { recursive: true })
  return failures
}
