// Runs the real command with an offender beside a healthy scene, which counts its own ticks and what it receives.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { IMPORTS, type Offence } from './offenders.js'

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))
/** Long enough for an offender's tick and the rest that follows it. */
export const SECONDS = Number(process.env.SCENELINK_BENCH_SECONDS ?? 20)

export interface Outcome {
  ticksPerSecond: number
  longestPauseMs: number
  /** Messages and writes of the friend that arrived, and those that were lost, repeated or out of order. */
  received: number
  lost: number
}

/** It measures from the first message of its friend. Reports repeat, since a full log drops lines. */
const neighbour = ({ entities = 0, isMirrored }: Offence): string => `export function main() {
  times(1 + ${entities}, () => Transform.create(engine.addEntity()))
  const outcome = { ticksPerSecond: 0, longestPauseMs: 0, received: 0, lost: 0 }
  const last = { message: 0, write: 0 }
  let startedAt, tickedAt
  function note(kind, number) {
    startedAt ??= Date.now()
    outcome.received++
    if (number !== last[kind] + 1) outcome.lost++
    last[kind] = number
  }
  const guard = ({ scene, value }) => (scene === 'friend' && note('write', value.position.x), value)
  const share = shareEntities({ components: [Transform], writable: [Transform], channels: ['chat'], guard })
  share.onMessage('chat', (number, scene) => scene === 'friend' && note('message', number))
  if (${!!isMirrored}) requestEntities({ scene: 'offender', timeoutMs: Infinity }).catch(() => {})
  engine.addSystem(() => {
    if (!startedAt) return
    const now = Date.now()
    if (now - startedAt > ${SECONDS * 1000}) return console.log('outcome ' + JSON.stringify(outcome))
    outcome.ticksPerSecond += 1 / ${SECONDS}
    outcome.longestPauseMs = Math.max(outcome.longestPauseMs, now - (tickedAt ?? now))
    tickedAt = now
  })
}`

const FRIEND = `export async function main() {
  const mirror = await requestEntities({ scene: 'neighbour', mode: 'write', to: 512, timeoutMs: Infinity })
  let number = 0
  engine.addSystem(() => {
    mirror.send('chat', ++number)
    mirror.getComponent(Transform).getMutable(512).position.x = number
  })
}`

export async function beside(offence: Offence, sandbox: string): Promise<Outcome> {
  const root = mkdtempSync(join(tmpdir(), 'scenelink-neighbours-'))
  // On two threads, this order puts the offender on the neighbour's.
  const sources = { neighbour: neighbour(offence), friend: FRIEND, ...offence.scenes }
  const folders = Object.entries(sources).map(([name, source]) => {
    const folder = join(root, name)
    const scenelink = name in offence.scenes ? offence.settings : undefined
    mkdirSync(folder)
    writeFileSync(join(folder, 'scene.json'), JSON.stringify({ main: 'index.ts', scenelink }))
    writeFileSync(join(folder, 'index.ts'), IMPORTS + source)
    return folder
  })
  const flags = ['--port', '0', '--threads', '2', '--sandbox', sandbox]
  const child = spawn(process.execPath, [MAIN, 'run', ...folders, ...flags], { stdio: ['ignore', 'pipe', 'inherit'] })
  const closed = once(child, 'exit')
  const deadline = setTimeout(() => child.kill('SIGKILL'), 60_000 + 3000 * SECONDS)
  try {
    if (offence.isUnread) await sleep(1200 * SECONDS)
    for await (const line of createInterface(child.stdout)) {
      const [, json] = /^\[neighbour\] outcome (.*)/.exec(line) ?? []
      if (json) return JSON.parse(json)
    }
    throw new Error('The neighbour did not report.')
  } finally {
    child.stdout.resume()
    child.kill()
    await closed
    clearTimeout(deadline)
    rmSync(root, { recursive: true })
  }
}
