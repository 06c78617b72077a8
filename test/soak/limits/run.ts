import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { NATS_SERVER, startNats } from '../../cluster/nats-server.js'
import { NATS } from './nats.js'
import { CAP_MB, CAP_MS, type Outcome, PROVOCATIONS, unprovoked, valueFor } from './provocations.js'

const CHILD = fileURLToPath(new URL('child.ts', import.meta.url))
/** How soon the answer has to come. A limit on time has its own value on top. */
const QUICK_MS = 20_000
const LONGEST_PAUSE_MS = 2000

const line = (name: string, figures: (string | number)[], words: string): string =>
  `${name.padEnd(24)}${figures.map((it) => (typeof it === 'number' ? it.toFixed() : it).padStart(11)).join('')}  ${words}`

/** Returns what went wrong, if anything. */
function provoke(name: string, natsUrl: string): string | undefined {
  const cwd = mkdtempSync(join(tmpdir(), 'scenelink-limits-'))
  const options = { cwd, encoding: 'utf8', timeout: CAP_MS, killSignal: 'SIGKILL', maxBuffer: 2 ** 26 } as const
  const { stdout, stderr, status, signal, error } = spawnSync(
    process.execPath,
    [...process.execArgv, CHILD, name, natsUrl],
    options,
  )
  rmSync(cwd, { recursive: true })
  if (status !== 0) {
    const cause = error ? `no end within ${CAP_MS / 1000} s` : signal === 'SIGKILL' ? `over ${CAP_MB} MB` : 'it crashed'
    console.log(line(name, [], cause))
    return [`${cause}. The last that was heard:`, ...stderr.trim().split('\n').slice(-10)].join('\n  ')
  }

  const { said, afterMs, pauseMs, peakMb, harm }: Outcome = JSON.parse(stdout)
  console.log(line(name, [10 * valueFor(name), afterMs, pauseMs, peakMb], said.replace(/^.+(.{75})$/s, '…$1')))
  if (afterMs > QUICK_MS + (/(?<!Window)Ms$/.test(name) ? valueFor(name) : 0)) return 'the answer came late'
  return pauseMs > LONGEST_PAUSE_MS ? 'the neighbour was held up' : harm
}

/** Offers ten times what each limit allows, or each of those named, in a child process. Returns what went wrong. */
export async function tryLimits(names: string[]): Promise<string[]> {
  const missing = [...unprovoked(), ...names.filter((name) => !Object.hasOwn(PROVOCATIONS, name))]
  if (missing.length > 0) return missing.map((name) => `${name}: there is no provocation for it`)
  console.log(line('limit', ['offered', 'answer ms', 'pause ms', 'peak MB'], 'answer'))
  // It is started here, since a child may be killed.
  const nats = NATS_SERVER ? await startNats() : undefined
  const failures = (names.length > 0 ? names : Object.keys(PROVOCATIONS)).flatMap((name) => {
    const failure = nats || !Object.hasOwn(NATS, name) ? provoke(name, nats?.url ?? '') : 'nats-server is not installed'
    return failure ? `${name}: ${failure}` : []
  })
  await nats?.close()
  return failures
}
