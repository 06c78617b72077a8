// Runs one provocation, and prints its outcome as JSON.
import { setTimeout as sleep } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { createIdentity } from 'scenelink/pulse'
import { LIMITS } from '../../../kernel/limits.js'
import { CAP_MB, CAP_MS, type Outcome, PROVOCATIONS, valueFor } from './provocations.js'
import { openTrial } from './trial.js'

const TICKS_AFTERWARDS = 30
/** Only its own row is about this limit, so that a busy machine does not decide another. */
const PATIENT = { tickMs: 20_000 }
/** On a thread of its own, so that it works while this one is stuck. */
const WATCHDOG = `setInterval(() => {
  const isOrphan = process.uptime() * 1000 > ${2 * CAP_MS}
  if (isOrphan || process.memoryUsage.rss() > ${CAP_MB} * 2 ** 20) process.kill(process.pid, 'SIGKILL')
}, 20)`

const [name] = process.argv.slice(2)
const { offer, limits, expect = new RegExp(`"${name}"`) } = PROVOCATIONS[name]
const value = valueFor(name)
let answer: { said: string; afterMs: number } | undefined

function hear(text: string): void {
  if (answer) return
  // Shown if the answer never comes.
  console.error(text.slice(0, 300))
  if (expect.test(text)) answer = { said: text.slice(0, 300), afterMs: performance.now() - trial.offeredAt }
}

// The first signature builds its tables, which would count as a pause.
createIdentity()
new Worker(WATCHDOG, { eval: true, execArgv: [] })
const trial = await openTrial({ ...PATIENT, ...limits, ...(name in LIMITS && { [name]: value }) }, hear)
const neighbour = () => trial.kernel.scenes[1]
await trial.until(() => neighbour().ticks > 5)

let [ticks, tickedAt, pauseMs] = [neighbour().ticks, performance.now(), 0]
setInterval(() => {
  if (neighbour().status !== 'running') trial.harm = `the neighbour was stopped: ${neighbour().reason}`
  pauseMs = Math.max(pauseMs, performance.now() - tickedAt)
  if (neighbour().ticks !== ticks) [ticks, tickedAt] = [neighbour().ticks, performance.now()]
}, 10)

trial.offeredAt = performance.now()
await offer(trial, 10 * value)
await trial.until(() => answer)
for (const goal = ticks + TICKS_AFTERWARDS; ticks < goal && !trial.harm; ) await sleep(20)

const outcome: Outcome = { ...answer, pauseMs, peakMb: process.resourceUsage().maxRSS / 1024, harm: trial.harm }
process.stdout.write(JSON.stringify(outcome), () => process.exit())
